//! The control socket, and either side's restart.

use std::{fs, os::unix::fs::PermissionsExt};

use muster_gateway::Gateway;
use muster_shared::{
    control::{self, Hello},
    gateway::{Command, Event, VERSION, Welcome},
};
use tokio::{io::AsyncWriteExt, net::UnixStream};

use crate::fixture::{FakeApi, Rig, frame, framed, soon};

#[tokio::test]
async fn a_new_api_takes_over_and_hears_of_every_room() {
    let rig = Rig::start().await;
    let (_ada, room) = rig.member("ada", "arena").await;
    let mut api = FakeApi::connect(&rig.setup.control_socket).await;
    assert_eq!(api.welcome, rig.api.welcome);
    let info = api.event(|event| if let Event::Room(_, info) = event { Some(info) } else { None }).await;
    assert_eq!((info.id, info.players), (room, 1));
    assert_eq!(rig.member("bo", "arena").await.1, room);
}

#[tokio::test]
async fn a_silent_or_mismatched_caller_displaces_nobody() {
    let rig = Rig::start().await;
    let _silent = UnixStream::connect(&rig.setup.control_socket).await.unwrap();
    let mut newer = UnixStream::connect(&rig.setup.control_socket).await.unwrap();
    newer.write_all(&framed(&Hello { min_version: VERSION + 1, max_version: VERSION + 1 })).await.unwrap();
    let welcome: Welcome = control::decode(&soon(frame(&mut newer)).await.unwrap()).unwrap();
    assert_eq!((welcome.version, soon(frame(&mut newer)).await), (VERSION, None));
    rig.member("ada", "arena").await;
}

#[tokio::test]
async fn an_unknown_command_is_skipped_and_an_oversized_one_ends_the_link() {
    let rig = Rig::start().await;
    let mut api = UnixStream::connect(&rig.setup.control_socket).await.unwrap();
    let hello = framed(&Hello { min_version: VERSION, max_version: VERSION + 1 });
    api.write_all(&[hello, framed(&100_u8), framed(&Command::QueryStats)].concat()).await.unwrap();
    soon(frame(&mut api)).await.unwrap();
    assert!(matches!(control::decode(&soon(frame(&mut api)).await.unwrap()), Ok(Event::Stats(_))));
    api.write_all(&[0xff; 4]).await.unwrap();
    assert_eq!(soon(frame(&mut api)).await, None);
}

#[tokio::test]
async fn the_socket_is_private_and_replaces_only_a_dead_one() {
    let rig = Rig::start().await;
    let (setup, path) = (rig.setup.clone(), rig.setup.control_socket.clone());
    let refusal = async || Gateway::start(setup.clone()).await.err().unwrap().to_string();
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(refusal().await.contains("another process listens"));
    rig.member("ada", "arena").await;

    rig.gateway.shutdown().await;
    fs::write(&path, "notes").unwrap();
    assert!(refusal().await.contains("no socket"));
    fs::remove_file(&path).unwrap();
    drop(std::os::unix::net::UnixListener::bind(&path).unwrap());
    let _successor = Gateway::start(setup.clone()).await.unwrap();
    assert_ne!(FakeApi::connect(&path).await.welcome.epoch, rig.api.welcome.epoch);
}

#[tokio::test]
async fn the_api_is_told_the_configured_host_or_url() {
    for (host, public_url, expected) in [
        (Some(" Play.Example "), None, "ws://play.example:PORT"),
        (Some("2001:db8::1"), None, "ws://[2001:db8::1]:PORT"),
        (None, Some("HTTPS://play.example/games/"), "wss://play.example/games"),
    ] {
        let named = (host.map(Into::into), public_url.map(Into::into));
        let rig = Rig::with(|setup| (setup.config.host, setup.config.public_url) = named).await;
        let port = rig.gateway.address().port().to_string();
        assert_eq!(rig.api.welcome.addresses.websocket, expected.replace("PORT", &port));
    }
}

#[tokio::test]
async fn a_reload_holds_back_the_addresses_but_checks_them() {
    let mut rig = Rig::start().await;
    rig.setup.config.listen.set_port(1);
    rig.setup.config.public_url = Some("wss://play.example".into());
    assert_eq!(rig.gateway.reload(&rig.setup).unwrap(), ["gateway.listen", "gateway.public_url"]);
    assert_eq!(rig.gateway.addresses(), rig.api.welcome.addresses);
    rig.setup.config.public_url = Some("wss://play.example/v1/rooms/demo/dev".into());
    assert_eq!(rig.gateway.reload(&rig.setup).unwrap_err().key, "gateway.public_url");
}
