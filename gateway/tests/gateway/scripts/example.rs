//! The scripts that the manual shows.

use bytes::Bytes;
use muster_shared::room::FromClient;
use serde_json::Value;

use super::{answer, ask, call, install, running, studio::Studio, told, unseated};
use crate::fixture::{Player, Rig, soon};

const COINS: &str = include_str!("../../../../examples/rooms/coins.lua");
const MANUAL: &str = include_str!("../../../../docs/scripts.md");

async fn steer(player: &mut Player, step: [i8; 2]) {
    player.send(FromClient::Game { kind: 1024, body: Bytes::from_iter(step.map(i8::cast_unsigned)) }).await;
}

/// Steers the room's first member to the coin until the game is won. Returns their id, and the announcement.
async fn play(player: &mut Player) -> (u64, Bytes) {
    let (mut id, mut steered_from) = (0, None);
    loop {
        let (kind, world) = told(player).await;
        if kind == 1026 {
            return (id, world);
        }
        id = u64::from_be_bytes(world[2..10].try_into().unwrap());
        // One step for each change, so that a late reader does not overshoot.
        let (coin, own) = ([world[0], world[1]], [world[10], world[11]]);
        if steered_from.replace((coin, own)) != Some((coin, own)) {
            steer(player, [0, 1].map(|axis| coin[axis].cmp(&own[axis]) as i8)).await;
        }
    }
}

#[tokio::test]
async fn coins_is_played_to_its_end() {
    let studio = Studio::start().await;
    let rig = Rig::with(|setup| {
        install(setup, COINS);
        studio.attach(setup);
    })
    .await;
    let ((mut ann, _), (mut bob, _)) = (rig.member("ann", "a").await, rig.member("bob", "a").await);
    let score: Value = serde_json::from_str(&call(&mut ann, "score", "").await.unwrap()).unwrap();
    assert!(score["goal"] == 3 && score["score"].is_u64(), "{score}");
    steer(&mut bob, [5, 0]).await;
    unseated(&mut bob).await;

    let (id, won) = soon(play(&mut ann)).await;
    assert_eq!(won, format!(r#"{{"winner":{id}}}"#));
    let result = studio.request().await;
    assert_eq!(result.json["data"]["body"]["user_id"], "ann");
    result.reply(204, "").await;
    unseated(&mut ann).await;
}

#[tokio::test]
async fn the_manuals_script_answers_from_its_callback() {
    let rig = running(MANUAL.split("```lua").nth(1).unwrap().split("```").next().unwrap()).await;
    let (mut ann, _) = rig.member("ann", "a").await;
    ask(&mut ann, 2, "inventory", "").await;
    assert_eq!(answer(&mut ann, 2).await.unwrap_err(), "try again later");
}
