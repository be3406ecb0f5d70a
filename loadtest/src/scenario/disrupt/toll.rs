//! What the faults cost the players.

use std::{
    collections::BTreeMap,
    fmt::{self, Display, Formatter},
    io::Write,
    time::Duration,
};

use anyhow::Result;
use muster_sdk::Outcome;
use serde::Serialize;

use super::{Options, arena::Arena, fault::Fault, stream::Stream};

/// One fault. The times after the first count from the service's return, and are absent if that never came.
#[derive(Serialize)]
pub(super) struct Recovery {
    pub(super) away_ms: u64,
    pub(super) play_resumed_ms: Option<u64>,
    pub(super) hosts_listed_ms: Option<u64>,
    pub(super) joins_work_ms: Option<u64>,
    pub(super) failed_joins: usize,
}

#[derive(Serialize)]
pub(super) struct Toll {
    fault: Fault,
    matches: u32,
    pub(super) recovered: bool,
    datagrams_sent: u64,
    datagrams_lost: u64,
    longest_gap_ms: u64,
    longest_delay_ms: u64,
    generator_lag_ms: u64,
    ends_dropped: usize,
    codes_changed: usize,
    joins: usize,
    failed_joins: BTreeMap<&'static str, u64>,
    recoveries: Vec<Recovery>,
}

impl Toll {
    pub(super) fn new(options: &Options, arena: &Arena, recoveries: Vec<Recovery>, recovered: bool) -> Self {
        let streams = || arena.states().map(|end| &end.stream);
        let longest =
            |of: fn(&Stream) -> Duration| streams().map(of).max().unwrap_or_default().as_millis() as u64;
        let datagrams_sent: u64 = streams().map(|stream| stream.sent).sum();
        let mut failed_joins = BTreeMap::new();
        for visit in arena.visits.ended.iter().filter(|visit| visit.outcome != Outcome::Connected) {
            *failed_joins.entry(visit.outcome.as_str()).or_default() += 1;
        }
        Self {
            fault: options.fault,
            matches: options.matches,
            recovered,
            datagrams_sent,
            datagrams_lost: datagrams_sent.saturating_sub(streams().map(|stream| stream.received).sum()),
            longest_gap_ms: longest(|stream| stream.longest_gap),
            longest_delay_ms: longest(|stream| stream.longest_delay),
            generator_lag_ms: arena.lag.as_millis() as u64,
            ends_dropped: arena.states().filter(|end| end.ended.is_some()).count(),
            codes_changed: arena.hosts().filter(|host| host.code_changed).count(),
            joins: arena.visits.ended.len(),
            failed_joins,
            recoveries,
        }
    }

    pub(super) fn print(&self, json: bool) -> Result<()> {
        let mut out = std::io::stdout().lock();
        match json {
            true => writeln!(out, "{}", serde_json::to_string(self)?)?,
            false => write!(out, "{self}")?,
        }
        Ok(out.flush()?)
    }
}

impl Display for Toll {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { matches, datagrams_sent, datagrams_lost, ends_dropped, codes_changed, joins, .. } = self;
        writeln!(f, "matches        {matches}; {ends_dropped} ends dropped, {codes_changed} codes changed")?;
        writeln!(f, "datagrams      {datagrams_sent} sent, {datagrams_lost} lost")?;
        writeln!(f, "longest gap    {} ms", self.longest_gap_ms)?;
        writeln!(f, "longest delay  {} ms", self.longest_delay_ms)?;
        writeln!(f, "generator lag  {} ms", self.generator_lag_ms)?;
        writeln!(f, "joins          {joins}, {} failed", self.failed_joins.values().sum::<u64>())?;
        self.failed_joins
            .iter()
            .try_for_each(|(outcome, count)| writeln!(f, "{:15}{count} {outcome}", ""))?;
        writeln!(f, "\nfault        away  play resumed  hosts listed    joins work  failed joins")?;
        for (number, recovery) in (1..).zip(&self.recoveries) {
            write!(f, "{number:<5}{:>9} ms", recovery.away_ms)?;
            for ms in [recovery.play_resumed_ms, recovery.hosts_listed_ms, recovery.joins_work_ms] {
                write!(f, "{:>14}", ms.map_or("never".into(), |ms| format!("{ms} ms")))?;
            }
            writeln!(f, "{:>14}", recovery.failed_joins)?;
        }
        Ok(())
    }
}
