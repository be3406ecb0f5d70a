//! Scripts at the start and at a reload.

use muster_gateway::Gateway;

use super::{call, install, running};
use crate::fixture::Rig;

fn answering(version: &str) -> String {
    format!("return {{ rpc = function(_, _, call) call:answer('{version}') end }}")
}

async fn version(rig: &Rig, room: &str) -> String {
    call(&mut rig.member(room, room).await.0, "version", "").await.unwrap()
}

#[tokio::test]
async fn a_script_that_does_not_load_stops_the_start() {
    let rig = Rig::start().await;
    let mut setup = rig.setup.clone();
    setup.control_socket.set_file_name("second.sock");
    for (source, expected) in [
        (&b"\r\nlocal = 1"[..], "game.lua:2: <name> expected"),
        (b"\n\nos.exit()", "game.lua:3: attempt to index a nil value (global 'os')"),
        (b"\nwhile true do end", "game.lua:2: ran for over 200 ms"),
        (b"return {\n jion = function() end }", "game.lua:2: `jion` is no hook"),
        (b"function join() end return {}", "game.lua:1: `join` is a global"),
        (b"return { join = true }", "`join` must be a function"),
        (b"return { tick_ms = 0 }", "`tick_ms` must be"),
        (b"local game = {}", "returning its table of hooks"),
        (b"\x1bLuaT\0", "binary chunk"),
        (b"\xff\xfer\0", "UTF-16"),
    ] {
        install(&mut setup, source).hook_ms = 200;
        let error = Gateway::start(setup.clone()).await.err().expect(expected).to_string();
        assert!(error.contains(expected) && error.contains("demo/dev"), "{error}");
    }
}

#[tokio::test]
async fn a_byte_order_mark_and_crlf_are_read() {
    let rig = running(&format!("\u{feff}-- A game.\r\n{}\r\n", answering("one"))).await;
    assert_eq!(version(&rig, "a").await, "one");
}

#[tokio::test]
async fn a_reload_changes_only_new_rooms_and_only_if_it_works() {
    let mut rig = running(&answering("one")).await;
    let (mut ann, _) = rig.member("ann", "old").await;
    install(&mut rig.setup, answering("two"));
    rig.gateway.reload(&rig.setup).unwrap();
    assert_eq!(version(&rig, "b").await, "two");

    install(&mut rig.setup, "return {");
    assert!(rig.gateway.reload(&rig.setup).unwrap_err().to_string().contains("game.lua:1:"));
    assert_eq!(version(&rig, "c").await, "two");
    assert_eq!(call(&mut ann, "version", "").await.unwrap(), "one");
}
