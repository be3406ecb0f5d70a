//! Short stays in rooms and in the lobby.

use std::net::TcpStream;

use anyhow::{Context, Result, anyhow, bail, ensure};
use muster_load::service::{DEADLINE, Player};
use muster_sdk::rooms::{Label, Room, RoomEvent, RoomOptions};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::client;

use super::churn::Stage;

fn new_room() -> RoomOptions {
    RoomOptions::create(format!("soak-{:016x}", rand::random::<u64>()), Label::default())
}

fn wait_for(room: &Room, is_it: fn(&RoomEvent) -> bool) -> Result<()> {
    let mut last = None;
    while let Some(event) = room.wait_event(DEADLINE) {
        if is_it(&event) {
            return Ok(());
        }
        last = Some(event);
    }
    bail!("the room said no more after {last:?}")
}

/// Two guests meet, one tells the other a position, and both leave.
pub(super) fn visited(stage: &Stage) -> Result<()> {
    let options = new_room();
    let enter = || {
        let room = stage.guest()?.lobby().join(&options);
        wait_for(&room, |event| matches!(event, RoomEvent::Joined { .. }))?;
        room.ready();
        anyhow::Ok(room)
    };
    let rooms = [enter()?, enter()?];
    rooms
        .iter()
        .try_for_each(|room| wait_for(room, |event| matches!(event, RoomEvent::PeerJoined { .. })))?;
    rooms[0].send_position(b"here")?;
    wait_for(&rooms[1], |event| matches!(event, RoomEvent::Position { .. }))
}

/// One guest never uses their ticket, and another's connection just ends.
pub(super) fn abandoned(stage: &Stage) -> Result<()> {
    stage.guest()?.lobby().ticket(&new_room())?;
    Player::guest_in(&stage.realtime, &format!("soak-{:016x}", rand::random::<u64>())).map(drop)
}

/// A guest greets the lobby, and the connection just ends.
pub(super) fn lobby_abandoned(stage: &Stage) -> Result<()> {
    let host = stage.url.strip_prefix("http://").context("the API's URL is not plain HTTP")?;
    let stream = TcpStream::connect(host)?;
    stream.set_read_timeout(Some(DEADLINE))?;
    let mut lobby = client(format!("ws://{host}/v1/lobby"), stream).map_err(|error| anyhow!("{error}"))?.0;
    let greetings = [
        (json!({"type": "HELLO", "version": 1}), "HELLO_ACK"),
        (json!({"type": "AUTH", "tenant": stage.tenant}), "AUTH_OK"),
    ];
    for (message, expected) in greetings {
        lobby.send(message.to_string().into())?;
        let answer: Value = serde_json::from_str(lobby.read()?.to_text()?)?;
        ensure!(answer["type"] == expected, "the lobby answered {}", answer["type"]);
    }
    Ok(())
}
