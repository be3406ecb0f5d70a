//! Where `muster up` puts the mediator's addresses and observers.

use std::net::{SocketAddr, UdpSocket};

use muster_load::service::Process;
use nix::sys::signal::Signal;
use serde_json::Value;
use tempfile::TempDir;

use crate::{
    rig::{self, text, up},
    up_folder::run_once,
};

fn observers(ready: &Value) -> Vec<SocketAddr> {
    serde_json::from_value(ready["observers"].clone()).unwrap()
}

/// The addresses that answer `muster doctor` under `check`; none unless it passes.
fn answering(ready: &Value, check: &str) -> Vec<SocketAddr> {
    let mut command = rig::muster(&["doctor", "--json", "--tenant=demo/dev", "--api", &text(&ready["api"])]);
    let lines = Process::spawn(&mut command).unwrap().rest().unwrap();
    let passed = lines.last().unwrap()["ok"] == true;
    let checks = lines.iter().filter(|line| passed && line["check"] == check);
    checks.map(|line| text(&line["address"]).parse().unwrap()).collect()
}

#[test]
fn a_restarted_mediator_observes_on_the_same_port() {
    let dir = TempDir::new().unwrap();
    let mut up = up(dir.path(), &[]);
    let ready = up.event("ready").unwrap();
    assert_eq!(observers(&ready).len(), 1);
    rig::signal(ready["pids"]["mediator"].as_u64().unwrap() as u32, Signal::SIGKILL);
    up.event("restarted").unwrap();
    rig::eventually("the observer answered", || answering(&ready, "observer") == observers(&ready));
    up.stop().unwrap();
}

#[test]
fn the_usual_observer_follows_the_main_address_and_a_chosen_one_stays() {
    // No other test uses this loopback address, so two ports that are free on it stay so.
    let pair = |_| {
        let main = UdpSocket::bind("127.0.0.77:0").unwrap();
        let address = main.local_addr().unwrap();
        let next = UdpSocket::bind((address.ip(), address.port().checked_add(1)?)).ok()?;
        Some((address, next.local_addr().unwrap()))
    };
    let dir = TempDir::new().unwrap();
    run_once(dir.path(), &[]);
    let (main, next) = (0..100).find_map(pair).unwrap();
    assert_eq!(observers(&run_once(dir.path(), &["--udp", &main.to_string()])), [next]);

    let dir = TempDir::new().unwrap();
    run_once(dir.path(), &["--observe", "127.0.0.2:0"]);
    assert_eq!(observers(&run_once(dir.path(), &["--udp", "127.0.0.3:0"]))[0].ip().to_string(), "127.0.0.2");
}

#[test]
fn udp_takes_one_address_of_each_family() {
    let dir = TempDir::new().unwrap();
    let twice = up(dir.path(), &["--udp", "127.0.0.1:0", "--udp", "127.0.0.2:0"]);
    rig::assert_says(&rig::complaint(twice), &["one family", "--udp"]);

    if UdpSocket::bind("[::1]:0").is_err() {
        assert!(std::env::var_os("CI").is_none(), "this machine has no IPv6 loopback");
        return eprintln!("SKIPPED: this machine has no IPv6 loopback");
    }
    let mut up = up(dir.path(), &["--udp", "127.0.0.1:0", "--udp", "[::1]:0"]);
    let ready = up.event("ready").unwrap();
    assert_eq!(answering(&ready, "udp").iter().map(SocketAddr::is_ipv6).collect::<Vec<_>>(), [false, true]);
    assert!(matches!(observers(&ready)[..], [SocketAddr::V4(_)]));
    up.stop().unwrap();
}
