//! A client and a server on the C ENet library, neither aware of Muster, play through the tunnel.

use std::{
    collections::HashSet,
    io::{self, Write},
    net::SocketAddr,
    path::{Path, PathBuf},
    process::Command,
};

use muster_load::service::Process;
use tempfile::TempDir;

use crate::rig;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/commands/enet/game.c");
const MEGABYTE: u64 = 1 << 20;

/// Builds the game, unless the compiler or the library is missing outside CI.
fn build(dir: &Path) -> Option<PathBuf> {
    let probe = Command::new("cc").args(["-E", "-x", "c", "-include", "enet/enet.h", "/dev/null"]).output();
    if !probe.is_ok_and(|output| output.status.success()) {
        let lack = "the ENet test needs cc and libenet-dev; run .ci/install";
        assert!(std::env::var_os("CI").is_none(), "{lack}");
        // Written directly, because the test harness would swallow eprintln.
        let _ = writeln!(io::stderr(), "SKIPPED: {lack}");
        return None;
    }
    let game = dir.join("game");
    let mut cc = Command::new("cc");
    let built =
        cc.args(["-O1", "-Wall", "-Wextra", "-Werror", SOURCE, "-lenet", "-o"]).arg(&game).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    Some(game)
}

#[test]
fn three_clients_at_once_each_exchange_a_megabyte_and_are_three_peers() {
    let dir = TempDir::new().unwrap();
    let Some(game) = build(dir.path()) else { return };
    let server = Process::spawn(Command::new(&game).arg("server")).unwrap();
    let port = server.event("listening").unwrap()["port"].as_u64().unwrap() as u16;

    let service = rig::service();
    let (_host, code) = rig::host(&service, SocketAddr::from(([127, 0, 0, 1], port)), &[]);
    let tunnels = [(); 3].map(|()| rig::join(&service, &code));
    let clients = tunnels.each_ref().map(|(_, address)| {
        Process::spawn(Command::new(&game).args(["client", &address.port().to_string()])).unwrap()
    });

    for client in &clients {
        assert_eq!(client.event("verified").unwrap()["bytes"], MEGABYTE);
    }
    let reports = [(); 3].map(|()| server.event("verified").unwrap());
    assert!(reports.iter().all(|report| report["bytes"] == MEGABYTE), "{reports:?}");
    for key in ["peer", "port"] {
        assert_eq!(reports.iter().map(|report| report[key].to_string()).collect::<HashSet<_>>().len(), 3);
    }
}
