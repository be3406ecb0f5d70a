//! Rooms across a fleet. A room's home alone counts its seats; all else here only decides which home to ask.

mod atlas;
mod home;
mod lookup;
mod matchmaker;
mod names;
mod news;
mod seeker;
mod sites;

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

use self::{atlas::Atlas, names::Claims, news::Teller, sites::Spares};
pub(super) use self::{atlas::Sighting, lookup::close, seeker::seat, sites::nearest_gateway};
pub(crate) use self::{
    home::SeatHere,
    lookup::{CloseRoom, HasRoom},
    matchmaker::MatchRoom,
    names::{YieldName, name_asked},
    news::{RetellRooms, RoomNews},
    sites::{SpareRooms, server_home},
};
use super::placement::NEWS;
use crate::{
    app::App,
    fleet::{Fleet, Node},
    http::Refusal,
};

/// For a call that another node answers from its memory.
const TOLD_WITHIN: Duration = Duration::from_secs(2);

/// It stays empty without a fleet.
#[derive(Default)]
pub(super) struct Spread {
    pub(super) atlas: Atlas,
    teller: Teller,
    claims: Claims,
    spares: Spares,
}

/// Runs until it is dropped.
pub(crate) async fn run(app: Arc<App>) {
    if let Some(fleet) = &app.fleet {
        tokio::join!(news::run(&app, fleet), names::keep(&app, fleet), names::answer_gateway(&app, fleet));
    }
}

/// Gives a node that has just started the time to hear of the others' rooms.
pub(super) async fn await_view(app: &App, fleet: &Fleet) -> Result<(), Refusal> {
    let deadline = Instant::now() + TOLD_WITHIN;
    loop {
        fleet.check()?;
        if app.rooms.spread.atlas.has_heard_all(&live(fleet)) || deadline <= Instant::now() {
            return Ok(());
        }
        sleep(NEWS).await;
    }
}

/// The names of the other nodes whose rooms this one may lack, or have as they no longer are.
pub(crate) async fn unheard(app: &App) -> Vec<String> {
    let Some(fleet) = &app.fleet else { return Vec::new() };
    let is_cut_off = await_view(app, fleet).await.is_err();
    let is_unheard =
        |node: &&Node| node.id != fleet.me() && (is_cut_off || !app.rooms.spread.atlas.is_whole(node.id));
    let mut names: Vec<_> = live(fleet).iter().filter(is_unheard).map(|node| node.name.clone()).collect();
    names.sort();
    names
}

fn live(fleet: &Fleet) -> Arc<[Node]> {
    fleet.nodes().borrow().clone()
}
