//! What a leak would show in: each role's memory, descriptors and tables.

use std::{collections::BTreeMap, convert::Infallible, fs, time::Duration};

use anyhow::{Context, Result};
use muster_load::service::Service;
use muster_shared::Outcome;
use tokio::time::sleep;

use crate::{harness::Harness, scenario::findings::Figures, terminal::say};

const INTERVAL: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(10);
/// Metrics, less the `muster_` that each begins with.
const TABLES: [&str; 5] =
    ["api_sessions", "api_attempts", "mediator_presences", "mediator_attempts", "mediator_routes"];

struct Course {
    baseline: f64,
    peak: f64,
    end: f64,
}

/// Stays empty for a service that runs elsewhere.
pub(super) struct Gauges<'a> {
    harness: &'a Harness,
    http: reqwest::Client,
    courses: BTreeMap<String, Course>,
}

impl<'a> Gauges<'a> {
    pub(super) fn new(harness: &'a Harness) -> Result<Self> {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE).build()?;
        Ok(Self { harness, http, courses: BTreeMap::new() })
    }

    pub(super) async fn watch(&mut self) -> Infallible {
        loop {
            sleep(INTERVAL).await;
            self.sample().await;
        }
    }

    pub(super) async fn sample(&mut self) {
        let Some(service) = self.harness.target.service() else { return };
        if let Err(error) = self.read(service).await {
            say(format_args!("cannot sample the service: {error:#}"));
            self.harness.tally.incident("sample", &Outcome::Unavailable.into());
        }
    }

    async fn read(&mut self, service: &Service) -> Result<()> {
        let request =
            self.http.get(format!("{}/metrics", service.operator)).bearer_auth(&service.operator_key);
        let page = request.send().await?.error_for_status()?.text().await?;
        for table in TABLES {
            let size = total(&page, &format!("muster_{table}"));
            self.note(table.to_owned(), size.with_context(|| format!("there is no metric for {table}"))?);
        }
        for (role, pid) in [("api", service.pids.api), ("mediator", service.pids.mediator)] {
            self.note(format!("{role}_resident_mib"), resident_mib(pid).context("a role has ended")?);
            self.note(format!("{role}_descriptors"), fs::read_dir(format!("/proc/{pid}/fd"))?.count() as f64);
        }
        Ok(())
    }

    fn note(&mut self, name: String, value: f64) {
        let course = self.courses.entry(name).or_insert(Course { baseline: value, peak: value, end: value });
        (course.peak, course.end) = (course.peak.max(value), value);
    }

    pub(super) fn figures(&self) -> Figures {
        let empty = Figures::with_columns(&["baseline", "peak", "end"]);
        self.courses.iter().fold(empty, |figures, (name, c)| figures.row(name, &[c.baseline, c.peak, c.end]))
    }
}

fn total(page: &str, metric: &str) -> Option<f64> {
    let series =
        page.lines().filter_map(|line| line.strip_prefix(metric)).filter(|rest| rest.starts_with([' ', '{']));
    series.filter_map(|rest| rest.rsplit_once(' ')?.1.parse().ok()).reduce(|sum: f64, value| sum + value)
}

fn resident_mib(pid: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?.trim().strip_suffix(" kB")?;
    Some(kib.parse::<f64>().ok()? / 1024.0)
}
