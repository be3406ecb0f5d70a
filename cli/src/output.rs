//! Standard output, for scripts or for people.

use std::{
    io::{self, Write},
    time::Duration,
};

use serde_json::Value;

/// Prints each event in the form that was asked for.
#[derive(Clone, Copy)]
pub(crate) struct Output {
    pub(crate) json: bool,
}

impl Output {
    /// Prints an event. A reader that has gone away is no reason to end a match or a service.
    pub(crate) fn event(self, json: Value, text: impl AsRef<str>) {
        let _ = self.try_event(json, text);
    }

    pub(crate) fn try_event(self, json: Value, text: impl AsRef<str>) -> io::Result<()> {
        write_line(&if self.json { json.to_string() } else { printable(text.as_ref()) })
    }

    /// Prints a line that only people need.
    pub(crate) fn note(self, text: impl AsRef<str>) {
        if !self.json {
            let _ = write_line(&printable(text.as_ref()));
        }
    }
}

fn write_line(line: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    writeln!(stdout, "{line}").and_then(|()| stdout.flush())
}

/// To the microsecond.
pub(crate) fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}

/// Escapes what could move a terminal's cursor, start a line or reorder the text around it.
pub(crate) fn printable(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped
}
