//! A running service takes a new file, or keeps the old one and says why.

use std::{
    fs,
    io::{Read, Write},
    os::{
        linux::net::SocketAddrExt,
        unix::{
            fs::PermissionsExt,
            net::{SocketAddr, UnixDatagram, UnixStream},
        },
    },
};

use muster_load::service::{DEADLINE, Process};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::{
    calls::{admits_guests, edit, initialised, manage},
    rig::{self, assert_says, complaint, eventually, muster, text},
};

#[test]
fn sighup_and_the_command_put_a_good_file_in_force() {
    let mut service = rig::service();
    edit(service.dir(), "guests = true", "guests = false");
    service.up.signal(Signal::SIGHUP).unwrap();
    eventually("guests were refused", || !admits_guests(&service.api, "demo/dev"));

    edit(service.dir(), "guests = false", "guests = true");
    let verdict = |role| json!({"event": "reloaded", "role": role, "needs_restart": []});
    assert_eq!(
        manage(service.dir(), "reload").unwrap(),
        [verdict("mediator"), verdict("gateway"), verdict("api")]
    );
    assert!(admits_guests(&service.api, "demo/dev"));
}

#[test]
fn a_bad_file_or_a_missing_secret_leaves_the_old_one_in_force() {
    let mut service = rig::service();
    edit(service.dir(), "guests = true", "guests = false\nguest = 1");
    let misspelt = ["muster.toml:", "tenant[0].guest", "spelling"];
    service.up.signal(Signal::SIGHUP).unwrap();
    eventually("the API refused", || service.up.log().contains("the api keeps its old"));
    assert_says(&service.up.log(), &misspelt);
    assert_says(&manage(service.dir(), "reload").unwrap_err(), &misspelt);
    eventually("the refusal was audited", || {
        let log = fs::read_to_string(service.dir().join("state/audit.jsonl")).unwrap();
        let is_refusal = |entry: &Value| entry["action"] == "reload" && entry["refused"] == "invalid_request";
        log.lines().flat_map(serde_json::from_str).any(|entry| is_refusal(&entry))
    });

    edit(service.dir(), "\nguest = 1", "");
    fs::remove_file(service.dir().join("secrets/token-key")).unwrap();
    let missing = ["the api", "muster.toml:", "secrets.dir", "token-key", "restore it"];
    assert_says(&manage(service.dir(), "reload").unwrap_err(), &missing);
    assert_says(&service.up.log(), &missing);
    assert!(admits_guests(&service.api, "demo/dev"));
}

#[test]
fn keys_that_need_a_restart_are_named_unless_a_flag_overrides_them() {
    let service = rig::service();
    edit(service.dir(), "workers = 1", "workers = 2\nreceive_buffers = 64");
    edit(service.dir(), "state_dir = \"state\"", "state_dir = \"other\"");
    let verdicts = manage(service.dir(), "reload").unwrap();
    assert_eq!(verdicts[0]["needs_restart"], json!(["mediator.receive_buffers"]));
    assert_eq!(verdicts[2]["needs_restart"], json!(["state_dir"]));
    assert_says(&service.up.log(), &["restart the api to apply state_dir"]);
}

#[test]
fn reloading_a_stopped_service_fails() {
    assert_says(&manage(initialised().path(), "reload").unwrap_err(), &["no role is running", "start"]);
}

#[test]
fn the_log_follows_the_file_and_holds_only_our_own_lines() {
    let service = rig::service();
    edit(service.dir(), "level = \"info\"", "level = \"Trace\"");
    edit(service.dir(), "format = \"text\"", "format = \"json\"");
    manage(service.dir(), "reload").unwrap();
    assert!(admits_guests(&service.api, "demo/dev"));
    manage(service.dir(), "reload").unwrap();
    let log = service.up.log();
    let lines: Vec<Value> = log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    assert!(lines.iter().any(|line| line["message"] == "the api reloaded its configuration"), "{log}");
    assert!(lines.iter().all(|line| text(&line["target"]).starts_with("muster")), "{log}");

    let failure = Process::spawn(muster(&["check", "--config=/none"]).env("MUSTER_LOG_FORMAT", "json"));
    assert_eq!(serde_json::from_str::<Value>(&complaint(failure.unwrap())).unwrap()["level"], "ERROR");
}

#[test]
fn the_service_manager_hears_of_each_state_once() {
    for name in ["api", "mediator", "gateway", "up"] {
        let dir = initialised();
        let path = dir.path().join("notify");
        let (address, variable) = match name {
            "up" => (SocketAddr::from_abstract_name(path.to_str().unwrap()), format!("@{}", path.display())),
            _ => (SocketAddr::from_pathname(&path), path.display().to_string()),
        };
        let manager = UnixDatagram::bind_addr(&address.unwrap()).unwrap();
        manager.set_read_timeout(Some(DEADLINE)).unwrap();
        let hear = || {
            let mut buffer = [0; 256];
            let length = manager.recv(&mut buffer).unwrap();
            String::from_utf8_lossy(&buffer[..length]).into_owned()
        };
        let mut command = muster(&[name, if name == "up" { "--dir=." } else { "--config=muster.toml" }]);
        let mut process = Process::spawn(command.current_dir(&dir).env("NOTIFY_SOCKET", variable)).unwrap();
        assert_eq!(hear(), "READY=1\n");

        edit(dir.path(), "version = 1", "version = one");
        process.signal(Signal::SIGHUP).unwrap();
        let reloading = hear();
        let time = reloading.strip_prefix("RELOADING=1\nMONOTONIC_USEC=").unwrap();
        assert!(time.trim().parse::<u64>().unwrap() > 0);
        assert_eq!(hear(), "READY=1\n");
        assert!(process.stop().unwrap().success());
        assert_eq!(hear(), "STOPPING=1\n");
    }
}

#[test]
fn the_admin_socket_is_private_and_outlives_bad_callers() {
    let service = rig::service();
    let path = service.dir().join("control.api.sock");
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    let _silent = UnixStream::connect(&path).unwrap();
    for (line, says) in
        [("{\"version\":2,\"command\":\"reload\"}\n", "version 2"), ("hello\n", "cannot read")]
    {
        let (mut stream, mut reply) = (UnixStream::connect(&path).unwrap(), String::new());
        stream.write_all(line.as_bytes()).unwrap();
        stream.read_to_string(&mut reply).unwrap();
        assert_says(&reply, &["refused", says]);
    }
    let second = Process::spawn(muster(&["api", "--config=muster.toml"]).current_dir(service.dir()));
    assert_says(&complaint(second.unwrap()), &["control_socket", "already in use"]);
    assert_eq!(manage(service.dir(), "reload").unwrap()[2]["event"], "reloaded");
}
