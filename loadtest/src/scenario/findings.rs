//! A report with a table of figures that only its scenario has.

use std::{
    fmt::{self, Display, Formatter},
    io::Write,
};

use anyhow::{Result, ensure};
use serde_json::Value;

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

/// Named numbers.
#[derive(Default)]
pub(super) struct Figures(Vec<(String, f64)>);

impl Figures {
    /// One that could not be measured, such as a cost per none, is left out.
    pub(super) fn row(mut self, name: &str, value: f64) -> Self {
        if value.is_finite() {
            self.0.push((name.to_owned(), (value * 100.0).round() / 100.0));
        }
        self
    }

    fn to_json(&self) -> Value {
        self.0.iter().cloned().collect()
    }
}

impl Display for Figures {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(name, value)| writeln!(f, "{:<28} {value:>11}", name.replace('_', " ")))
    }
}
