//! The runs' figures, and their medians.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{
    lineup::{Entrant, Name},
    workload::{self, Workload},
};
use crate::traffic::Measured;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(super) struct Figures {
    /// The server's, per delivered datagram.
    pub(super) cpu_ns: u64,
    pub(super) per_second: u64,
    /// Of the server's core.
    pub(super) busy_percent: u64,
    pub(super) loss: f64,
    pub(super) p50_us: u64,
    pub(super) p99_us: u64,
}

impl Figures {
    pub(super) fn of(measured: &Measured) -> Self {
        let cpu_ns = measured.server.as_ref().map_or(0, |usage| usage.cpu.as_nanos() as u64);
        Self {
            cpu_ns: cpu_ns / measured.delivered.max(1),
            per_second: workload::delivered_per_second(measured).round() as u64,
            busy_percent: (cpu_ns as f64 / measured.elapsed.as_nanos() as f64 * 100.0).round() as u64,
            loss: workload::loss(measured),
            p50_us: measured.latency.percentile_us(50.0),
            p99_us: measured.latency.percentile_us(99.0),
        }
    }
}

/// One server under one workload.
#[derive(Default)]
pub(super) struct Cell {
    pub(super) label: String,
    pub(super) runs: Vec<Figures>,
    /// Runs that lost too much to count.
    pub(super) discarded: usize,
}

impl Cell {
    /// The median of each figure, but the worst loss.
    pub(super) fn median(&self) -> Option<Figures> {
        let median = |figure: fn(&Figures) -> u64| {
            let mut values: Vec<_> = self.runs.iter().map(figure).collect();
            values.sort_unstable();
            Some(values.get(values.len() / 2)?.midpoint(values[(values.len() - 1) / 2]))
        };
        Some(Figures {
            cpu_ns: median(|run| run.cpu_ns)?,
            per_second: median(|run| run.per_second)?,
            busy_percent: median(|run| run.busy_percent)?,
            loss: self.runs.iter().map(|run| run.loss).fold(0.0, f64::max),
            p50_us: median(|run| run.p50_us)?,
            p99_us: median(|run| run.p99_us)?,
        })
    }

    /// The cheapest run and the dearest.
    pub(super) fn cpu_ns_range(&self) -> Option<(u64, u64)> {
        let costs = self.runs.iter().map(|run| run.cpu_ns);
        costs.clone().min().zip(costs.max())
    }
}

#[derive(Default)]
pub(super) struct Results {
    pub(super) workloads: BTreeMap<Workload, BTreeMap<Name, Cell>>,
}

impl Results {
    pub(super) fn cell(&mut self, workload: Workload, entrant: &Entrant) -> &mut Cell {
        let blank = || Cell { label: entrant.label.clone(), ..Cell::default() };
        self.workloads.entry(workload).or_default().entry(entrant.name).or_insert_with(blank)
    }

    /// `cpu_ns` as a multiple of Muster's, if Muster was measured.
    pub(super) fn ratio(&self, workload: Workload, cpu_ns: u64) -> Option<f64> {
        Some(cpu_ns as f64 / self.workloads.get(&workload)?.get(&Name::Muster)?.median()?.cpu_ns as f64)
    }

    /// The cells in which no run counted.
    pub(super) fn missing(&self) -> Vec<String> {
        let empty = self.cells().filter(|(.., cell)| cell.runs.is_empty());
        empty.map(|(workload, name, _)| format!("{} on {}", name.key(), workload.key())).collect()
    }

    /// All that the table shows.
    pub(super) fn summary(&self) -> Value {
        let rows = self.cells().map(|(workload, name, cell)| {
            json!({"workload": workload.key(), "server": name.key(), "label": cell.label, "median": cell.median(),
                "cpu_ns_range": cell.cpu_ns_range(), "runs": cell.runs.len(), "discarded": cell.discarded})
        });
        json!({"event": "summary", "rows": rows.collect::<Vec<_>>()})
    }

    /// CPU nanoseconds per delivered datagram, by workload and server.
    pub(super) fn costs(&self) -> Value {
        let cost = |(name, cell): (&Name, &Cell)| Some((name.key().to_owned(), cell.median()?.cpu_ns.into()));
        let costs = |cells: &BTreeMap<_, _>| cells.iter().filter_map(cost).collect::<Map<_, _>>();
        self.workloads.iter().map(|(workload, cells)| (workload.key(), costs(cells))).collect()
    }

    fn cells(&self) -> impl Iterator<Item = (Workload, Name, &Cell)> {
        self.workloads
            .iter()
            .flat_map(|(workload, cells)| cells.iter().map(|(name, cell)| (*workload, *name, cell)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn costs_are_medians_and_a_server_with_no_counted_run_is_named_instead() {
        let cell = |costs: &[u64]| Cell {
            runs: costs.iter().map(|&cpu_ns| Figures { cpu_ns, ..Figures::default() }).collect(),
            ..Cell::default()
        };
        let cells = [
            (Name::Muster, cell(&[90, 10, 20])),
            (Name::Floor, cell(&[8, 99, 12, 1])),
            (Name::TurnRs, cell(&[])),
        ];
        let results = Results { workloads: [(Workload::Game, cells.into())].into() };
        assert_eq!(results.costs(), json!({"game": {"muster": 20, "floor": 10}}));
        assert_eq!(results.missing(), ["turn_rs on game"]);
        assert_eq!(results.ratio(Workload::Game, 50), Some(2.5));
    }
}
