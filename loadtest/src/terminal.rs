//! Lines for people. Their text may come from a file or a server, so it is escaped.

use std::{fmt::Display, io::Write};

/// Writes a line to standard error. A closed terminal must not stop the clean-up, so errors are ignored.
pub(crate) fn say(line: impl Display) {
    let _ = writeln!(std::io::stderr(), "{}", escape(line));
}

pub(crate) fn escape(text: impl Display) -> String {
    let mut escaped = String::new();
    for character in text.to_string().chars() {
        match character.is_control() {
            true => escaped.extend(character.escape_default()),
            false => escaped.push(character),
        }
    }
    escaped
}

/// Prints a report as a table, or as one line of JSON.
pub(crate) fn print(report: &(impl Display + serde::Serialize), json: bool) -> anyhow::Result<()> {
    let mut out = std::io::stdout().lock();
    match json {
        true => writeln!(out, "{}", serde_json::to_string(report)?)?,
        false => write!(out, "{report}")?,
    }
    Ok(out.flush()?)
}
