//! Relayed matches that play, and players who join, while the service is harmed or upgraded under them.

mod director;
mod fault;
mod flood;
mod nodes;
mod roles;
mod store;
mod toll;

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::value_parser;

use self::fault::Fault;
pub(super) use self::roles::upgrade;
use super::play::{Cast, Way};
use crate::{
    harness::{self, TargetOptions, duration},
    terminal::print,
};

const FLEET: u8 = 3;
/// Relayed matches for each one that goes another way.
const FOR_EACH_OTHER: u32 = 20;

#[derive(Debug, clap::Args)]
#[command(mut_arg("api", |api| api.hide(true)), mut_arg("ca_file", |file| file.hide(true)))]
pub(crate) struct Options {
    /// What to do to the service
    #[arg(ignore_case = true)]
    fault: Fault,
    /// How often to do it. Each time waits for the recovery from the last
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=1000))]
    times: u32,
    #[command(flatten)]
    cast: Cast,
    /// The fleet's size, for drain, kill-node and store-down [default: 3]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(2..=16))]
    nodes: Option<u8>,
    /// How long a role is frozen before it is killed [default: not at all], or store-down and flood last
    /// [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    outage: Option<Duration>,
    /// Play before the first fault, which is the control, and the time without a failed join that ends a recovery
    #[arg(long, value_name = "TIME", default_value = "3s", value_parser = duration)]
    calm: Duration,
    /// In a flood, junk datagrams for each honest one
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u8).range(1..))]
    multiple: u8,
    /// In a flood, junk datagrams in each send
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = value_parser!(u8).range(1..=40))]
    burst: u8,
    #[command(flatten)]
    target: TargetOptions,
}

impl Options {
    /// The matches that show what the fault does to those who go another way.
    fn others(&self) -> Option<(Way, u32)> {
        let way = match self.fault {
            Fault::KillMediator => Way::Direct,
            Fault::KillGateway => Way::Bridged,
            _ => return None,
        };
        Some((way, self.cast.matches.div_ceil(FOR_EACH_OTHER)))
    }
}

pub(crate) fn run(options: &Options, json: bool) -> Result<()> {
    let Options { fault, outage, nodes, .. } = *options;
    ensure!(outage.is_none() || fault.can_last(), "--outage does not apply to this fault; leave it out");
    ensure!(nodes.is_none() || fault.needs_fleet(), "--nodes does not apply to this fault; leave it out");
    let nodes = if fault.needs_fleet() { nodes.unwrap_or(FLEET) } else { 1 };
    let target = options.target.with_api_settings(&[Cast::API_SETTING]).with_nodes(nodes.into());
    let toll = harness::run(&target, async |harness| {
        harness.stop.unless_asked(director::run(options, harness)).await
    })?;
    print(&toll, json)?;
    ensure!(toll.recovered, "the service did not recover; the report says what is missing");
    Ok(())
}
