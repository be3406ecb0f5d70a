//! A script that goes wrong harms only its own room.

use muster_shared::room::FromClient;

use super::{ask, call, install, told, unseated};
use crate::fixture::Rig;

const GAME: &str = r#"
local game, calls = { tick_ms = 20 }, 0
function game.tick(room) room:broadcast(1024, "tick") end
function game.rpc(room, _, call)
  if call.method == "loop" then
    while true do pcall(function() while true do end end) end
  elseif call.method == "hoard" then
    for i = 1, math.huge do room.state[i] = ("x"):rep(1000):rep(100) end
  elseif call.method == "queue" then
    local body = ("x"):rep(60000)
    for _ = 1, 1000 do room:broadcast(1025, body) end
  elseif call.method == "flood" then
    for _ = 1, 5000 do room:broadcast(1025) end
  elseif call.method == "throw" then
    room:close("never carried out")
    error("oops")
  elseif call.method == "count" then
    calls = calls + 1
  end
  call:answer(calls)
end
return game"#;

#[tokio::test]
async fn another_room_of_the_tenant_plays_on() {
    let mut rig = Rig::with(|setup| install(setup, GAME).hook_ms = 300).await;
    let (mut ann, _) = rig.member("ann", "calm").await;
    for (count, mistake) in (1..).zip(["loop", "hoard", "queue", "flood"]) {
        let (mut bob, _) = rig.member("bob", mistake).await;
        assert_eq!(call(&mut bob, "count", "").await.unwrap(), "1", "rooms share a state");
        ask(&mut bob, 1, mistake, "").await;
        assert_eq!(told(&mut ann).await.1, "tick");
        unseated(&mut bob).await;
        assert_eq!(call(&mut ann, "count", "").await.unwrap(), count.to_string());
        assert_eq!(rig.api.metric("script_failures_total", &["exhausted"]).await, count);
    }
}

#[tokio::test]
async fn an_error_costs_only_its_own_call() {
    let mut rig = super::running(GAME).await;
    let (mut ann, _) = rig.member("ann", "a").await;
    let told = call(&mut ann, "throw", "").await.unwrap_err();
    assert!(!told.contains("oops"), "the script's error reached a player");
    assert_eq!(call(&mut ann, "count", "").await.unwrap(), "1");
    assert_eq!(rig.api.metric("script_failures_total", &["threw"]).await, 1);
}

/// Each hook is well within `hook_ms`. The tests run enough of them to spend the room's savings several times.
async fn costly_game() -> Rig {
    const COSTLY: &str = r#"
local game, runs = {}, 0
local function work()
  runs = runs + 1
  for _ = 1, 30000 do end
  return true
end
game.message, game.join = work, work
function game.rpc(_, _, call) call:answer(runs) end
return game"#;
    Rig::with(|setup| {
        let game = install(setup, COSTLY);
        (game.hook_ms, game.cpu_percent) = (30, 20);
    })
    .await
}

/// Well over the 300 ms that the room of [`costly_game`] can save, and what it earns meanwhile.
async fn has_overspent(rig: &mut Rig) -> bool {
    rig.api.metric("script_cpu_microseconds_total", &[]).await > 600_000
}

#[tokio::test]
async fn a_flood_slows_its_sender_and_leaves_the_room_open() {
    let mut rig = costly_game().await;
    let ((mut ann, _), (mut bob, _)) = (rig.member("ann", "a").await, rig.member("bob", "a").await);
    for _ in 0..5000 {
        bob.send(FromClient::Position("here".into())).await;
    }
    let mut runs = 0;
    while runs < 5000 && !has_overspent(&mut rig).await {
        runs = call(&mut ann, "runs", "").await.expect("the room has closed").parse().unwrap();
    }
    assert_eq!(rig.api.metric("script_failures_total", &["exhausted"]).await, 0);
}

#[tokio::test]
async fn a_flood_of_joins_leaves_the_room_open() {
    let mut rig = costly_game().await;
    let (mut ann, _) = rig.member("ann", "a").await;
    while !has_overspent(&mut rig).await {
        let (mut bob, room) = rig.member("bob", "a").await;
        for _ in 0..20 {
            bob.send(FromClient::RoomLeave(room)).await;
            bob.enter("a").await;
        }
        call(&mut ann, "runs", "").await.expect("the room has closed");
    }
    assert_eq!(rig.api.metric("script_failures_total", &["exhausted"]).await, 0);
}
