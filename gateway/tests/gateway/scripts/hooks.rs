//! What hooks are given, and what they can do.

use muster_shared::room::{FromClient, FromGateway};

use super::{answer, ask, call, install, refusal, running, told};
use crate::fixture::Rig;

#[tokio::test]
async fn only_true_admits() {
    let source = r#"
      local function judge(word)
        if word == "no" then return false, "not you" end
        if word == "throw" then error("oops") end
        if word == "truthy" then return "denied" end
        while word == "loop" do end
        if word ~= "nothing" then return true end
      end
      return { create = function(room) return judge(room.name) end,
               join = function(_, member) return judge(member.user_id) end }"#;
    let rig = Rig::with(|setup| install(setup, source).hook_ms = 200).await;
    let _ann = rig.member("ann", "open").await;
    assert_eq!(refusal(&rig, "no", "open").await.1, "not you");
    assert_eq!(refusal(&rig, "bob", "no").await.1, "not you");
    for word in ["throw", "truthy", "nothing", "loop"] {
        refusal(&rig, "bob", word).await;
        refusal(&rig, word, "open").await;
    }
}

#[tokio::test]
async fn a_member_keeps_their_table_from_join_to_leave() {
    let rig = running(
        r#"return {
          join = function(room, member) member.place = #room.members + 1 return true end,
          ready = function(room, member)
            assert(room:member(member.id) == member and room.members[member.place] == member)
            room:broadcast(1024, member.user_id .. " is " .. member.place, { except = member })
          end,
          leave = function(room, member)
            room:send(room.members[1], 1025, member.place .. " left " .. #room.members)
          end,
        }"#,
    )
    .await;
    let ((mut ann, room), (mut bob, _)) = (rig.member("ann", "a").await, rig.member("bob", "a").await);
    assert_eq!(told(&mut ann).await, (1024, "bob is 2".into()));
    bob.send(FromClient::RoomLeave(room)).await;
    assert_eq!(told(&mut ann).await, (1025, "2 left 1".into()));
}

#[tokio::test]
async fn a_message_passes_only_if_the_script_says_so() {
    let rig =
        running("return { message = function(_, _, m) return m.kind == 1 and m.body == 'fair' end }").await;
    let ((mut ann, _), (mut bob, _)) = (rig.member("ann", "a").await, rig.member("bob", "a").await);
    ann.send(FromClient::Position("foul".into())).await;
    ann.send(FromClient::Position("fair".into())).await;
    let pick =
        |envelope| if let FromGateway::PeerPosition { body, .. } = envelope { Some(body) } else { None };
    assert_eq!(bob.until(pick).await, "fair");
}

#[tokio::test]
async fn a_call_can_be_answered_from_a_later_hook() {
    let rig = running(
        r#"return { rpc = function(room, _, call)
          if call.method == "wait" then room.state.waiting = call return end
          if call.method == "wake" then room.state.waiting:answer(call.payload) end
          call:answer()
        end }"#,
    )
    .await;
    let ((mut ann, _), (mut bob, _)) = (rig.member("ann", "a").await, rig.member("bob", "a").await);
    ask(&mut ann, 9, "wait", "").await;
    call(&mut ann, "sync", "").await.unwrap();
    call(&mut bob, "wake", "up").await.unwrap();
    assert_eq!(answer(&mut ann, 9).await.unwrap(), "up");
}

/// Runs each expression in a hook, and looks for the expected text in its result or its error.
async fn evaluate(cases: &[(&str, &str)]) {
    let functions: String =
        cases.iter().map(|(code, _)| format!("function(room, me) return {code} end,\n")).collect();
    let source = format!(
        "local cases = {{ {functions} }} return {{ rpc = function(room, me, call)
           call:answer(tostring((select(2, pcall(cases[tonumber(call.method)], room, me))))) end }}"
    );
    let rig = running(&source).await;
    let (mut ann, _) = rig.member("ann", "a").await;
    for (number, (code, expected)) in (1..).zip(cases) {
        let result = call(&mut ann, &format!("{number}"), "").await.unwrap();
        assert!(result.contains(expected), "{code}: {result}");
    }
}

#[tokio::test]
async fn misuse_of_the_room_is_named() {
    evaluate(&[
        ("room:send(me, 6, '')", "a game's kind is 1024 to 65535"),
        ("room:send('ann', 1024)", "expected a member"),
        ("room.broadcast(1024, '')", "with `:`"),
        ("room:broadcast(1024, ('x'):rep(65521))", "over the limit of 65520"),
        ("room:broadcast(1024, '', { besteffort = true })", "`besteffort` is unknown"),
        ("room:set_label({ capacity = 0 })", "capacity"),
        ("room:set_label({ open = 'no' })", "`open` is unknown or of the wrong type"),
        ("room:set_label({ map = 'docks' }) or room.label.map", "docks"),
    ])
    .await;
}

#[tokio::test]
async fn json_is_exact_and_bounded() {
    let round_trip = r#"{"a":[1,2.5,"é",true],"b":[],"c":{},"d":9007199254740993}"#;
    evaluate(&[
        (&format!("json.encode(json.decode('{round_trip}'))"), round_trip),
        ("json.encode({ json.null, json.array() })", "[null,[]]"),
        (r#"type(json.decode('{"allowed":null}').allowed)"#, "nil"),
        ("select(2, json.decode('{'))", "line 1"),
        ("select(2, json.decode(('['):rep(33) .. (']'):rep(33)))", "over 32 deep"),
        ("select(2, json.decode(('['):rep(60000)))", "recursion limit"),
        ("(function(t) t[1] = t return json.encode(t) end)({})", "holds itself"),
        ("(function(t) for _ = 1, 30 do t = { t, t } end return json.encode(t) end)({})", "over 65536 bytes"),
        ("json.encode({ [1 << 40] = 1 })", "without a gap"),
        ("json.encode({ 1, a = 1 })", "without a gap"),
        ("json.encode(0 / 0)", "NaN"),
        (r"json.encode('\xff')", "UTF-8"),
        ("json.encode(print)", "cannot hold a function"),
    ])
    .await;
}
