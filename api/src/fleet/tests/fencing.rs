//! One process at a time has a name, and none is called gone while it may still act.

use muster_load::service::Store;
use muster_shared::Epoch;

use super::{
    bus::{Hold, echo},
    records::Seat,
    rig::{DEADLINE, Member, agree, await_log, notice, table, until},
};
use crate::{Setup, fleet::FleetError};

fn hasty(setup: &mut Setup) {
    table(setup).node_timeout_ms = 600;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_twin_is_told_and_takes_over_as_soon_as_the_first_stops() {
    let Some(store) = Store::single() else { return };
    // Far beyond the test's deadline, so only the farewell can explain what follows.
    let patient = |setup: &mut Setup| table(setup).node_timeout_ms = 60_000;
    let mut members =
        [Member::start(&store, "witness", patient).await, Member::start(&store, "twin", patient).await];
    agree(&members).await;
    let twin = Member::start(&store, "Twin", patient).await;
    await_log(&["\"twin\"", "api.fleet.node"]).await;
    assert!(twin.check().is_err());
    echo(&members[0], &members[1]).await;

    let first = std::mem::replace(&mut members[1], twin);
    let (id, epoch) = (first.me(), first.epoch());
    assert!(!members[0].is_gone(id, epoch));
    first.api.shutdown().await;
    until(|| members.iter().all(|member| member.is_gone(id, epoch))).await;
    until(|| members[0].nodes().borrow().iter().any(|node| node.epoch == members[1].epoch())).await;
    echo(&members[0], &members[1]).await;

    let [witness, second] = members;
    second.api.shutdown().await;
    until(|| !witness.knows(id)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_killed_node_is_gone_after_its_timeout_and_may_start_again() {
    let Some(store) = Store::single() else { return };
    let [a, b] = Member::pair(&store, hasty).await;
    let (id, epoch, remains) = (b.me(), b.epoch(), b.app.clone());
    drop(b);
    until(|| a.is_gone(id, epoch)).await;
    assert!(remains.fleet.as_ref().unwrap().check().is_err());

    let unheard_of = Epoch::from_bytes([1; 8]);
    assert!(!a.is_gone(id, unheard_of));
    until(|| a.is_gone(id, unheard_of)).await;
    agree(&[a, Member::start(&store, "b", hasty).await]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_frozen_store_fails_all_who_wait_and_fences_every_node() {
    let Some(store) = Store::single() else { return };
    let pair = Member::pair(&store, hasty).await;
    let [a, b] = &pair;
    store.freeze().unwrap();
    let (read, call) = tokio::join!(a.get::<Seat>("any"), a.call(&a.app, b.me(), Hold, DEADLINE));
    assert_eq!(read.err(), Some(FleetError::StoreDown));
    assert!(matches!(call, Err(FleetError::StoreDown | FleetError::NodeGone)), "{call:?}");
    until(|| pair.iter().all(|member| member.check().is_err() && member.connection().is_err())).await;
    assert!(!a.is_gone(b.me(), b.epoch()));
    notice(&pair, || store.thaw().unwrap()).await;
}
