//! Starting beside, after and in place of another mediator.

use std::{
    fs,
    net::UdpSocket,
    os::unix::{fs::PermissionsExt, net::UnixListener},
    thread,
    time::Duration,
};

use super::*;

#[test]
fn a_second_copy_is_refused_and_the_first_serves_on() {
    let _shared = WORKERS.read().unwrap_or_else(PoisonError::into_inner);
    let refuse_second_copy = |config: Config| {
        let mut service = Service::start(&config);
        let same_port = Config { listen: vec![service.address()], ..config.clone() };
        let second = Mediator::start(&same_port, &GRANT_KEY.into(), &service.path.with_extension("second"));
        assert!(matches!(second, Err(StartError::PortInUse(_))), "{second:?}");
        let second = Mediator::start(&config, &GRANT_KEY.into(), &service.path);
        assert!(matches!(second, Err(StartError::ControlInUse(_))), "{second:?}");
        service.join(2, [service.address(); 2]);
    };
    // Each refusal first waits for the port, so they wait together.
    thread::scope(|scope| {
        for config in setups() {
            scope.spawn(|| refuse_second_copy(config));
        }
    });
}

#[test]
fn a_start_waits_for_a_port_that_is_about_to_be_freed() {
    on_each_setup(|config| {
        // No other test uses this address, so none can take the port in between.
        let dying = UdpSocket::bind("127.0.0.77:0").unwrap();
        let config = Config { listen: vec![dying.local_addr().unwrap()], ..config };
        let release = thread::spawn(move || {
            thread::sleep(Duration::from_millis(50));
            drop(dying);
        });
        let mut service = Service::start(&config);
        release.join().unwrap();
        service.join(1, [service.address(); 2]);

        let epoch = service.welcome.epoch;
        drop(service);
        assert_ne!(Service::start(&config).welcome.epoch, epoch);
    });
}

#[test]
fn the_control_socket_is_private_replaces_a_stale_one_and_is_removed() {
    on_each_setup(|config| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("control.sock");
        drop(UnixListener::bind(&path).unwrap());
        let mediator = Mediator::start(&config, &GRANT_KEY.into(), &path).unwrap();
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
        drop(mediator);
        assert!(!path.exists());

        fs::write(&path, "notes").unwrap();
        assert!(matches!(
            Mediator::start(&config, &GRANT_KEY.into(), &path),
            Err(StartError::ControlSocket(..))
        ));
        assert_eq!(fs::read_to_string(&path).unwrap(), "notes");
    });
}
