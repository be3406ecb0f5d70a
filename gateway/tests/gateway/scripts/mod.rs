//! Game logic in Lua, as players on WebSockets and a studio's backend see it.

mod backend;
mod example;
mod hooks;
mod isolation;
mod loading;
mod studio;

use bytes::Bytes;
use muster_gateway::{GameConfig, Setup};
use muster_shared::{
    Outcome,
    room::{FromClient, FromGateway},
};

use crate::fixture::{Player, Rig, TENANT};

/// Makes `source` the tenant's script, under limits that an unoptimised build keeps to.
fn install(setup: &mut Setup, source: impl AsRef<[u8]>) -> &mut GameConfig {
    std::fs::write(setup.base_dir.join("game.lua"), source).unwrap();
    let game = setup.config.games.entry(TENANT.into()).or_insert_with(|| GameConfig::new("game.lua"));
    (game.hook_ms, game.cpu_percent) = (5000, 100);
    game
}

async fn running(source: &str) -> Rig {
    Rig::with(|setup| _ = install(setup, source)).await
}

async fn ask(player: &mut Player, id: u64, method: &str, payload: &str) {
    let payload = Bytes::copy_from_slice(payload.as_bytes());
    player.send(FromClient::RpcRequest { id, method: method.into(), payload }).await;
}

async fn answer(player: &mut Player, wanted: u64) -> Result<String, String> {
    let text = |bytes: Bytes| String::from_utf8(bytes.into()).unwrap();
    let pick = |envelope| match envelope {
        FromGateway::RpcResponse { id, result } if id == wanted => Some(result.map(text).map_err(text)),
        _ => None,
    };
    player.until(pick).await
}

async fn call(player: &mut Player, method: &str, payload: &str) -> Result<String, String> {
    ask(player, 1, method, payload).await;
    answer(player, 1).await
}

/// The next envelope from game logic.
async fn told(player: &mut Player) -> (u16, Bytes) {
    let pick =
        |envelope| if let FromGateway::Game { kind, body } = envelope { Some((kind, body)) } else { None };
    player.until(pick).await
}

async fn unseated(player: &mut Player) {
    let pick =
        |envelope| matches!(envelope, FromGateway::RoomLeave(_) | FromGateway::Close { .. }).then_some(());
    player.until(pick).await;
}

/// How the user `name` is refused the room `room`.
async fn refusal(rig: &Rig, name: &str, room: &str) -> (Outcome, String) {
    let mut player = rig.connect().await;
    player.authenticate(&format!("mp1.{name}")).await;
    player.send(FromClient::RoomCreate(room.into())).await;
    match player.next().await {
        Some(FromGateway::RoomRefused { outcome, detail, .. }) => (outcome, detail),
        other => panic!("{name} got {other:?} for {room}"),
    }
}
