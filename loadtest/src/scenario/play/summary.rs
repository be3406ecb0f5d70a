//! What the players got.

use std::{
    collections::BTreeMap,
    fmt::{self, Display, Formatter},
    time::Duration,
};

use muster_sdk::Outcome;
use serde::Serialize;

use super::{Arena, Visits, Way, stream::Tally};

#[derive(Serialize)]
pub(in crate::scenario) struct Summary {
    #[serde(flatten)]
    groups: BTreeMap<Way, Group>,
    pub(in crate::scenario) ends_dropped: usize,
    codes_changed: usize,
    joins: usize,
    failed_joins: BTreeMap<&'static str, u64>,
    generator_cpu_percent: u64,
}

#[derive(Serialize)]
struct Group {
    matches: usize,
    calm: Figures,
    trial: Figures,
}

#[derive(Serialize)]
struct Figures {
    seconds: f64,
    sent: u64,
    lost: u64,
    loss_percent: f64,
    longest_gap_ms: f64,
    sender_slip_ms: f64,
    longest_net_gap_ms: f64,
    longest_delay_ms: f64,
    generator_lag_ms: f64,
}

impl Figures {
    fn new(tally: &Tally, length: Duration) -> Self {
        let ms = |span: Duration| (span.as_micros() / 100) as f64 / 10.0;
        let lost = tally.sent.saturating_sub(tally.received);
        Self {
            seconds: (length.as_millis() / 100) as f64 / 10.0,
            sent: tally.sent,
            lost,
            loss_percent: (lost as f64 * 1e6 / tally.sent.max(1) as f64).ceil() / 1e4,
            longest_gap_ms: ms(tally.longest_gap),
            sender_slip_ms: ms(tally.slip_in_longest_gap),
            longest_net_gap_ms: ms(tally.longest_net_gap),
            longest_delay_ms: ms(tally.longest_delay),
            generator_lag_ms: ms(tally.latest_send),
        }
    }

    fn rows(&self) -> [(&'static str, f64); 9] {
        [
            ("seconds", self.seconds),
            ("datagrams sent", self.sent as f64),
            ("  lost", self.lost as f64),
            ("  lost, percent", self.loss_percent),
            ("longest gap, ms", self.longest_gap_ms),
            ("  the sender's slip in it", self.sender_slip_ms),
            ("longest gap less slip, ms", self.longest_net_gap_ms),
            ("longest delay, ms", self.longest_delay_ms),
            ("generator lag, ms", self.generator_lag_ms),
        ]
    }
}

impl Summary {
    /// `busy` is the generator's processor time, in cores.
    pub(super) fn new(arena: &Arena, visits: &Visits, busy: f64) -> Self {
        let mut tallies = arena.tallies;
        arena.ends.iter().for_each(|end| end.state.stream.note_last_gap(&mut tallies[end.way as usize]));
        let group = |way: Way| {
            let matches = arena.hosts().filter(|host| host.way == way).count();
            let [calm, trial] =
                [0, 1].map(|period| Figures::new(&tallies[way as usize][period], arena.lengths[period]));
            (matches > 0).then_some((way, Group { matches, calm, trial }))
        };
        let mut failed_joins = BTreeMap::new();
        for visit in visits.ended.iter().filter(|visit| visit.outcome != Outcome::Connected) {
            *failed_joins.entry(visit.outcome.as_str()).or_default() += 1;
        }
        Self {
            groups: Way::ALL.into_iter().filter_map(group).collect(),
            ends_dropped: arena.ends.iter().filter(|end| end.state.ended.is_some()).count(),
            codes_changed: arena.hosts().filter(|host| host.state.code_changed).count(),
            joins: visits.ended.len(),
            failed_joins,
            generator_cpu_percent: (busy * 100.0) as u64,
        }
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (way, Group { matches, calm, trial }) in &self.groups {
            writeln!(
                f,
                "{:<28}{:>12}{:>12}",
                format!("{matches} {way:?} matches").to_lowercase(),
                "calm",
                "trial"
            )?;
            for ((name, calm), (_, trial)) in calm.rows().into_iter().zip(trial.rows()) {
                writeln!(f, "{name:<28}{calm:>12}{trial:>12}")?;
            }
            writeln!(f)?;
        }
        writeln!(f, "matches    {} ends dropped, {} codes changed", self.ends_dropped, self.codes_changed)?;
        writeln!(f, "joins      {}, {} failed", self.joins, self.failed_joins.values().sum::<u64>())?;
        self.failed_joins
            .iter()
            .try_for_each(|(outcome, count)| writeln!(f, "{:11}{count} {outcome}", ""))?;
        writeln!(f, "generator  {}% of a core", self.generator_cpu_percent)
    }
}
