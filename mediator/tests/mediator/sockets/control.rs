//! The control link: greetings, reconnection and back-pressure.

use std::{io::Write, thread};

use muster_shared::control::{self, AttemptGrant, Command, Event, Hello, VERSION, Welcome};

use super::{
    service::{Api, assert_meet, now},
    *,
};
use crate::grants;

#[test]
fn the_newest_api_wins_and_finds_the_tables_intact() {
    on_each_setup(|config| {
        let mut service = Service::start(&config);
        let (presence, _) = service.present_host(1);
        let mut peers = service.open_attempt(&presence, [service.address(); 2]);
        let (api, welcome) = Api::connect(&service.path);
        std::mem::replace(&mut service.api, api).await_close();
        assert_eq!((&welcome, &welcome.backend), (&service.welcome, &config.backend.to_string()));
        assert_meet(&mut peers);
        assert!(matches!(service.api.read(), Event::Arrivals { .. }));
        assert!(matches!(service.api.read(), Event::Introduced(_)));
    });
}

#[test]
fn events_are_counted_lost_while_no_api_is_connected() {
    on_each_setup(|config| {
        let mut service = Service::start(&config);
        let (_, mut host) = service.present_host(2);
        service.api.0.shutdown(std::net::Shutdown::Write).unwrap();
        service.api.await_close();
        host.send();
        host.assert_present();
        service.api = Api::connect(&service.path).0;
        assert_eq!(service.api.metric("events_dropped_total", None), [1]);
    });
}

#[test]
fn a_caller_that_is_no_api_of_this_version_displaces_nobody() {
    on_each_setup(|config| {
        let mut service = Service::start(&config);
        let _silent = Api::dial(&service.path);
        let mut stranger = Api::dial(&service.path);
        stranger.0.write_all(b"GET / HTTP/1.1\r\n").unwrap();
        stranger.await_close();
        let mut later = Api::dial(&service.path);
        later.send(&Hello { min_version: VERSION + 1, max_version: VERSION + 2 });
        assert_eq!(later.read::<Welcome>().version, VERSION);
        later.await_close();

        let unknown_command = 99_u8;
        service.api.send(&unknown_command);
        service.join(0, [service.address(); 2]);
    });
}

#[test]
fn far_more_commands_than_the_queues_hold_are_all_answered() {
    const ATTEMPTS: usize = 5000;
    on_each_setup(|config| {
        let mut service = Service::start(&config);
        let (presence, _) = service.present_host(1);
        let model = grants::attempt(&presence, service.welcome.epoch, now(), &mut service.rng);
        let mut frames = Vec::new();
        let grant = AttemptGrant { expires_at: now() + std::time::Duration::from_secs(600), ..model };
        (0..ATTEMPTS).for_each(|_| control::encode(&Command::OpenAttempt(grant.clone()), &mut frames));
        (0..20).for_each(|_| control::encode(&Command::QueryStats, &mut frames));
        let mut writer = service.api.0.try_clone().unwrap();
        let writing = thread::spawn(move || writer.write_all(&frames).unwrap());
        let (mut opened, mut stats) = (0, 0);
        while stats < 20 {
            let event = service.api.read();
            opened += usize::from(event == Event::AttemptOpened(grant.attempt));
            stats += usize::from(matches!(event, Event::Stats(_)));
        }
        writing.join().unwrap();
        assert_eq!(opened, ATTEMPTS);
    });
}

#[test]
fn an_idle_worker_wakes_to_expire_an_attempt() {
    on_each_setup(|config| {
        let mut service = Service::start(&config);
        let (presence, _) = service.present_host(1);
        // On a stalled machine the attempt may be over before it arrives, so it is tried with longer lives.
        let expired = [200, 2000, 10_000].into_iter().any(|life_ms| {
            let mut grant = grants::attempt(&presence, service.welcome.epoch, now(), &mut service.rng);
            grant.expires_at.0 = now().0 + life_ms;
            service.api.send(&Command::OpenAttempt(grant));
            loop {
                match service.api.read() {
                    Event::AttemptExpired { .. } => break true,
                    Event::AttemptRefused { .. } => break false,
                    _ => {}
                }
            }
        });
        assert!(expired);
    });
}
