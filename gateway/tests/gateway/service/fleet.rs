//! A gateway that is one of several: names that need a claim, and its own drain.

use std::pin::pin;

use futures_util::FutureExt;
use muster_shared::{
    Outcome,
    gateway::{Command, Event, RequestId},
    room::{FromClient, FromGateway},
};

use crate::fixture::{FakeApi, Player, Rig, TENANT, soon};

async fn asking_for(rig: &Rig, name: &str) -> Player {
    let mut player = rig.connect().await;
    player.authenticate("").await;
    player.send(FromClient::RoomCreate(name.into())).await;
    player
}

async fn answer(player: &mut Player) -> Result<(), Outcome> {
    let pick = |envelope| match envelope {
        FromGateway::RoomJoined { .. } => Some(Ok(())),
        FromGateway::RoomRefused { outcome, .. } => Some(Err(outcome)),
        _ => None,
    };
    player.until(pick).await
}

async fn question(api: &mut FakeApi) -> (RequestId, String) {
    api.event(
        |event| if let Event::ClaimName { request, name, .. } = event { Some((request, name)) } else { None },
    )
    .await
}

#[tokio::test]
async fn a_shared_name_is_opened_only_with_the_apis_leave() {
    let mut rig = Rig::start().await;
    let _ada = rig.member("ada", "old").await;
    rig.api.send(Command::ShareNames(true));
    rig.api.settle().await;
    for name in ["", "old"] {
        assert_eq!(answer(&mut asking_for(&rig, name).await).await, Ok(()));
    }
    for verdict in [Err(Outcome::Conflict), Ok(())] {
        let mut player = asking_for(&rig, "new").await;
        let (request, name) = question(&mut rig.api).await;
        rig.api.send(Command::NameClaimed(request, verdict.map_err(|outcome| (outcome, "elsewhere".into()))));
        assert_eq!((name.as_str(), answer(&mut player).await), ("new", verdict));
    }
    let mut player = asking_for(&rig, "unjudged").await;
    question(&mut rig.api).await;
    drop(rig.api);
    assert_eq!(answer(&mut player).await, Err(Outcome::Unavailable));
}

#[tokio::test]
async fn a_drain_outlasts_the_apis_word_and_ends_with_the_last_room() {
    let mut rig = Rig::with(|setup| setup.config.drain_seconds = 3600).await;
    let (mut ada, room) = rig.member("ada", "arena").await;
    let mut drain = pin!(rig.gateway.drain());
    assert!(drain.as_mut().now_or_never().is_none());
    let is_leaving = |event| (event == Event::Leaving).then_some(());
    rig.api.event(is_leaving).await;
    rig.api = FakeApi::connect(&rig.setup.control_socket).await;
    rig.api.event(is_leaving).await;
    rig.api.send(Command::Serve { tenants: vec![TENANT.into()], mediators: Vec::new(), draining: false });
    for name in ["arena", "new"] {
        assert_eq!(answer(&mut asking_for(&rig, name).await).await, Err(Outcome::Unavailable));
    }
    assert!(drain.as_mut().now_or_never().is_none());
    ada.send(FromClient::RoomLeave(room)).await;
    soon(drain).await;
}
