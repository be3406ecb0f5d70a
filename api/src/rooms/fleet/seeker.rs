//! From a player's wish to the node that can grant it.

use std::sync::Arc;

use muster_shared::{Outcome, http::RoomTicket};
use tokio::time::{sleep, timeout};

use super::{
    home::{self, Placed},
    live, lookup, matchmaker,
    names::Name,
    sites::{SpareRooms, gives_seats, own_region, rank},
};
use crate::{
    app::App,
    fleet::{Fleet, FleetError, NodeId},
    http::Refusal,
    rooms::{
        Applicant, Wish, no_room, no_server,
        placement::{NEWS, PLACED_WITHIN},
    },
};

/// How many nodes are offered one new room.
const OFFERS: usize = 3;

pub(in crate::rooms) async fn seat(
    app: &Arc<App>,
    fleet: &Fleet,
    applicant: &Applicant,
    wish: &Wish,
) -> Result<RoomTicket, Refusal> {
    fleet.check()?;
    let (seeker, tenant) = (Seeker { app, fleet, applicant }, applicant.tenant.id);
    let seated = async {
        match wish {
            Wish::Room(room) => {
                let home = lookup::home(app, fleet, tenant, *room).await?;
                seeker.follow(home.ok_or_else(no_room)?, wish).await
            }
            Wish::Create { dedicated, .. } => seeker.by_name(wish, *dedicated).await,
            Wish::Match { terms, dedicated } => matchmaker::ask(&seeker, terms, *dedicated).await,
        }
    };
    timeout(PLACED_WITHIN, seated).await.unwrap_or_else(|_| Err(FleetError::TimedOut.into()))
}

pub(super) struct Seeker<'a> {
    pub(super) app: &'a Arc<App>,
    pub(super) fleet: &'a Fleet,
    pub(super) applicant: &'a Applicant,
}

impl Seeker<'_> {
    /// Asks `node`, and whichever it refers to. The caller bounds the time.
    pub(super) async fn follow(&self, mut node: NodeId, wish: &Wish) -> Result<RoomTicket, Refusal> {
        loop {
            match home::ask(self.app, self.fleet, node, self.applicant, wish.clone()).await? {
                Placed::Seated(ticket) => return Ok(*ticket),
                Placed::Elsewhere(holder) => node = holder,
            }
            sleep(NEWS).await;
        }
    }

    async fn by_name(&self, wish: &Wish, dedicated: bool) -> Result<RoomTicket, Refusal> {
        let (atlas, name) = (&self.app.rooms.spread.atlas, Name::wished(self.applicant.tenant.id, wish));
        if let Some(home) = name.and_then(|name| atlas.named(name.tenant, dedicated, &name.text, None)) {
            match self.follow(home, wish).await {
                // The room may have gone, from a node that opens no more.
                Err(refusal) if is_the_nodes_fault(&refusal) => {}
                seated => return seated,
            }
        }
        self.open(wish, dedicated, &own_region(self.fleet)).await
    }

    /// Offers a new room to the best nodes, one after another.
    pub(super) async fn open(
        &self,
        wish: &Wish,
        dedicated: bool,
        region: &str,
    ) -> Result<RoomTicket, Refusal> {
        if !dedicated {
            let nodes = live(self.fleet);
            let able = rank(nodes.iter().filter(|node| gives_seats(node, false)), region);
            // The list may be a heartbeat behind this node's own gateway, and otherwise the refusal says why.
            let able = able.iter().map(|node| node.id).chain(able.is_empty().then(|| self.fleet.me()));
            return self.offer(able.collect(), wish).await;
        }
        let mode = match wish {
            Wish::Create { room, .. } => Some(room.label.mode.clone()),
            Wish::Match { terms, .. } => terms.mode.clone(),
            Wish::Room(_) => None,
        };
        let (spares, question) =
            (&self.app.rooms.spread.spares, SpareRooms { tenant: self.applicant.tenant.id, mode });
        match self.offer(self.ranked(&spares.remembered(&question), region), wish).await {
            Err(refusal) if is_the_nodes_fault(&refusal) => {}
            seated => return seated,
        }
        let able = self.ranked(&spares.ask_all(self.app, self.fleet, &question).await, region);
        // The last spare room may just have been given this very name, and any node can tell where.
        let last_resort =
            Name::wished(question.tenant, wish).filter(|_| able.is_empty()).map(|_| self.fleet.me());
        self.offer(able.into_iter().chain(last_resort).collect(), wish).await
    }

    fn ranked(&self, with_servers: &[NodeId], region: &str) -> Vec<NodeId> {
        let nodes = live(self.fleet);
        let able = nodes.iter().filter(|node| gives_seats(node, true) && with_servers.contains(&node.id));
        rank(able, region).iter().map(|node| node.id).collect()
    }

    async fn offer(&self, nodes: Vec<NodeId>, wish: &Wish) -> Result<RoomTicket, Refusal> {
        let mut last = no_server();
        for node in nodes.into_iter().take(OFFERS) {
            match self.follow(node, wish).await {
                Err(refusal) if is_the_nodes_fault(&refusal) => last = refusal,
                seated => return seated,
            }
        }
        Err(last)
    }
}

/// Whether another node might do better.
pub(super) fn is_the_nodes_fault(refusal: &Refusal) -> bool {
    matches!(refusal.code(), Outcome::Unavailable | Outcome::Overloaded)
}
