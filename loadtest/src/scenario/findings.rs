//! A report with a table of figures that only its scenario has.

use std::{
    fmt::{self, Display, Formatter},
    io::Write,
};

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};

use crate::report::Report;

pub(crate) struct Findings {
    pub(super) report: Report,
    pub(super) figures: Figures,
}

impl Findings {
    pub(crate) fn print(&self, as_json: bool) -> Result<()> {
        let mut out = std::io::stdout().lock();
        if as_json {
            let mut json = self.report.to_json()?;
            json["figures"] = self.figures.to_json();
            writeln!(out, "{json}")?;
        } else {
            write!(out, "{}\n{}", self.report, self.figures)?;
        }
        out.flush()?;
        ensure!(
            self.report.completed() > 0,
            "no operation completed; the report counts the failures by outcome"
        );
        Ok(())
    }
}

/// Named rows of numbers. With no columns, each row is one number.
#[derive(Default)]
pub(super) struct Figures {
    columns: &'static [&'static str],
    rows: Vec<(String, Vec<f64>)>,
}

impl Figures {
    pub(super) fn with_columns(columns: &'static [&'static str]) -> Self {
        Self { columns, rows: Vec::new() }
    }

    /// A row that could not be measured, such as a cost per none, is left out.
    pub(super) fn row(mut self, name: &str, cells: &[f64]) -> Self {
        if cells.iter().all(|cell| cell.is_finite()) {
            self.rows
                .push((name.to_owned(), cells.iter().map(|cell| (cell * 100.0).round() / 100.0).collect()));
        }
        self
    }

    fn to_json(&self) -> Value {
        let cells = |cells: &[f64]| match self.columns {
            [] => json!(cells.first()),
            columns => columns.iter().copied().zip(cells.iter().copied()).collect(),
        };
        self.rows.iter().map(|(name, row)| (name.clone(), cells(row))).collect::<Map<_, _>>().into()
    }
}

impl Display for Figures {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if !self.columns.is_empty() && !self.rows.is_empty() {
            line(f, "", self.columns)?;
        }
        self.rows.iter().try_for_each(|(name, cells)| line(f, &name.replace('_', " "), cells))
    }
}

fn line(f: &mut Formatter<'_>, label: &str, cells: &[impl Display]) -> fmt::Result {
    write!(f, "{label:<28}")?;
    cells.iter().try_for_each(|cell| write!(f, " {cell:>11}"))?;
    writeln!(f)
}
