//! One entrant, running, and the flows through it.

use std::{
    net::{Ipv4Addr, SocketAddr, UdpSocket},
    path::Path,
};

use anyhow::{Context, Result};
use muster_load::service::{self, Process, Service};
use muster_sdk::{Credential, Token, http::Api};

use super::{
    Options, forwarder,
    lineup::{Entrant, Program},
    peers::TurnServer,
    turn,
    workload::PAYLOAD_BYTES,
};
use crate::traffic::{Flow, Framing, Routes, Traffic};

/// Both quotas are charged for every datagram, and are too high to drop any.
const QUOTAS: &str = "route_bytes_per_second = 1000000000\nrelay_bytes_per_second = 2000000000";

/// Dropping it stops the server.
pub(super) enum Server {
    Muster(Box<Service>),
    Forwarder(Process, SocketAddr),
    Turn(TurnServer),
}

impl Server {
    pub(super) fn start(entrant: &Entrant, options: &Options) -> Result<Self> {
        Ok(match &entrant.program {
            Program::Muster { executable } => {
                Self::Muster(Box::new(muster(executable, &options.mediator_setting)?))
            }
            Program::Forwarder => {
                let (process, address) = forwarder::start(entrant.name, options.latency_budget_us())?;
                Self::Forwarder(process, address)
            }
            Program::Coturn { executable, options } => Self::Turn(TurnServer::coturn(executable, options)?),
            Program::TurnRs { executable } => Self::Turn(TurnServer::turn_rs(executable)?),
        })
    }

    /// The process that relays.
    pub(super) fn pid(&self) -> u32 {
        match self {
            Self::Muster(service) => service.pids.mediator,
            Self::Forwarder(process, _) => process.pid(),
            Self::Turn(server) => server.daemon.pid(),
        }
    }

    pub(super) async fn open(&self, flows: u16) -> Result<Traffic> {
        match self {
            Self::Muster(service) => {
                let api = Api::new(&service.api, Credential::Token(Token::new(&service.key)))?;
                Routes::open(&api, flows.into(), flows.into()).await?.into_traffic(false)
            }
            Self::Forwarder(_, address) => pairs(flows, *address, |_, receiver| {
                let header = receiver.local_addr()?.port().to_be_bytes().into();
                Ok(Framing::Prefixed { header, arrives_behind: muster_benches::HEADER_BYTES })
            }),
            Self::Turn(server) => pairs(flows, server.daemon.address, |sender, receiver| {
                server.connect(sender, receiver)?;
                let header = turn::header(PAYLOAD_BYTES).into();
                Ok(Framing::Prefixed { header, arrives_behind: server.arriving_header_bytes() })
            }),
        }
    }
}

fn muster(executable: &Path, settings: &[String]) -> Result<Service> {
    let options = service::Options::new(executable).workers(1).set("[[tenant]]", QUOTAS);
    settings.iter().fold(options, |options, line| options.set("[mediator]", line)).start()
}

fn pairs(
    count: u16,
    destination: SocketAddr,
    connect: impl Fn(&UdpSocket, &UdpSocket) -> Result<Framing>,
) -> Result<Traffic> {
    let bind = |_| UdpSocket::bind((Ipv4Addr::LOCALHOST, 0));
    let sockets: Vec<_> = (0..2 * usize::from(count))
        .map(bind)
        .collect::<Result<_, _>>()
        .context("cannot open two sockets for each flow; lower --flows or raise `ulimit -n`")?;
    let flow = |from: usize| {
        let to = from + 1;
        Ok(Flow { from, to, destination, framing: connect(&sockets[from], &sockets[to])? })
    };
    let flows = (0..sockets.len()).step_by(2).map(flow).collect::<Result<_>>()?;
    Traffic::new(sockets, flows)
}
