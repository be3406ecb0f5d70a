//! A single server, a cluster and a Sentinel behave alike, and each way of losing data is noticed.

use muster_load::service::Store;
use redis::{Connection, cmd};

use super::{
    bus,
    records::{self, LIFE, Seat, holder},
    rig::{Member, notice, until},
};

fn run<T: redis::FromRedisValue>(server: &mut Connection, command: &str) -> T {
    let words: Vec<_> = command.split(' ').collect();
    cmd(words[0]).arg(&words[1..]).query(server).unwrap()
}

async fn behave(pair: &[Member; 2]) {
    records::behave(pair).await;
    bus::behave(pair).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_single_server_serves_and_its_losses_are_noticed() {
    let Some(store) = Store::single() else { return };
    let pair = Member::pair(&store, |setup| super::rig::table(setup).store += "/3").await;
    behave(&pair).await;
    assert!(pair.iter().all(|member| member.resyncs() == 1));

    let mut raw = store.connection().unwrap();
    run::<()>(&mut raw, "SELECT 3");
    notice(&pair, || run(&mut raw, "FLUSHALL")).await;
    notice(&pair, || run(&mut raw, "SET muster:nodes junk")).await;
    notice(&pair, || run(&mut raw, "CLIENT KILL TYPE pubsub")).await;
    notice(&pair, || store.start_empty().unwrap()).await;
    behave(&pair).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cluster_serves_while_a_slot_moves_and_any_primarys_loss_is_noticed() {
    let Some(store) = Store::cluster() else { return };
    let (pair, mut servers) = (Member::pair(&store, |_| ()).await, store.connections().unwrap());
    behave(&pair).await;
    for server in &mut servers {
        notice(&pair, || run(server, "FLUSHALL")).await;
    }

    // A slot that holds a canary or a channel would take the connection with it.
    let slot_of = |server: &mut _, key: &str| run::<u16>(server, &format!("CLUSTER KEYSLOT {key}"));
    let mut busy: Vec<_> = pair.iter().map(|member| member.channel(member.process)).collect();
    busy.extend(servers.iter_mut().flat_map(|server| run::<Vec<String>>(server, "KEYS *")));
    let busy: Vec<_> = busy.iter().map(|key| slot_of(&mut servers[0], key)).collect();
    let [old, new, ..] = &mut servers[..] else { panic!("too few primaries") };
    let (key, slot) = (0..)
        .map(|number| number.to_string())
        .find_map(|key| {
            let place = format!("muster:seat:{key}");
            let (slot, is_here) = (slot_of(old, &place), cmd("GET").arg(&place).exec(old).is_ok());
            (is_here && !busy.contains(&slot)).then_some((key, slot))
        })
        .unwrap();
    let (old_id, new_id): (String, String) = (run(old, "CLUSTER MYID"), run(new, "CLUSTER MYID"));
    run::<()>(new, &format!("CLUSTER SETSLOT {slot} IMPORTING {old_id}"));
    run::<()>(old, &format!("CLUSTER SETSLOT {slot} MIGRATING {new_id}"));
    pair[0].swap(&key, None, Some(&Seat { holder: 1 }), LIFE).await.unwrap().unwrap();
    assert_eq!(holder(&pair[1], &key).await, Some(1));
    for server in [new, old] {
        run::<()>(server, &format!("CLUSTER SETSLOT {slot} NODE {new_id}"));
    }
    assert_eq!(holder(&pair[1], &key).await, Some(1));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sentinels_failover_is_followed_and_noticed() {
    let Some(store) = Store::sentinel() else { return };
    let pair = Member::pair(&store, |_| ()).await;
    behave(&pair).await;
    notice(&pair, || store.fail_over().unwrap()).await;
    notice(&pair, || run(&mut store.connection().unwrap(), "FLUSHALL")).await;
    behave(&pair).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_replaced_primary_that_still_takes_writes_is_left() {
    let Some(store) = Store::sentinel() else { return };
    let (pair, mut primary) = (Member::pair(&store, |_| ()).await, store.connection().unwrap());
    // So the sentinel cannot demote it, and what it takes from now on is lost.
    run::<()>(&mut primary, "ACL SETUSER default -slaveof -replicaof");
    let url = store.url().replace("+sentinel", "");
    let (sentinel, master) = url.rsplit_once('/').unwrap();
    let mut sentinel = redis::Client::open(sentinel).unwrap().get_connection().unwrap();
    let before = pair.each_ref().map(Member::resyncs);
    until(|| cmd("SENTINEL").arg("FAILOVER").arg(master).exec(&mut sentinel).is_ok()).await;
    until(|| pair.iter().zip(before).all(|(member, before)| member.resyncs() > before)).await;
    until(|| run::<Vec<String>>(&mut primary, "PUBSUB SHARDCHANNELS").is_empty()).await;
    bus::echo(&pair[0], &pair[1]).await;
}
