//! One line of the doctor's report.

use serde::Serialize;
use serde_json::{Value, json};

use crate::output::Output;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    Ok,
    Info,
    /// Play may work, but something looks wrong.
    Warning,
    Failed,
}

impl Status {
    fn word(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Failed => "failed",
        }
    }
}

pub(super) struct Finding {
    check: &'static str,
    pub(super) status: Status,
    pub(super) text: String,
    event: Value,
}

impl Finding {
    pub(super) fn new(check: &'static str, status: Status, text: impl Into<String>) -> Self {
        let text = text.into();
        let event = json!({"event": "check", "check": check, "status": status.word(), "text": text});
        Self { check, status, text, event }
    }

    pub(super) fn warning(check: &'static str, found: &str, remedy: &str) -> Self {
        Self::new(check, Status::Warning, format!("{found}; {remedy}")).with("remedy", remedy)
    }

    /// Adds a key for scripts.
    pub(super) fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.event[key] = json!(value);
        self
    }

    pub(super) fn print(&self, output: Output) {
        output
            .event(self.event.clone(), format!("{:<8} {:<11} {}", self.status.word(), self.check, self.text));
    }
}
