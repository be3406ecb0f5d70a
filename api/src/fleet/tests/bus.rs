//! Calls: answered, in order where asked, bounded, and served at most once.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use futures_util::{FutureExt, future::try_join_all};
use muster_load::service::Store;
use muster_shared::Epoch;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::rig::{DEADLINE, Member, until};
use crate::{
    app::App,
    fleet::{Call, FleetError, NodeId, calls::CALLS},
};

/// The notes that each process has taken.
static NOTES: Mutex<BTreeMap<Epoch, Vec<u32>>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::fleet) struct Echo(pub(super) String);

impl Call for Echo {
    const NAME: &str = "test_echo";
    type Reply = (String, NodeId);

    async fn serve(self, _: Arc<App>, from: NodeId) -> Self::Reply {
        (self.0, from)
    }
}

#[derive(Serialize, Deserialize)]
pub(in crate::fleet) struct Note(u32);

impl Call for Note {
    const NAME: &str = "test_note";
    const IN_ORDER: bool = true;
    type Reply = ();

    async fn serve(self, app: Arc<App>, _: NodeId) {
        tokio::task::yield_now().await;
        NOTES.lock().entry(app.fleet.as_ref().unwrap().epoch()).or_default().push(self.0);
    }
}

/// A long poll, which the next reload ends.
#[derive(Serialize, Deserialize)]
pub(in crate::fleet) struct Hold;

impl Call for Hold {
    const NAME: &str = "test_hold";
    type Reply = ();

    async fn serve(self, app: Arc<App>, _: NodeId) {
        let mut reloads = app.reloads();
        if reloads.changed().await.is_err() {
            std::future::pending::<()>().await;
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Novelty(String);

impl Call for Novelty {
    const NAME: &str = "test_novelty";
    type Reply = ();

    async fn serve(self, _: Arc<App>, _: NodeId) {}
}

fn notes(member: &Member) -> Vec<u32> {
    NOTES.lock().get(&member.epoch()).cloned().unwrap_or_default()
}

pub(super) async fn echo(from: &Member, to: &Member) {
    let reply = from.call(&from.app, to.me(), Echo("a\nb".into()), DEADLINE).await;
    assert_eq!(reply, Ok(("a\nb".into(), from.me())));
}

/// What every layout must do.
pub(super) async fn behave([a, b]: &[Member; 2]) {
    let all = b.gather(&b.app, Echo("all".into()), DEADLINE).await;
    assert_eq!(all.len(), 2);
    assert!(all.into_iter().all(|(_, reply)| reply == Ok(("all".into(), b.me()))));
    assert_eq!(a.call(&a.app, b.me(), Novelty("new".into()), DEADLINE).await, Err(FleetError::Unsupported));
    assert_eq!(a.call(&a.app, NodeId::of("nobody"), Hold, DEADLINE).await, Err(FleetError::NodeGone));

    let before = notes(b).len();
    (0..500).for_each(|number| a.tell_others(&Note(number)));
    a.call(&a.app, b.me(), Note(500), DEADLINE).await.unwrap();
    assert_eq!(notes(b)[before..], Vec::from_iter(0..=500));
    assert!(notes(a).is_empty());
}

#[test]
fn no_two_calls_share_a_name() {
    let names: std::collections::BTreeSet<_> = CALLS.iter().map(|handler| handler.name).collect();
    assert_eq!(names.len(), CALLS.len());
}

#[tokio::test(flavor = "multi_thread")]
async fn long_calls_hold_up_no_other_and_end_with_their_node() {
    let Some(store) = Store::single() else { return };
    let [a, b] = Member::pair(&store, |_| ()).await;
    let to = b.me();
    assert_eq!(a.call(&a.app, to, Hold, Duration::from_millis(1)).await, Err(FleetError::TimedOut));
    assert_eq!(a.count("calls_total", "timed_out"), 1);

    let has_ended = AtomicBool::new(false);
    let polls = try_join_all((0..2000).map(|_| a.call(&a.app, to, Hold, DEADLINE)));
    let polls = polls.inspect(|_| has_ended.store(true, Relaxed));
    let release = async {
        until(|| a.bus.waiting() >= 2000).await;
        echo(&a, &b).await;
        // The echo may have overtaken a poll, which then misses the first reload.
        until(|| b.api.reload(&b.setup).is_ok() && has_ended.load(Relaxed)).await;
    };
    assert_eq!(tokio::join!(polls, release).0.unwrap().len(), 2000);

    let c = Member::start(&store, "c", |_| ()).await;
    let to = c.me();
    until(|| a.knows(to) && c.knows(a.me())).await;
    let stop = async {
        echo(&a, &c).await;
        c.api.shutdown().await;
    };
    assert_eq!(tokio::join!(biased; a.call(&a.app, to, Hold, DEADLINE), stop).0, Err(FleetError::NodeGone));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_killed_node_fails_calls_while_it_is_still_listed() {
    let Some(store) = Store::single() else { return };
    let [a, b] = Member::pair(&store, |setup| super::rig::table(setup).node_timeout_ms = 60_000).await;
    let (to, epoch, channel) = (b.me(), b.epoch(), b.channel(b.process));
    drop(b);
    let (mut raw, mut listeners) = (store.connection().unwrap(), redis::cmd("PUBSUB"));
    listeners.arg("SHARDNUMSUB").arg(channel);
    until(|| listeners.query::<(String, u32)>(&mut raw).unwrap().1 == 0).await;
    assert_eq!(a.call(&a.app, to, Hold, DEADLINE).await, Err(FleetError::NodeGone));
    assert!(a.knows(to) && !a.is_gone(to, epoch));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_recorded_message_never_works_again_and_a_lost_one_is_noticed() {
    let Some(store) = Store::single() else { return };
    let pair = Member::pair(&store, |_| ()).await;
    let ([a, b], mut tap, mut raw) = (&pair, store.connection().unwrap(), store.connection().unwrap());
    let channel = b.channel(b.process);
    redis::cmd("SSUBSCRIBE").arg(&channel).exec(&mut tap).unwrap();
    a.call(&a.app, b.me(), Note(7), DEADLINE).await.unwrap();
    let recorded = loop {
        let (_, _, sealed): (String, String, Vec<u8>) =
            redis::from_redis_value(tap.recv_response().unwrap()).unwrap();
        if b.access
            .load()
            .sealer
            .open(&channel, &mut sealed.clone())
            .is_ok_and(|(_, plain)| plain.ends_with(b"\n7"))
        {
            break sealed;
        }
    };
    drop(tap);

    let from = serde_json::to_string(&a.process).unwrap();
    let old = format!(
        r#"{{"from":{from},"number":9999,"sent_at_ms":1000,"kind":{{"type":"call","name":"test_note"}}}}"#
    );
    let old = a.access.load().sealer.seal(&channel, format!("{old}\n8").as_bytes()).1;
    for (to, message, reason) in [
        (b, &recorded[..], "replayed"),
        (a, &recorded, "forged"),
        (b, &recorded[..recorded.len() - 1], "forged"),
        (b, b"junk", "malformed"),
        (b, &old, "expired"),
    ] {
        redis::cmd("SPUBLISH").arg(to.channel(to.process)).arg(message).exec(&mut raw).unwrap();
        until(|| to.count("skipped_messages_total", reason) == 1).await;
    }
    a.call(&a.app, b.me(), Note(9), DEADLINE).await.unwrap();
    assert_eq!((notes(a), notes(b)), (vec![], vec![7, 9]));

    let (before, of_store) = (b.resyncs(), *b.store_generation().borrow());
    a.tell_others(&Novelty("x".repeat(8 << 20)));
    assert_eq!(a.count("skipped_messages_total", "overflow"), 1);
    echo(a, b).await;
    until(|| b.resyncs() > before).await;
    assert_eq!(*b.store_generation().borrow(), of_store);
}
