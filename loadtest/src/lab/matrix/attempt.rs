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
    player::{Match, POLL, Player, Terms, plays_on},
    station::Station,
};

const INTERVAL: Duration = Duration::from_millis(50);
/// Covers the first two rounds of traversal. The third is half a minute away.
const ON_THE_RELAY: Duration = Duration::from_secs(7);
/// By then even a join that cannot work has its outcome.
const WITHOUT_DATA: Duration = Duration::from_secs(20);

pub(super) struct Try {
    pub(super) mode: Mode,
    pub(super) pair: Pair,
    pub(super) exchanged: bool,
    pub(super) direct: bool,
    pub(super) failure: Option<Outcome>,
    /// From the join request until the host's game has the client's first datagram.
    pub(super) first_datagram: Option<Duration>,
    pub(super) round_trip: Duration,
}

pub(super) fn make(lab: &Lab, station: &Station, mode: Mode, pair: Pair) -> Result<Try> {
    let (host, client) = (Site::build(&lab.internet, pair.host)?, Site::build(&lab.internet, pair.client)?);
    let terms = Terms { mode, relay: RelayPolicy::Fallback, interval: INTERVAL };
    let mut game = Match::at(station, host.machine(), client.machine(), terms)?;
    game.join()?;
    let start = Instant::now();
    loop {
        thread::sleep(2 * POLL);
        let [host, client] = [&mut game.host, &mut game.client].map(Player::status);
        let so_far = assess(mode, pair, &host?, &client?);
        let patience = if so_far.exchanged { ON_THE_RELAY } else { WITHOUT_DATA };
        if so_far.direct || so_far.failure.is_some() || start.elapsed() > patience {
            return Ok(so_far);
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
        failure: client.failure.map(|(outcome, _)| outcome).or(ended),
        first_datagram: streams[0].and_then(|stream| stream.first_at?.checked_sub(client.asked_at)),
        round_trip: client.round_trip,
    }
}
