//! Positions on an open-loop schedule, and the count of those that arrive.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use futures_util::{SinkExt, StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};

use super::participant::{Listener, Plan, Speaker};
use crate::{
    harness::{Alarm, Meter},
    report::Latency,
};

/// Fewer than a listener's backlog, so that no connection waits for a repeated SYN.
const JOINING_AT_ONCE: usize = 32;
const STALL: Duration = Duration::from_secs(30);
/// A position is lost once nothing has arrived for this long.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Workload {
    /// One member of a random room sends, so every delivery is a write of its own.
    Single,
    /// All the members of a random room send at once, so a server can batch.
    Tick,
}

impl Workload {
    pub(super) const ALL: [Self; 2] = [Self::Single, Self::Tick];

    pub(super) fn key(self) -> &'static str {
        match self {
            Self::Single => "single",
            Self::Tick => "tick",
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Turn {
    pub(super) workload: Workload,
    pub(super) rate: u32,
    pub(super) duration: Duration,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Count {
    pub(super) expected: u64,
    pub(super) delivered: u64,
    pub(super) latency: Latency,
    pub(super) generator_cpu: Duration,
    pub(super) elapsed: Duration,
}

impl Count {
    pub(super) fn absorb(&mut self, other: &Self) -> Result<()> {
        self.expected += other.expected;
        self.delivered += other.delivered;
        self.generator_cpu += other.generator_cpu;
        self.elapsed += other.elapsed;
        self.latency.add(&other.latency)
    }
}

#[derive(Default)]
struct Ledger {
    /// What was due before this belongs to an earlier turn, which has counted it as lost.
    since: Duration,
    count: Count,
    broken: Option<anyhow::Error>,
}

pub(super) struct Traffic {
    /// Room by room.
    speakers: Vec<Speaker>,
    room_size: usize,
    origin: Instant,
    ledger: Arc<Mutex<Ledger>>,
    /// Seeded, so that both servers get the same senders in the same order.
    rng: StdRng,
    alarm: Alarm,
}

impl Traffic {
    pub(super) async fn open(plan: &Plan) -> Result<Self> {
        let (origin, ledger) = (Instant::now(), Arc::<Mutex<Ledger>>::default());
        let join = async |number| {
            let joined = timeout(STALL, plan.join(number)).await.unwrap_or_else(|late| Err(late.into()));
            let (speaker, listener) = joined.with_context(|| format!("participant {number} cannot join"))?;
            tokio::spawn(listen(listener, origin, ledger.clone()));
            anyhow::Ok(speaker)
        };
        let speakers =
            stream::iter(0..plan.participants).map(join).buffered(JOINING_AT_ONCE).try_collect().await?;
        let (room_size, rng) = (plan.room_size as usize, StdRng::seed_from_u64(0));
        Ok(Self { speakers, room_size, origin, ledger, rng, alarm: Alarm::new()? })
    }

    pub(super) async fn play(&mut self, turn: Turn) -> Result<Count> {
        let (meter, start) = (Meter::start(std::process::id())?, Instant::now());
        self.ledger.lock().count = Count::default();
        self.ledger.lock().since = start - self.origin;
        let sent = timeout(turn.duration + STALL, self.send(turn, start)).await;
        let expected = sent.context("the server has stopped reading")?? * (self.room_size as u64 - 1);
        self.drain(expected).await;
        let generator_cpu = meter.read()?.cpu;
        let mut ledger = self.ledger.lock();
        if let Some(error) = ledger.broken.take() {
            bail!("a participant was cut off: {error:#}; lower --rate");
        }
        Ok(Count { expected, generator_cpu, elapsed: start.elapsed(), ..std::mem::take(&mut ledger.count) })
    }

    async fn send(&mut self, turn: Turn, start: Instant) -> Result<u64> {
        let together = if turn.workload == Workload::Tick { self.room_size } else { 1 };
        let total = (turn.duration.as_secs_f64() * f64::from(turn.rate)).ceil() as u64;
        let mut sent = 0;
        while sent < total {
            let due = start + Duration::from_secs_f64(sent as f64 / f64::from(turn.rate));
            self.alarm.sleep_until(due).await?;
            let first = self.rng.random_range(0..self.speakers.len() / together) * together;
            for speaker in &mut self.speakers[first..first + together] {
                let position = speaker.position(due - self.origin);
                speaker.sink.send(position).await.context("a participant cannot send; lower --rate")?;
            }
            sent += together as u64;
        }
        Ok(sent)
    }

    async fn drain(&self, expected: u64) {
        let (mut seen, mut progressed) = (0, Instant::now());
        while seen < expected && progressed.elapsed() < PATIENCE {
            sleep(Duration::from_millis(1)).await;
            let delivered = self.ledger.lock().count.delivered;
            if delivered > seen {
                (seen, progressed) = (delivered, Instant::now());
            }
        }
    }
}

async fn listen(mut listener: Listener, origin: Instant, ledger: Arc<Mutex<Ledger>>) {
    loop {
        let heard = listener.next_position().await;
        let mut ledger = ledger.lock();
        match heard {
            Ok(due) if due < ledger.since => {}
            Ok(due) => {
                ledger.count.delivered += 1;
                ledger.count.latency.record(origin.elapsed().saturating_sub(due));
            }
            Err(error) => return ledger.broken = Some(error),
        }
    }
}
