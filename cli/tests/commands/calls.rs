//! Short commands run to their end, and single HTTP requests.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    path::Path,
    process::Command,
};

use muster_load::service::{DEADLINE, Process};
use serde_json::Value;
use tempfile::TempDir;

use crate::rig::muster;

/// Its events, or what it said as it failed.
pub(crate) fn outcome(command: &mut Command) -> Result<Vec<Value>, String> {
    let mut process = Process::spawn(command).unwrap();
    let events = process.rest().unwrap();
    if process.wait().unwrap().success() { Ok(events) } else { Err(process.log()) }
}

/// `muster --json ARGS --dir DIR`, with `args` split at its spaces.
pub(crate) fn manage(dir: &Path, args: &str) -> Result<Vec<Value>, String> {
    outcome(muster(&["--json"]).args(args.split(' ')).arg("--dir").arg(dir))
}

/// A folder that is set up for free ports.
pub(crate) fn initialised() -> TempDir {
    let dir = TempDir::new().unwrap();
    manage(dir.path(), "init --http 0 --udp 0 --workers 1").unwrap();
    dir
}

pub(crate) fn read(dir: &Path, name: &str) -> String {
    fs::read_to_string(dir.join(name)).unwrap()
}

pub(crate) fn edit(dir: &Path, old: &str, new: &str) {
    let text = read(dir, "muster.toml");
    assert!(text.contains(old), "{old:?} is not in:\n{text}");
    fs::write(dir.join("muster.toml"), text.replacen(old, new, 1)).unwrap();
}

/// The status and the body of `request`, such as `GET /v1/sessions`.
pub(crate) fn http(url: &str, request: &str, key: &str, body: &str) -> (u16, Value) {
    let host = url.trim_start_matches("http://");
    let mut stream = TcpStream::connect(host).unwrap();
    stream.set_read_timeout(Some(DEADLINE)).unwrap();
    let credential = if key.is_empty() { String::new() } else { format!("Authorization: Bearer {key}\r\n") };
    let content = format!("Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    stream
        .write_all(format!("{request} HTTP/1.0\r\nHost: {host}\r\n{credential}{content}").as_bytes())
        .unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    (head.split(' ').nth(1).unwrap().parse().unwrap(), serde_json::from_str(body).unwrap_or_default())
}

pub(crate) fn browses(api: &str, key: &str) -> bool {
    http(api, "GET /v1/sessions", key, "").0 == 200
}

pub(crate) fn admits_guests(api: &str, tenant: &str) -> bool {
    http(api, "POST /v1/tokens", "", &format!(r#"{{"tenant":"{tenant}"}}"#)).0 / 100 == 2
}
