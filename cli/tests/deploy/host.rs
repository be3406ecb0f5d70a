//! `muster doctor --host`, on this machine.

use std::process::Command;

use muster_load::service::Process;

use crate::rig::{self, MUSTER};

#[test]
fn it_needs_no_service_and_sees_the_limits_that_it_runs_under() {
    let script = r#"ulimit -n 200 && exec "$0" doctor --host --json"#;
    let mut doctor =
        Process::spawn(Command::new("/bin/sh").args(["-c", script, MUSTER]).env_clear()).unwrap();
    let lines = doctor.rest().unwrap();
    assert!(doctor.wait().unwrap().success(), "{}", doctor.log());

    let check = |name: &str| lines.iter().find(|line| line["check"] == name).expect(name);
    for name in ["buffers", "memlock", "conntrack", "irq", "numa"] {
        assert!(check(name)["text"].is_string());
    }
    assert_eq!(check("descriptors")["limit"], 200);
    assert!(check("descriptors")["remedy"].as_str().unwrap().contains("ulimit -n"));
    assert_eq!(check("io_uring")["usable"], rig::options().start().unwrap().backend == "io_uring");
}
