//! Draining and killing a node of a fleet.

use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use muster_load::service::{DEADLINE, Process};

use super::fault::Evidence;
use crate::{
    harness::Harness,
    scenario::play::{Play, in_background},
};

const ROUTES: &str = "muster_mediator_routes";
const RELAYED: &str = "muster_mediator_relayed_datagrams_total";

/// The node that relayed the most before the fault.
pub(super) struct Victim {
    number: usize,
    mediator: SocketAddr,
}

impl Victim {
    pub(super) fn choose(harness: &Harness, play: &Play, evidence: &mut Evidence) -> Result<Self> {
        let fleet = harness.target.fleet()?.0.read();
        let nodes =
            fleet.nodes().iter().enumerate().map(|(number, node)| Self { number, mediator: node.udp });
        let victim = nodes.max_by_key(|node| node.ends(play)).context("the fleet has no node")?;
        let (node, ends) = (fleet.node(victim.number), victim.ends(play));
        let routes = node.metric(ROUTES)?;
        ensure!(
            ends > 0 && routes > 0 && node.metric(RELAYED)? > 0,
            "no node relays, so the fault would prove nothing"
        );
        evidence.note("node", victim.number);
        evidence.note("ends_there_before", ends);
        evidence.note("routes_there_before", routes);
        evidence.note("routes_elsewhere_before", fleet.metric(ROUTES)?.saturating_sub(routes));
        Ok(victim)
    }

    /// Returns when no end sends its play there any more, or the wait for that is over.
    pub(super) async fn drain(&self, harness: &Harness, play: &mut Play) -> Result<()> {
        self.command(harness, &["drain"])?;
        play.within(DEADLINE, |play| self.ends(play) == 0).await.map(drop)
    }

    pub(super) fn kill(&self, harness: &Harness) -> Result<()> {
        let fleet = &harness.target.fleet()?.0;
        in_background(|| fleet.write().kill(self.number))
    }

    /// Says whether every end has left it.
    pub(super) fn is_deserted(
        &self,
        harness: &Harness,
        play: &Play,
        evidence: &mut Evidence,
    ) -> Result<bool> {
        let fleet = harness.target.fleet()?.0.read();
        let others = fleet.nodes().iter().filter(|node| node.udp != self.mediator);
        evidence.note("routes_elsewhere_after", others.map(|node| node.metric(ROUTES)).sum::<Result<u64>>()?);
        let ends = self.ends(play);
        evidence.note("ends_there_after", ends);
        Ok(ends == 0)
    }

    /// Makes the fleet whole for the next fault.
    pub(super) fn restore(&self, harness: &Harness) -> Result<()> {
        let fleet = &harness.target.fleet()?.0;
        if fleet.read().node(self.number).is_killed() {
            return harness.on_service_cores(|| fleet.write().restart(self.number));
        }
        self.command(harness, &["drain", "--cancel"])?;
        fleet.read().await_ready(self.number)
    }

    /// How many ends sent their last datagram to it.
    fn ends(&self, play: &Play) -> usize {
        play.arena().ends.iter().filter(|end| end.station.relay == Some(self.mediator)).count()
    }

    fn command(&self, harness: &Harness, words: &[&str]) -> Result<()> {
        let mut command = harness.target.fleet()?.0.read().node(self.number).command(words);
        in_background(|| {
            let mut process = Process::spawn(&mut command)?;
            let lines = process.rest()?;
            ensure!(
                process.wait()?.success(),
                "`muster {}` failed: {lines:?}\n{}",
                words.join(" "),
                process.log()
            );
            Ok(())
        })
    }
}
