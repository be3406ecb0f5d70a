use std::{net::TcpListener, process::Command};

use muster_load::service::Service;

use crate::{joins, muster};

fn refusal(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success() && output.stdout.is_empty(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_missing_executable_is_named_with_the_remedy() {
    let dir = tempfile::tempdir().unwrap();
    let error = refusal(joins("1s").arg("--muster").arg(dir.path().join("absent")));
    assert!(error.contains("absent") && error.contains("cargo build"), "{error}");
}

#[test]
fn a_deployment_needs_a_key_and_takes_no_settings() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let api = format!("--api=http://{}", listener.local_addr().unwrap());
    assert!(refusal(joins("1s").arg(&api)).contains("MUSTER_KEY"));
    assert!(refusal(joins("1s").args([&api, "--workers=2"])).contains("cannot be used with"));
}

#[test]
fn a_wrong_key_is_named_but_not_shown() {
    let service = Service::start(muster()).unwrap();
    let error = refusal(joins("1s").args(["--api", &service.api]).env("MUSTER_KEY", "not-the-key"));
    assert!(error.contains("publisher key") && !error.contains("not-the-key"), "{error}");
}
