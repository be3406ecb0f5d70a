//! A script's calls to the studio's backend.

use muster_gateway::BackendConfig;
use serde_json::json;

use super::{answer, ask, call, install, running, studio::Studio};
use crate::fixture::{Rig, TENANT};

const GAME: &str = r#"
return { rpc = function(room, member, call)
  if call.method == "ask" then
    local ok, why = pcall(room.backend, room, call.payload, { user = member.user_id }, function(reply)
      local text = reply.error or reply.status .. " " .. reply.body
      if reply.ok then call:answer(text) else call:fail(text) end
    end)
    if not ok then call:fail(why) end
  elseif call.method == "regret" then
    for _ = 1, 32 do room:backend("never") end
    error("no")
  else
    call:answer("here")
  end
end }"#;

async fn start(edit: impl FnOnce(&mut BackendConfig)) -> (Rig, Studio) {
    let studio = Studio::start().await;
    let rig = Rig::with(|setup| {
        install(setup, GAME);
        edit(studio.attach(setup));
    });
    (rig.await, studio)
}

#[tokio::test]
async fn a_room_plays_on_while_its_signed_call_waits() {
    let (rig, studio) = start(|_| {}).await;
    let (mut ann, room) = rig.member("ann", "a").await;
    ask(&mut ann, 7, "ask", "/items/all").await;
    let request = studio.request().await;
    assert_eq!(request.line, "POST /muster/items/all HTTP/1.1");
    assert_eq!(request.json["type"], "room.call");
    let data = json!({"tenant": TENANT, "room": room, "path": "items/all", "body": {"user": "ann"}});
    assert_eq!(request.json["data"], data);

    let (mut bob, _) = rig.member("bob", "a").await;
    assert_eq!(call(&mut bob, "ping", "").await.unwrap(), "here");
    request.reply(200, "a sword").await;
    assert_eq!(answer(&mut ann, 7).await.unwrap(), "200 a sword");
}

#[tokio::test]
async fn errors_redirects_and_large_answers_reach_the_callback() {
    let (rig, studio) = start(|_| {}).await;
    let (mut ann, _) = rig.member("ann", "a").await;
    let large = "x".repeat(65_537);
    for (status, body, told) in
        [(500, "oh", "500 oh"), (307, "", "307 "), (200, &large, "its answer is over 65536 bytes")]
    {
        ask(&mut ann, 1, "ask", "p").await;
        studio.request().await.reply(status, body).await;
        assert_eq!(answer(&mut ann, 1).await.unwrap_err(), told);
    }
}

#[tokio::test]
async fn a_silent_backend_times_out() {
    let (mut rig, _studio) = start(|backend| backend.timeout_ms = 50).await;
    let (mut ann, _) = rig.member("ann", "a").await;
    assert_eq!(call(&mut ann, "ask", "p").await.unwrap_err(), "no answer within 50 ms");
    assert_eq!(rig.api.metric("script_backend_calls_total", &["failed"]).await, 1);
    assert_eq!(rig.api.metric("script_backend_calls_open", &[]).await, 0);
}

#[tokio::test]
async fn a_path_cannot_leave_the_base_url() {
    let (rig, _studio) = start(|_| {}).await;
    let (mut ann, _) = rig.member("ann", "a").await;
    for path in
        ["", "../up", "a/../../up", "%2e%2e/up", "..;/up", "a\\b", "//localhost/", "a?b", "a#b", "a\r\nb"]
    {
        assert!(call(&mut ann, "ask", path).await.unwrap_err().contains("a path is"), "{path}");
    }
}

#[tokio::test]
async fn open_calls_are_capped_for_the_room_and_the_tenant() {
    let (rig, studio) = start(|backend| backend.max_calls = 32).await;
    let ((mut ann, _), (mut bob, _)) = (rig.member("ann", "a").await, rig.member("bob", "b").await);
    // A hook that fails makes no call, and uses up none.
    call(&mut ann, "regret", "").await.unwrap_err();
    let mut open = Vec::new();
    for id in 100..132 {
        ask(&mut ann, id, "ask", "p").await;
        open.push(studio.request().await);
    }
    assert!(call(&mut ann, "ask", "p").await.unwrap_err().contains("the room has 32"));
    assert!(call(&mut bob, "ask", "p").await.unwrap_err().contains("max_calls"));

    open.remove(0).reply(200, "").await;
    answer(&mut ann, 100).await.unwrap();
    ask(&mut ann, 1, "ask", "again").await;
    assert_eq!(studio.request().await.json["data"]["path"], "again");
}

#[tokio::test]
async fn without_a_backend_the_callback_is_told_so() {
    let rig = running(GAME).await;
    let (mut ann, _) = rig.member("ann", "a").await;
    assert_eq!(call(&mut ann, "ask", "p").await.unwrap_err(), "no backend is configured");
}
