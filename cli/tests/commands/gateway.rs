//! The gateway as a role: its settings, its place under `up`, and what outlives a restart.

use std::fs;

use muster_load::service::{Player, Process};
use muster_shared::{
    Outcome,
    room::{AuthResult, FromGateway},
};
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    calls::{edit, http, initialised, manage, read},
    rig::{self, assert_says, complaint, eventually, text, up},
};

/// The gateway's settings as `check` fills them in, for a file with these tables.
fn completed(tables: &str) -> Result<Value, String> {
    let dir = initialised();
    fs::write(dir.path().join("muster.toml"), format!("version = 1\n{tables}\n[[tenant]]\nname = 'a/b'"))
        .unwrap();
    Ok(manage(dir.path(), "check")?[0]["gateway"].clone())
}

#[test]
fn what_the_file_leaves_out_follows_the_other_roles() {
    assert_eq!(completed("").unwrap()["listen"], "127.0.0.1:7352");
    assert_eq!(completed("[api]\nlisten = '[::1]:443'").unwrap()["listen"], "[::1]:7352");
    assert_eq!(completed("[api]\nlisten = '127.0.0.2:8080'").unwrap()["listen"], "127.0.0.2:0");

    let open = "[api]\nlisten = '0.0.0.0:7350'\ninsecure_http = true\ntrusted_proxies = ['10.0.0.1']\n\
                [mediator]\nlisten = ['0.0.0.0:7701']\nadvertise = ['192.0.2.7']\n";
    let gateway = completed(open).unwrap();
    let found = ["listen", "host", "insecure_http", "trusted_proxies"].map(|key| &gateway[key]);
    assert_eq!(json!(found), json!(["0.0.0.0:7352", "192.0.2.7", true, ["10.0.0.1/32"]]));

    let own = format!("{open}[gateway]\ninsecure_http = false\ntrusted_proxies = []");
    assert_says(&completed(&own).unwrap_err(), &["gateway.listen", "not loopback", "gateway.tls"]);
}

#[test]
fn check_names_the_line_of_a_bad_setting() {
    for (line, key) in [
        ("host = 'play.example.com:443'", "gateway.host"),
        ("public_url = 'play.example.com'", "gateway.public_url"),
        ("origins = ['play.example.com']", "gateway.origins"),
        ("trusted_proxies = ['0.0.0.0/0']", "gateway.trusted_proxies"),
        ("connections = { max = 0 }", "gateway.connections.max"),
        ("tls = { certificate = 'none.pem', key = 'none.pem' }", "gateway.tls.certificate"),
    ] {
        assert_says(&completed(&format!("[gateway]\n{line}")).unwrap_err(), &["muster.toml:3:", key]);
    }
    assert_says(&completed("gateway_socket = 'control.sock'").unwrap_err(), &["muster.toml:2:", "equals"]);
}

#[test]
fn a_file_without_the_table_gets_a_gateway_on_the_ip_of_http_even_in_a_deep_folder() {
    let top = TempDir::new().unwrap();
    let dir = top.path().join("deep".repeat(30));
    manage(&dir, "init").unwrap();
    edit(&dir, "\n[gateway]\n", "\n");
    let up = up(&dir, &["--http", "127.0.0.5:0"]);
    let realtime = text(&up.event("ready").unwrap()["realtime"]);
    assert!(
        realtime.starts_with("ws://127.0.0.5:") && realtime.ends_with("/v1/rooms/demo/dev"),
        "{realtime}"
    );
    assert_eq!(Player::connect(&realtime).unwrap().authenticate("").unwrap(), AuthResult::Guest);
}

#[test]
fn the_first_runs_flag_reaches_the_file_and_a_taken_port_is_named() {
    let (dir, holder) = (TempDir::new().unwrap(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let taken = holder.local_addr().unwrap().to_string();
    assert_says(
        &complaint(up(dir.path(), &["--gateway", &taken])),
        &["the gateway did not start", "gateway.listen", &taken],
    );
    assert_says(&read(dir.path(), "muster.toml"), &[&format!("\nlisten = \"{taken}\"")]);
}

#[test]
fn a_gateway_that_dies_comes_back_where_it_was() {
    let service = rig::service();
    let endpoint = || {
        let (_, mut endpoint) = http(&service.api, "GET /v1/realtime", &service.key, "");
        ["websocket", "quic", "enet"].map(|key| endpoint.get_mut(key).map(Value::take))
    };
    let before = endpoint();
    assert_eq!(
        before,
        [Some(&service.realtime), service.quic.as_ref(), service.enet.as_ref()]
            .map(|text| text.map(|text| json!(text)))
    );
    rig::signal(service.pids.gateway, Signal::SIGKILL);
    assert_eq!(service.up.event("restarted").unwrap()["role"], "gateway");
    eventually("a guest got in", || Player::guest_in(&service.realtime, "arena").is_ok());
    assert_eq!(endpoint(), before);
}

#[test]
fn rooms_and_reconnect_tokens_outlive_the_api() {
    let service = rig::service();
    let (mut stayer, mut leaver) =
        (Player::guest_in(&service.realtime, "arena").unwrap(), Player::connect(&service.realtime).unwrap());
    leaver.authenticate("").unwrap();
    let token = leaver.enter("arena").unwrap();

    // With a file that it cannot read, the API stays down.
    edit(service.dir(), "guests = true", "guests = maybe");
    rig::signal(service.pids.api, Signal::SIGKILL);
    eventually("the gateway missed the API", || service.up.log().contains("lost the API"));
    drop(leaver);
    let mut returner = Player::connect(&service.realtime).unwrap();
    assert_eq!(returner.authenticate(token.expose()).unwrap(), AuthResult::Guest);
    returner.take_seat().unwrap();
    returner.reach(&mut stayer).unwrap();

    edit(service.dir(), "guests = maybe", "guests = true");
    assert_eq!(service.up.event("restarted").unwrap()["role"], "api");
    eventually("the new API knew the room", || {
        http(&service.api, "GET /v1/rooms", &service.key, "").1.to_string().contains("arena")
    });
    Player::guest_in(&service.realtime, "arena").unwrap().reach(&mut stayer).unwrap();
}

#[test]
fn a_reload_keeps_the_players_and_a_stop_tells_them() {
    let mut service = rig::service();
    let [mut one, mut other] = [(); 2].map(|()| Player::guest_in(&service.realtime, "arena").unwrap());
    edit(service.dir(), "\n[gateway]\n", "\n[gateway]\nconnections = { max = 2 }\n");
    edit(service.dir(), "# gateway_socket = \"gateway.sock\"", "gateway_socket = 'other.sock'");
    let verdicts = manage(service.dir(), "reload").unwrap();
    assert_eq!(
        verdicts[1],
        json!({"event": "reloaded", "role": "gateway", "needs_restart": ["gateway_socket"]})
    );
    assert_says(&Player::connect(&service.realtime).err().unwrap().to_string(), &["503"]);
    one.reach(&mut other).unwrap();
    assert_eq!(service.metric(r#"muster_gateway_tcp_refusals_total{reason="too_many"}"#).unwrap(), 1);

    service.up.signal(Signal::SIGTERM).unwrap();
    let outcome =
        one.until(
            |envelope| if let FromGateway::Close { outcome, .. } = envelope { Some(outcome) } else { None },
        );
    assert_eq!(outcome.unwrap(), Outcome::Unavailable);
}

#[test]
fn the_gateway_raises_its_descriptor_limit() {
    let dir = initialised();
    let script = r#"ulimit -Sn 64 && exec "$0" gateway --json --config muster.toml"#;
    let mut command = std::process::Command::new("/bin/sh");
    let gateway =
        Process::spawn(command.args(["-c", script, env!("CARGO_BIN_EXE_muster")]).current_dir(&dir)).unwrap();
    gateway.event("ready").unwrap();
    let limits = fs::read_to_string(format!("/proc/{}/limits", gateway.pid())).unwrap();
    let files: Vec<_> = limits.split("Max open files").nth(1).unwrap().split_whitespace().take(2).collect();
    assert_eq!(files[0], files[1]);
}
