//! The log on standard error.

use std::{
    io::{self, IsTerminal, Write},
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use anyhow::{Result, anyhow};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_json::json;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{
    Layer, Registry, filter::Targets, layer::SubscriberExt, reload, util::SubscriberInitExt,
};

use crate::output::printable;

const LEVEL_VARIABLE: &str = "MUSTER_LOG";
const FORMAT_VARIABLE: &str = "MUSTER_LOG_FORMAT";

type Lines = Box<dyn Layer<Registry> + Send + Sync>;

static LOG: OnceLock<Log> = OnceLock::new();

/// The `[log]` table.
#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Table {
    #[serde(deserialize_with = "read_level", serialize_with = "write_level")]
    level: LevelFilter,
    #[serde(deserialize_with = "read_format")]
    format: Format,
}

impl Default for Table {
    fn default() -> Self {
        Self { level: LevelFilter::INFO, format: Format::Text }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Format {
    Text,
    Json,
}

struct Log {
    lines: reload::Handle<Lines, Registry>,
    /// What the environment says, which outranks the file.
    level: Option<LevelFilter>,
    format: Option<Format>,
    is_json: AtomicBool,
}

/// Starts the log with warnings only, which suits commands that run no service.
pub(crate) fn start() -> Result<()> {
    let (level, format) = (variable(LEVEL_VARIABLE, level)?, variable(FORMAT_VARIABLE, format)?);
    let (layer, lines) = reload::Layer::new(lines(LevelFilter::OFF, Format::Text));
    tracing_subscriber::registry().with(layer).init();
    LOG.get_or_init(|| Log { lines, level, format, is_json: AtomicBool::new(false) });
    configure(Table { level: LevelFilter::WARN, ..Table::default() });
    Ok(())
}

pub(crate) fn configure(table: Table) {
    let Some(log) = LOG.get() else { return };
    let format = log.format.unwrap_or(table.format);
    log.is_json.store(format == Format::Json, Relaxed);
    // This fails only once the subscriber is gone, and the global one never goes.
    let _ = log.lines.reload(lines(log.level.unwrap_or(table.level), format));
}

/// The environment with which a child logs at this process's level, whatever its file says.
pub(crate) fn same_level() -> (&'static str, String) {
    (LEVEL_VARIABLE, LevelFilter::current().to_string())
}

/// Writes why the command failed, at any level.
pub(crate) fn last_words(error: &anyhow::Error) {
    let message = format!("{error:#}");
    let line = if LOG.get().is_some_and(|log| log.is_json.load(Relaxed)) {
        let timestamp = format!("{:.6}", jiff::Timestamp::now());
        json!({"timestamp": timestamp, "level": "ERROR", "message": message, "target": "muster"}).to_string()
    } else {
        format!("error: {}", printable(&message))
    };
    let _ = writeln!(io::stderr(), "{line}");
}

fn lines(level: LevelFilter, format: Format) -> Lines {
    // Libraries are silent at every level: they print headers, URLs and addresses unredacted.
    let ours = Targets::new().with_target("muster", level);
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).log_internal_errors(false);
    let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    match format {
        Format::Text => lines.with_ansi(colour).and_then(ours).boxed(),
        Format::Json => {
            let flat = lines.json().flatten_event(true).with_current_span(false).with_span_list(false);
            flat.and_then(ours).boxed()
        }
    }
}

fn variable<T>(name: &str, parse: fn(&str) -> Result<T, String>) -> Result<Option<T>> {
    match std::env::var(name).unwrap_or_default().trim() {
        "" => Ok(None),
        word => parse(word).map(Some).map_err(|problem| anyhow!("{name}: {problem}")),
    }
}

fn level(word: &str) -> Result<LevelFilter, String> {
    let level = word.trim().parse().ok().filter(|_| !word.trim().is_empty());
    level.ok_or_else(|| format!("{word:?} is no level; use off, error, warn, info, debug or trace"))
}

fn format(word: &str) -> Result<Format, String> {
    match word.trim().to_ascii_lowercase().as_str() {
        "text" => Ok(Format::Text),
        "json" => Ok(Format::Json),
        _ => Err(format!("{word:?} is no format; use text or json")),
    }
}

fn read_level<'de, D: Deserializer<'de>>(input: D) -> Result<LevelFilter, D::Error> {
    level(&String::deserialize(input)?).map_err(D::Error::custom)
}

fn write_level<S: Serializer>(level: &LevelFilter, output: S) -> Result<S::Ok, S::Error> {
    output.collect_str(level)
}

fn read_format<'de, D: Deserializer<'de>>(input: D) -> Result<Format, D::Error> {
    format(&String::deserialize(input)?).map_err(D::Error::custom)
}
