//! `muster doctor`: tests a running service from where it is run, or this machine's fitness to serve.

mod finding;
mod host;
mod network;
mod scope;

use std::time::Instant;

use anyhow::{Result, bail};
use muster_sdk::{Client, Error};
use serde_json::json;

use self::finding::{Finding, Status};
use super::{Access, failure::with_remedy};
use crate::output::{Output, milliseconds};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Check this machine's tuning as a server instead; needs no service
    #[arg(long)]
    host: bool,
    #[command(flatten)]
    access: Access,
}

pub(crate) fn run(args: &Args, output: Output) -> Result<()> {
    let mut findings = Vec::new();
    let mut found = |finding: Finding| {
        finding.print(output);
        findings.push(finding);
    };
    if args.host {
        host::findings().into_iter().for_each(found);
    } else {
        examine(&args.access.client()?, &mut found);
    }
    let with = |status| findings.iter().filter(move |finding| finding.status == status);
    let (failures, warnings) = (with(Status::Failed).count(), with(Status::Warning).count());
    output.event(
        json!({"event": "done", "ok": failures == 0, "failures": failures, "warnings": warnings}),
        format!("Failures: {failures}. Warnings: {warnings}."),
    );
    // Later failures often follow from the first.
    match with(Status::Failed).next() {
        Some(first) => bail!("{}", first.text),
        None => Ok(()),
    }
}

/// Stops at a failure that leaves nothing more to test.
fn examine(client: &Client, found: &mut impl FnMut(Finding)) {
    let started = Instant::now();
    let health = match client.health() {
        Ok(health) => health,
        Err(error) => return found(refused("api", &error)),
    };
    let (ms, backend) = (milliseconds(started.elapsed()), &health.backend);
    let text = format!("ready, with a mediator on {backend}; it answered in {ms:.1} ms");
    found(Finding::new("api", Status::Ok, text).with("ms", ms).with("backend", backend));

    let survey = match client.survey() {
        Ok(survey) => survey,
        Err(error) => return found(refused("credential", &error)),
    };
    found(Finding::new("credential", Status::Ok, "accepted"));
    found(clock(survey.clock_offset_ms));
    network::findings(&survey, health.address).into_iter().for_each(found);
}

fn refused(check: &'static str, error: &Error) -> Finding {
    let text = with_remedy(error.outcome(), error.to_string());
    Finding::new(check, Status::Failed, text).with("outcome", error.outcome())
}

fn clock(offset_ms: i64) -> Finding {
    let side = if offset_ms < 0 { "behind" } else { "ahead of" };
    let seconds = offset_ms.unsigned_abs() as f64 / 1000.0;
    let text = format!("{seconds:.1} s {side} the service's, which alone judges expiry");
    Finding::new("clock", Status::Info, text).with("offset_ms", offset_ms)
}
