//! A flood, and what the mediator made of it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use muster_load::service::DEADLINE;
use muster_mediator::engine::DropReason;
use serde_json::{Map, json};
use tokio::time::sleep;

use super::{Options, fault::Evidence};
use crate::{
    harness::Harness,
    scenario::{
        gauges::Reading,
        play::{Flood, Play},
    },
};

pub(super) async fn run(
    options: &Options,
    harness: &Harness,
    play: &mut Play,
    length: Duration,
    evidence: &mut Evidence,
) -> Result<()> {
    let (before, start) = (Reading::take(&harness.target)?, Instant::now());
    play.arena().flood = Some(Flood::new(options.multiple.into(), options.burst.into())?);
    sleep(length).await;
    play.within(DEADLINE, |play| play.arena().flood.as_ref().is_some_and(Flood::has_sent_all)).await?;
    let Flood { sent, honest, .. } = play.arena().flood.take().context("the flood has gone")?;
    let (seconds, after) = (start.elapsed().as_secs_f64(), Reading::take(&harness.target)?);
    let grown =
        |selector: &str| Ok::<_, anyhow::Error>(after.get(selector)?.saturating_sub(before.get(selector)?));
    let mut drops = Map::new();
    for reason in DropReason::ALL.iter().map(|reason| reason.as_str()) {
        let count = grown(&format!("mediator_drops_total{{reason=\"{reason}\"}}"))?;
        drops.extend((count > 0).then(|| (reason.to_owned(), count.into())));
    }
    ensure!(sent > 0 && !drops.is_empty(), "the mediator dropped nothing of {sent} junk datagrams");
    evidence.note("junk_sent", sent);
    evidence.note("junk_per_second", (sent as f64 / seconds) as u64);
    evidence.note("honest_per_second", (honest as f64 / seconds) as u64);
    evidence.note("drops", drops);
    evidence.note("kernel_drops", grown("mediator_kernel_drops_total")?);
    evidence.note("resident_bytes", json!({"before": before.memory()?, "after": after.memory()?}));
    Ok(())
}
