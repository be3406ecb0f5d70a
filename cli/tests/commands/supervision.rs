//! `muster up` keeps its roles alive, and no longer than itself.

use std::net::TcpListener;

use muster_load::service::Service;
use nix::sys::signal::Signal;
use tempfile::TempDir;

use crate::rig::{self, any_process_uses, assert_says, complaint, eventually, is_running, up};

fn roles(service: &Service) -> [u32; 3] {
    [service.pids.api, service.pids.mediator, service.pids.gateway]
}

#[test]
fn ctrl_c_and_sigterm_end_the_roles_before_up_returns() {
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let mut service = rig::service();
        assert!(roles(&service).into_iter().all(is_running));
        service.up.signal(signal).unwrap();
        assert!(service.up.wait().unwrap().success());
        assert!(!roles(&service).into_iter().any(is_running));
        assert!(!service.up.log().contains("killing it"), "{}", service.up.log());
    }
}

#[test]
fn the_roles_end_when_up_is_killed() {
    let mut service = rig::service();
    service.up.signal(Signal::SIGKILL).unwrap();
    eventually("the roles ended", || !roles(&service).into_iter().any(is_running));
}

#[test]
fn a_role_that_dies_comes_back_on_the_same_ports() {
    let mut service = rig::service();
    for (role, pid) in [("mediator", service.pids.mediator), ("api", service.pids.api)] {
        rig::signal(pid, Signal::SIGKILL);
        let restarted = service.up.event("restarted").unwrap();
        assert_eq!(restarted["role"], role);
        let successor = restarted["pid"].as_u64().unwrap() as u32;
        assert!(successor != pid && is_running(successor));
    }
    let elsewhere = TempDir::new().unwrap();
    let second = up(elsewhere.path(), &["--udp", &service.udp.to_string()]);
    assert_says(&complaint(second), &["the mediator did not start", &service.udp.to_string()]);
    assert_says(&service.metrics().unwrap(), &["muster_"]);

    let server = rig::socket();
    let (host, code) = rig::host(&service, server.local_addr().unwrap(), &[]);
    let _guest = rig::join(&service, &code);
    host.event("joined").unwrap();
    service.up.stop().unwrap();
    assert!(!any_process_uses(service.dir()));
}

#[test]
fn a_role_that_cannot_start_fails_up_with_its_cause() {
    let dir = TempDir::new().unwrap();
    let holder = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = holder.local_addr().unwrap().to_string();
    let said = complaint(up(dir.path(), &["--http", &taken]));
    assert_says(&said, &["the api did not start", &taken, "in use"]);
    assert!(!any_process_uses(dir.path()));
}

#[test]
fn a_second_up_in_one_folder_refuses_and_harms_nothing() {
    let service = rig::service();
    assert_says(&complaint(up(service.dir(), &[])), &["another `muster up` is running", "--dir"]);
    assert!(service.spawn(&["sessions"]).unwrap().wait().unwrap().success());
}

#[test]
fn two_services_run_side_by_side() {
    let (one, other) = (rig::service(), rig::service());
    assert_ne!(one.operator, other.operator);
    assert_ne!(one.realtime, other.realtime);
    assert!(one.quic != other.quic && one.enet != other.enet);
    assert_ne!(one.key, other.key);
    assert!(one.metrics().is_ok() && other.metrics().is_ok());
}

#[test]
fn the_backend_flag_reaches_the_mediator() {
    assert_eq!(rig::options().backend("mmsg").start().unwrap().backend, "mmsg");
}
