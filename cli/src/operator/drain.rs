//! `muster drain`.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::value_parser;
use muster_shared::http::operator::{DrainRequest, DrainStatus};
use reqwest::Method;

use super::{Access, answer, clock, event};
use crate::output::Output;

const POLL: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How long running matches may go on before they are closed
    #[arg(long, default_value_t = 3600, value_parser = value_parser!(u32).range(..=i64::from(DrainRequest::MAX_SECONDS)))]
    seconds: u32,
    /// Return only once stopping the service would interrupt nobody
    #[arg(long, conflicts_with = "cancel")]
    wait: bool,
    /// Only show how far a drain has come
    #[arg(long, conflicts_with_all = ["seconds", "cancel"])]
    status: bool,
    /// Take new matches and joins again
    #[arg(long, conflicts_with = "seconds")]
    cancel: bool,
    #[command(flatten)]
    access: Access,
}

pub(crate) async fn run(args: &Args, output: Output) -> Result<()> {
    let listener = args.access.listener()?;
    let request = |method| listener.request(method, "drain");
    let first = match args {
        Args { status: true, .. } => request(Method::GET),
        Args { cancel: true, .. } => request(Method::DELETE),
        _ => request(Method::PUT).json(&DrainRequest::new(args.seconds)),
    };
    let mut status: DrainStatus = answer(first).await?;
    show(&status, output);
    while args.wait && !status.done {
        ensure!(status.draining, "the service is not draining; start a drain with `muster drain`");
        tokio::time::sleep(POLL).await;
        let next = answer(request(Method::GET)).await?;
        if next != status {
            status = next;
            show(&status, output);
        }
    }
    Ok(())
}

fn show(status: &DrainStatus, output: Output) {
    let state = match status.deadline_at_ms {
        _ if status.done => "Drained: stopping the service interrupts nobody.".into(),
        Some(deadline) => format!("Draining until {}.", clock(deadline)),
        None => "Not draining.".into(),
    };
    let [routes, bridges] = [status.routes, status.bridges]
        .map(|count| count.map_or("unknown".into(), |count| count.to_string()));
    let DrainStatus { sessions, players, rooms, .. } = status;
    let text = format!(
        "{state} Sessions: {sessions}, players: {players}, rooms: {rooms}, routes: {routes}, bridges: {bridges}."
    );
    output.event(event("drain", status), text);
}
