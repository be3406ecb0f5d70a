//! The comparison for people.

use std::fmt::{self, Display, Formatter};

use super::{
    Options,
    conditions::conditions,
    results::{Cell, Results},
    workload::Workload,
};

const HEADINGS: [&str; 8] =
    ["CPU, ns", "× Muster", "range, ns", "per second", "busy", "worst loss", "p50, µs", "p99, µs"];

pub(super) struct Table<'a> {
    pub(super) results: &'a Results,
    pub(super) options: &'a Options,
}

impl Display for Table<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "\nServer CPU per delivered datagram, and one-way latency\n{}",
            conditions(self.options, self.results).join("\n")
        )?;
        for (workload, cells) in &self.results.workloads {
            writeln!(f, "\n{}: {}", workload.key(), workload.description(self.options.separate_sends))?;
            row(f, "", HEADINGS)?;
            cells.values().try_for_each(|cell| self.write_cell(f, *workload, cell))?;
            for Cell { label, discarded, .. } in cells.values().filter(|cell| cell.discarded > 0) {
                writeln!(
                    f,
                    "  {label} lost 0.1% or more in {discarded} of its runs, which a smaller window or rate replaced."
                )?;
            }
        }
        writeln!(
            f,
            "\nWhere a server is well under 100% busy, the generator or the wait for a batch set the rate."
        )
    }
}

impl Table<'_> {
    fn write_cell(&self, f: &mut Formatter<'_>, workload: Workload, cell: &Cell) -> fmt::Result {
        let Some((median, (least, most))) = cell.median().zip(cell.cpu_ns_range()) else {
            return row(f, &cell.label, HEADINGS.map(|_| "-"));
        };
        let ratio = self.results.ratio(workload, median.cpu_ns);
        let columns = [
            median.cpu_ns.to_string(),
            ratio.map_or("-".to_owned(), |ratio| format!("{ratio:.2}")),
            format!("{least}-{most}"),
            median.per_second.to_string(),
            format!("{}%", median.busy_percent),
            format!("{:.3}%", median.loss * 100.0),
            median.p50_us.to_string(),
            median.p99_us.to_string(),
        ];
        row(f, &cell.label, columns)
    }
}

fn row(f: &mut Formatter<'_>, label: &str, columns: [impl Display; HEADINGS.len()]) -> fmt::Result {
    write!(f, "  {label:<22}")?;
    columns
        .iter()
        .zip([7, 9, 12, 11, 5, 11, 8, 8])
        .try_for_each(|(column, width)| write!(f, " {column:>width$}"))?;
    writeln!(f)
}
