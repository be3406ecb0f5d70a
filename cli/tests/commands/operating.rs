//! `trace` and `drain`, over plain HTTP and TLS, and `completions`.

use std::fs;

use crate::{
    calls::{edit, initialised, manage, outcome, read},
    rig::{self, assert_says, eventually, muster, text},
};

#[test]
fn a_join_is_found_and_its_timeline_shown() {
    let (service, server) = (rig::service(), rig::socket());
    let (_host, code) = rig::host(&service, server.local_addr().unwrap(), &[]);
    let _guest = rig::join(&service, &code);
    let trace = |args: &[&str]| outcome(&mut service.command(&[&["trace"], args].concat()));
    eventually("the join was reported", || trace(&["--outcome", "connected"]).unwrap().len() == 1);
    let join = trace(&[]).unwrap().remove(0);
    for flag in ["session", "subject"] {
        assert_eq!(trace(&[&format!("--{flag}"), &text(&join[flag])]).unwrap()[0]["id"], join["id"]);
    }
    assert_eq!(trace(&["--user", "nobody & co"]).unwrap().len(), 0);

    let mut command = muster(&["trace", &text(&join["id"]), "--operator", &service.operator]);
    let shown = command.env("MUSTER_OPERATOR_KEY", &service.operator_key).output().unwrap().stdout;
    assert_says(
        &String::from_utf8(shown).unwrap(),
        &["connected", "demo/dev", "mediator", "heard from 127.0.0.0/24"],
    );
    assert_says(&trace(&["--operator-key", "wrong"]).unwrap_err(), &["check MUSTER_OPERATOR_KEY"]);
    assert_says(&trace(&["--operator", &service.api]).unwrap_err(), &["not the public one"]);
}

#[test]
fn a_drain_is_begun_cancelled_and_awaited() {
    let (service, server) = (rig::service(), rig::socket());
    let _host = rig::host(&service, server.local_addr().unwrap(), &[]);
    let drain =
        |args: &[&str]| outcome(&mut service.command(&[&["drain"], args].concat())).unwrap().pop().unwrap();
    assert_eq!(drain(&[])["sessions"], 1);
    assert_eq!(drain(&["--status"])["draining"], true);
    assert_eq!(drain(&["--cancel"])["draining"], false);
    assert_eq!(drain(&["--seconds=1", "--wait"])["done"], true);
}

#[test]
fn with_tls_up_gives_https_urls_that_work_once_the_certificate_is_trusted() {
    let dir = initialised();
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    fs::write(dir.path().join("chain.pem"), made.cert.pem()).unwrap();
    fs::write(dir.path().join("key.pem"), made.signing_key.serialize_pem()).unwrap();
    edit(dir.path(), "\n[api]\n", "\n[api]\ntls = { certificate = \"chain.pem\", key = \"key.pem\" }\n");
    manage(dir.path(), "keys add backend").unwrap();
    let mut up = rig::up(dir.path(), &[]);
    let ready = up.event("ready").unwrap();
    assert!(["api", "operator"].iter().all(|url| text(&ready[url]).starts_with("https://")), "{ready}");

    let mut command = muster(&["drain", "--json", "--status"]);
    command.envs(read(dir.path(), "credentials.env").lines().filter_map(|line| line.split_once('=')));
    assert_says(&outcome(&mut command).unwrap_err(), &["--ca-file"]);
    assert_eq!(
        outcome(command.env("MUSTER_CA_FILE", dir.path().join("chain.pem"))).unwrap()[0]["draining"],
        false
    );
    up.stop().unwrap();
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        let script = muster(&["completions", shell]).output().unwrap().stdout;
        assert_says(&String::from_utf8(script).unwrap(), &["rotate", "ca-file"]);
    }
}
