//! What the faults cost the players.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use super::fault::{Evidence, Fault};
use crate::scenario::play::Summary;

/// One fault. The times after the first count from its end, and are absent if they never came.
#[derive(Serialize)]
pub(super) struct Recovery {
    pub(super) away_ms: u64,
    pub(super) play_resumed_ms: Option<u64>,
    pub(super) hosts_listed_ms: Option<u64>,
    pub(super) joins_work_ms: Option<u64>,
    pub(super) failed_joins: usize,
    #[serde(flatten)]
    pub(super) evidence: Evidence,
}

#[derive(Serialize)]
pub(super) struct Toll {
    pub(super) fault: Fault,
    pub(super) recovered: bool,
    #[serde(flatten)]
    pub(super) play: Summary,
    pub(super) recoveries: Vec<Recovery>,
}

impl Display for Toll {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{}\nfault        away  play resumed  hosts listed    joins work  failed joins",
            self.play
        )?;
        for (number, recovery) in (1..).zip(&self.recoveries) {
            write!(f, "{number:<5}{:>9} ms", recovery.away_ms)?;
            for ms in [recovery.play_resumed_ms, recovery.hosts_listed_ms, recovery.joins_work_ms] {
                write!(f, "{:>14}", ms.map_or("never".into(), |ms| format!("{ms} ms")))?;
            }
            writeln!(f, "{:>14}", recovery.failed_joins)?;
            for (name, value) in &recovery.evidence.0 {
                writeln!(f, "     {:<25}{value}", name.replace('_', " "))?;
            }
        }
        Ok(())
    }
}
