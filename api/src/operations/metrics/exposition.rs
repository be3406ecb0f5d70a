//! The Prometheus text format.

use std::{
    collections::BTreeMap,
    fmt::{self, Display},
    time::Duration,
};

use muster_shared::control::Sample;

/// A [`Sample`] is a whole number, so it gives time in small units, where Prometheus wants seconds.
const PER_SECOND: [(&str, f64); 3] = [("_milliseconds", 1e3), ("_microseconds", 1e6), ("_nanoseconds", 1e9)];

type Labels<'a> = &'a [(&'a str, &'a str)];

/// Each metric's lines by its name, since the format wants them together.
#[derive(Default)]
pub(super) struct Exposition(BTreeMap<String, String>);

impl Exposition {
    /// Adds a series of `muster_api_NAME`: a counter if the name ends in `_total`, or else a gauge.
    pub(super) fn api(&mut self, name: &str, help: &str, labels: Labels<'_>, value: impl Display) {
        self.series(&format!("muster_api_{name}"), help, labels, value);
    }

    pub(super) fn sample(&mut self, Sample { name, help, labels, value }: &Sample) {
        let labels: Vec<_> = labels.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
        match PER_SECOND.iter().find(|(unit, _)| name.contains(unit)) {
            Some((unit, per_second)) => {
                self.series(&name.replace(unit, "_seconds"), help, &labels, *value as f64 / per_second);
            }
            None => self.series(name, help, &labels, value),
        }
    }

    /// `counts` holds what fell within each of `bounds` and no earlier one, and then what fell beyond.
    pub(super) fn histogram(
        &mut self,
        name: &str,
        help: &str,
        bounds: &[Duration],
        counts: &[u64],
        sum: Duration,
    ) {
        let name = format!("muster_api_{name}");
        let lines = self.family(&name, help, "histogram");
        let bounds = bounds.iter().map(|bound| bound.as_secs_f64().to_string()).chain(["+Inf".into()]);
        let mut total = 0;
        for (bound, count) in bounds.zip(counts) {
            total += count;
            *lines += &line(&format!("{name}_bucket"), &[("le", &bound)], total);
        }
        *lines += &format!("{name}_sum {}\n{name}_count {total}\n", sum.as_secs_f64());
    }

    fn series(&mut self, name: &str, help: &str, labels: Labels<'_>, value: impl Display) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        *self.family(name, help, kind) += &line(name, labels, value);
    }

    fn family(&mut self, name: &str, help: &str, kind: &str) -> &mut String {
        let header = || format!("# HELP {name} {}\n# TYPE {name} {kind}\n", escape(help));
        self.0.entry(name.to_owned()).or_insert_with(header)
    }
}

impl Display for Exposition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.values().try_for_each(|lines| f.write_str(lines))
    }
}

fn line(name: &str, labels: Labels<'_>, value: impl Display) -> String {
    if labels.is_empty() {
        return format!("{name} {value}\n");
    }
    let pair = |(label, text): &(&str, &str)| format!("{label}=\"{}\"", escape(text).replace('"', "\\\""));
    format!("{name}{{{}}} {value}\n", labels.iter().map(pair).collect::<Vec<_>>().join(","))
}

fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('\n', "\\n")
}
