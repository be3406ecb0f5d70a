//! Many real relay routes, opened as fast as the API allows.

use std::{
    collections::VecDeque,
    net::UdpSocket,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use muster_sdk::http::Api;
use muster_shared::limits::ROUTE_IDLE;

use super::Lobby;
use crate::{
    terminal::say,
    traffic::{Flow, Framing, Traffic},
};

const AT_ONCE: usize = 64;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);
/// Keep-alives wait for a route to open, and no more than this follow it, so that no buffer overflows.
const REFRESHES_AT_ONCE: usize = 32;

pub(crate) struct Routes {
    sockets: Vec<UdpSocket>,
    opened: Opened,
}

/// Each route's flows from its host and from its player, with when they last sent; the oldest first.
type Opened = VecDeque<(Instant, [Flow; 2])>;

impl Routes {
    /// How long a route that was just handed over may stay silent.
    pub(crate) const SILENCE: Duration = Duration::from_secs(ROUTE_IDLE.as_secs() / 2);
    /// How long one stays silent while the others are opened.
    const REFRESH: Duration = Duration::from_secs(ROUTE_IDLE.as_secs() * 2 / 5);

    /// Opens `count` routes between `hosts` hosts, or as many as have the seats, and as many players' sockets.
    pub(crate) async fn open(api: &Api, count: u32, hosts: u32) -> Result<Self> {
        Self::open_unless(api, count, hosts, std::future::pending()).await
    }

    /// Gives up, and still removes the listings, if `stop` yields an error first.
    pub(crate) async fn open_unless(
        api: &Api,
        count: u32,
        hosts: u32,
        stop: impl Future<Output = Result<()>>,
    ) -> Result<Self> {
        let lobby = Lobby::new(api, hosts.min(count).max(Lobby::hosts_for(count)));
        let opened = tokio::select! {
            opened = open_all(&lobby, count) => opened,
            Err(error) = stop => Err(error),
        };
        lobby.close().await;
        Ok(Self { opened: opened?, sockets: lobby.into_sockets()? })
    }

    /// The relay sends nothing to an end that is idle, so traffic in one direction lasts a minute at most.
    pub(crate) fn into_traffic(self, both_ways: bool) -> Result<Traffic> {
        let flows =
            self.opened.into_iter().flat_map(|(_, flows)| flows.into_iter().take(1 + usize::from(both_ways)));
        Traffic::new(self.sockets, flows.collect())
    }
}

async fn open_all(lobby: &Lobby, count: u32) -> Result<Opened> {
    lobby.list().await?;
    let (mut opened, mut shown) = (Opened::with_capacity(count as usize), Instant::now());
    let mut routes = stream::iter(0..count).map(|number| open_one(lobby, number)).buffer_unordered(AT_ONCE);
    while let Some(flows) = routes.try_next().await.context("cannot open a route")? {
        let now = Instant::now();
        opened.push_back((now, flows));
        refresh(lobby, &mut opened, now)?;
        if now >= shown + PROGRESS_INTERVAL {
            shown = now;
            say(format_args!("opened {} of {count} routes", opened.len()));
        }
    }
    Ok(opened)
}

async fn open_one(lobby: &Lobby, number: u32) -> Result<[Flow; 2]> {
    let mut pair = lobby.join(number.into()).await?;
    let [host, client] = pair.open_route().await?.context(
        "the pair was introduced without one; give the tenant `relay = \"fallback\"`, or raise `max_routes`",
    )?;
    Ok([(host, 0), (client, 1)].map(|(route, end)| Flow {
        from: pair.sockets[end],
        to: pair.sockets[1 - end],
        destination: pair.mediator,
        framing: Framing::Muster { route, attempt: pair.attempt, counter: 0 },
    }))
}

/// Sends an empty frame each way on the routes that have been silent longest.
fn refresh(lobby: &Lobby, opened: &mut Opened, now: Instant) -> Result<()> {
    for _ in 0..REFRESHES_AT_ONCE {
        let Some((_, mut flows)) = opened.pop_front_if(|(sent, _)| now >= *sent + Routes::REFRESH) else {
            break;
        };
        for flow in &mut flows {
            let mut datagram = [0; Framing::MUSTER_BYTES];
            flow.framing.wrap(&mut datagram);
            lobby.board()?.send(flow.from, &datagram, flow.destination);
        }
        opened.push_back((now, flows));
    }
    Ok(())
}
