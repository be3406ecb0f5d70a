//! The round-trip time and the loss of the path to a peer.

use std::{fmt, time::Duration};

use muster_sdk::{Managed, PeerId, PeerStats};
use serde_json::Value;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};

use crate::output::{Output, milliseconds};

#[derive(clap::Args)]
#[group(id = "quality")]
pub(super) struct Args {
    /// Print each peer's path, round-trip time and loss this often
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=86_400))]
    stats: Option<u64>,
}

impl Args {
    pub(super) fn ticker(&self) -> Ticker {
        Ticker(self.stats.map(Duration::from_secs).map(|period| {
            let mut interval = interval_at(Instant::now() + period, period);
            interval.set_missed_tick_behavior(MissedTickBehavior::Delay);
            interval
        }))
    }
}

/// Says when `stats` events are due, which is never unless they were asked for.
pub(super) struct Ticker(Option<Interval>);

impl Ticker {
    /// Cancel-safe.
    pub(super) async fn tick(&mut self) {
        match &mut self.0 {
            Some(interval) => drop(interval.tick().await),
            None => std::future::pending().await,
        }
    }
}

/// Empty for a peer that has just gone. It displays as a continuation of the path's name.
#[derive(Clone, Copy)]
pub(super) struct Quality(Option<PeerStats>);

impl Quality {
    pub(super) fn of(link: &Managed, peer: PeerId) -> Self {
        Self(link.stats(peer))
    }

    pub(super) fn added_to(self, mut event: Value) -> Value {
        if let Some(stats) = self.0 {
            event["rtt_ms"] = milliseconds(stats.round_trip).into();
            event["loss"] = stats.loss.into();
        }
        event
    }

    /// Prints a `stats` event, with the keys of `event` too.
    pub(super) fn report(self, mut event: Value, peer: &str, output: Output) {
        let Some(PeerStats { path, usable_bytes, .. }) = self.0 else { return };
        event["event"] = "stats".into();
        event["path"] = path.as_str().into();
        event["usable_bytes"] = usable_bytes.into();
        output.event(self.added_to(event), format!("{peer}: {path}{self}."));
    }
}

impl fmt::Display for Quality {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(stats) = self.0 else { return Ok(()) };
        write!(f, ", round trip {:.1} ms, loss {:.1}%", milliseconds(stats.round_trip), stats.loss * 100.0)
    }
}
