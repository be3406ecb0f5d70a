//! The runs. A shared machine's speed changes from second to second, so the servers take turns in short slices.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use muster_load::service::{self, Service};
use muster_sdk::{Credential, Token, http::Api};
use tokio::{runtime::Builder, time::sleep};

use super::{
    Options, bare,
    crowd::Crowd,
    participant::Plan,
    results::{Figures, Memory, Results, Side},
    traffic::{Count, Turn, Workload},
};
use crate::{
    harness::{Cores, Meter, Stop, muster_executable},
    terminal::say,
};

const SLICE: Duration = Duration::from_millis(250);
/// Uncounted traffic before each slice, which refills the caches.
const WARM_UP: Duration = Duration::from_millis(30);
/// Lets the last rosters leave before memory is read.
const SETTLE: Duration = Duration::from_secs(1);

/// A server with its participants.
struct Entrant {
    name: &'static str,
    pid: u32,
    crowd: Crowd,
    side: Side,
}

pub(super) fn run(options: &Options) -> Result<Results> {
    let cores = Cores::plan(true)?.one_each();
    if cores.are_shared() {
        say("warning: there is only one core, so the generator and each server delay each other");
    }
    cores.pin_generator()?;
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let stop = runtime.block_on(async { Stop::listen() })?;
    let started = cores.on_service_cores(|| Ok((start_service(options)?, bare::start()?)));
    let results = started.and_then(|(service, (bare, url))| {
        runtime.block_on(stop.unless_asked(measure(options, &service, bare.pid(), url)))
    });
    results.map_err(|error| runtime.block_on(stop.explain(error)))
}

fn start_service(options: &Options) -> Result<Service> {
    let service = service::Options::new(muster_executable(options.muster.as_deref())?);
    service.start().context("cannot start the service")
}

async fn measure(options: &Options, service: &Service, bare_pid: u32, bare_url: String) -> Result<Results> {
    let Options { participants, room_size, payload, .. } = *options;
    let plan = |url, tokens| Plan { url, tokens, participants, room_size, payload };
    let at_gateway = plan(service.realtime.clone(), Some(sign_in(service, participants).await?));
    let mut entrants = [
        Entrant::seat("gateway", service.pids.gateway, &at_gateway).await?,
        Entrant::seat("bare", bare_pid, &plan(bare_url, None)).await?,
    ];
    for round in 1..=options.rounds {
        for workload in Workload::ALL {
            interleave(options, round, workload, &mut entrants).await?;
        }
        entrants.reverse();
    }
    for entrant in &mut entrants {
        entrant.side.memory.after_play = resident_bytes(entrant.pid)?;
    }
    entrants.sort_by_key(|entrant| entrant.name);
    let [bare, gateway] = entrants.map(|entrant| entrant.side);
    Ok(Results { participants, room_size, gateway, bare })
}

async fn sign_in(service: &Service, players: u32) -> Result<Vec<Token>> {
    let backend = Api::new(&service.api, Credential::Token(Token::new(&service.key)))?;
    let token = async |number| backend.player_token(&format!("muster-load-{number}")).await;
    let tokens = stream::iter(0..players).map(token).buffered(16).map_ok(|issued| issued.token);
    tokens.try_collect().await.context("cannot get player tokens with the publisher key")
}

async fn interleave(
    options: &Options,
    round: u16,
    workload: Workload,
    entrants: &mut [Entrant; 2],
) -> Result<()> {
    let slices = options.duration.div_duration_f64(SLICE).ceil() as u32;
    let turn = Turn { workload, rate: options.rate, duration: options.duration / slices };
    let mut totals = <[(Duration, Count); 2]>::default();
    for _ in 0..slices {
        for (entrant, (cpu, count)) in entrants.iter_mut().zip(&mut totals) {
            let name = entrant.name;
            let slice =
                entrant.play(turn).await.with_context(|| format!("cannot measure the {name} server"))?;
            *cpu += slice.0;
            count.absorb(&slice.1)?;
        }
    }
    for (Entrant { name, side, .. }, (cpu, count)) in entrants.iter_mut().zip(totals) {
        ensure!(count.delivered > 0, "the {name} server delivered none of {} messages", count.expected);
        let run = Figures::of(cpu, &count);
        say(format!(
            "round {round}/{}  {name:<7} {:<6} {:>6.0} ns",
            options.rounds,
            workload.key(),
            run.cpu_ns
        ));
        side.runs.push((workload, run));
    }
    Ok(())
}

impl Entrant {
    async fn seat(name: &'static str, pid: u32, plan: &Plan) -> Result<Self> {
        say(format!("seating {} participants at the {name} server", plan.participants));
        let empty = resident_bytes(pid)?;
        let crowd = Crowd::gather(plan).await.with_context(|| format!("cannot fill the {name} server"))?;
        sleep(SETTLE).await;
        let idle = resident_bytes(pid)?;
        let side = Side { memory: Memory { empty, idle, after_play: idle }, runs: Vec::new() };
        Ok(Self { name, pid, crowd, side })
    }

    /// One slice, and the server's CPU time in it.
    async fn play(&mut self, turn: Turn) -> Result<(Duration, Count)> {
        self.crowd.play(Turn { duration: WARM_UP, ..turn }).await?;
        let meter = Meter::start(self.pid)?;
        let count = self.crowd.play(turn).await?;
        Ok((meter.read()?.cpu, count))
    }
}

fn resident_bytes(pid: u32) -> Result<u64> {
    Ok(Meter::start(pid)?.read()?.resident_bytes)
}
