//! One try of one pair, on sites that are built for it alone.

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use muster_sdk::{Outcome, Path, RelayPolicy};

use super::Pair;
use crate::lab::{
    Lab,
    network::Site,
    peer::{Mode, Status},
    player::{Match, Terms, plays_on},
    station::Station,
};

const INTERVAL: Duration = Duration::from_millis(50);
/// Between two looks at a try. The first comes after its join.
const LOOK: Duration = Duration::from_millis(500);
/// Covers the first two rounds of traversal. The third is half a minute away.
const ON_THE_RELAY: Duration = Duration::from_secs(7);
/// By then even a join that cannot work has its outcome.
const WITHOUT_DATA: Duration = Duration::from_secs(20);

pub(super) struct Try {
    pub(super) mode: Mode,
    pub(super) pair: Pair,
    pub(super) exchanged: bool,
    pub(super) direct: bool,
    /// Whether either side was ever told of the path `websocket`.
    pub(super) bridged: bool,
    pub(super) failure: Option<Outcome>,
    /// From the join request until the host's game has the client's first datagram.
    pub(super) first_datagram: Option<Duration>,
    pub(super) round_trip: Duration,
}

/// The sites of one try.
pub(super) struct Ground<'a> {
    mode: Mode,
    pair: Pair,
    host: Site<'a>,
    client: Site<'a>,
}

impl<'a> Ground<'a> {
    pub(super) fn build(lab: &'a Lab, mode: Mode, pair: Pair) -> Result<Self> {
        let build = |kind| Site::build(&lab.internet, kind);
        Ok(Self { mode, pair, host: build(pair.host)?, client: build(pair.client)? })
    }

    pub(super) fn set_up(&self, station: &Station) -> Result<Match> {
        let terms = Terms { mode: self.mode, relay: RelayPolicy::Fallback, interval: INTERVAL };
        Match::at(station, self.host.machine(), self.client.machine(), terms)
    }

    pub(super) fn play(&self, mut game: Match) -> Result<Try> {
        game.join()?;
        let start = Instant::now();
        loop {
            thread::sleep(LOOK);
            let so_far = assess(self.mode, self.pair, &game.host.status()?, &game.client.status()?);
            let patience = if so_far.exchanged { ON_THE_RELAY } else { WITHOUT_DATA };
            let is_settled = so_far.direct || (so_far.exchanged && self.pair.needs_bridge());
            if is_settled || so_far.failure.is_some() || start.elapsed() > patience {
                return Ok(so_far);
            }
        }
    }
}

fn assess(mode: Mode, pair: Pair, host: &Status, client: &Status) -> Try {
    let streams = [host, client].map(|status| status.streams.values().next());
    let ended = streams.iter().flatten().find_map(|stream| stream.ended);
    Try {
        mode,
        pair,
        exchanged: ended.is_none() && streams.iter().all(|stream| stream.is_some_and(|s| s.received > 0)),
        direct: streams.iter().all(|stream| stream.is_some_and(|stream| plays_on(stream, Path::Direct))),
        bridged: streams.iter().flatten().any(|stream| stream.paths.contains(&Path::WebSocket)),
        failure: client.failure.map(|(outcome, _)| outcome).or(ended),
        first_datagram: streams[0].and_then(|stream| stream.first_at?.checked_sub(client.asked_at)),
        round_trip: client.round_trip,
    }
}
