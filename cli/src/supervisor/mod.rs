//! Runs every role as a child process.

mod child;
mod role;

use std::{net::SocketAddr, path::Path, time::Duration};

use anyhow::{Context, Result, bail};
use muster_shared::http::Readiness;
use nix::sys::prctl::set_child_subreaper;
use serde::Serialize;
use tokio::time::{Instant, sleep, timeout};

use self::{
    child::Ready,
    role::{Kept, Launch},
};
use crate::{
    config::{ApiFlags, Config, GatewayFlags, GatewayRoleFlags, MediatorFlags},
    http,
    output::Output,
    role::Role,
};

/// How long the API may take to reach roles that are already running.
const LINK: Duration = Duration::from_secs(15);

pub(crate) struct Supervisor {
    api: Kept,
    mediator: Kept,
    gateway: Kept,
    is_in_fleet: bool,
}

/// A service that can take joins.
#[derive(Serialize)]
#[serde(tag = "event", rename = "ready")]
pub(crate) struct Running {
    pub(crate) api: String,
    pub(crate) operator: String,
    pub(crate) udp: SocketAddr,
    pub(crate) observers: Vec<SocketAddr>,
    pub(crate) backend: String,
    /// What the gateway's WebSocket listener is bound to.
    gateway: SocketAddr,
    /// The gateway's WebSocket URL, with no path.
    pub(crate) websocket: String,
    pub(crate) quic: Option<String>,
    pub(crate) enet: Option<String>,
    pub(crate) pids: Pids,
}

#[derive(Serialize)]
pub(crate) struct Pids {
    api: u32,
    mediator: u32,
    gateway: u32,
}

impl Supervisor {
    /// The roles get `environment` on top of this process's own.
    pub(crate) fn new(config: &Path, environment: Vec<(&'static str, String)>) -> Result<Self> {
        // An upgraded mediator is the child of one that ends.
        set_child_subreaper(true).context("cannot adopt processes; allow the system call prctl")?;
        let launch = Launch {
            // Asked once: after an upgrade has replaced the file, the kernel names the deleted one.
            executable: std::env::current_exe().context("cannot find this executable; mount /proc")?,
            config: std::path::absolute(config).context("cannot find the current folder")?,
            environment,
        };
        let is_in_fleet = Config::load(config)?.api.fleet.is_some();
        let kept = |role| Kept::new(role, launch.clone());
        Ok(Self {
            api: kept(Role::Api),
            mediator: kept(Role::Mediator),
            gateway: kept(Role::Gateway),
            is_in_fleet,
        })
    }

    /// Starts the roles, and pins their addresses so that a restarted one is found where it was.
    pub(crate) async fn start(
        &mut self,
        api: ApiFlags,
        mediator: MediatorFlags,
        gateway: GatewayFlags,
    ) -> Result<Running> {
        let gateway = GatewayRoleFlags::new(gateway, &api, &mediator);
        self.mediator.flags = mediator.to_args();
        let (mediator_pid, ready) = self.mediator.start().await?;
        let (udp, backend) = ready.udp.zip(ready.backend).context("the mediator gave no address")?;
        self.mediator.flags =
            MediatorFlags { udp: ready.listen, observe: ready.observe, ..mediator }.to_args();

        let gateway = self.start_gateway(gateway).await;
        self.api.flags = api.to_args();
        let (api_pid, ready) = self.api.start().await?;
        let [http, operator] = ready.listen[..] else { bail!("the api gave no addresses") };
        let (api_url, operator_url) = ready.api.zip(ready.operator).context("the api gave no URLs")?;
        self.api.flags = ApiFlags { http: Some(http), operator: Some(operator), ..api }.to_args();

        // It borrows the API's settings, so a mistake in those is reported as the API's first.
        let (gateway_pid, Ready { listen, websocket, quic, enet, .. }) = gateway?;
        let (websocket, &gateway) = websocket.zip(listen.first()).context("the gateway gave no address")?;

        if udp.ip().is_loopback() && !http.ip().is_loopback() {
            tracing::warn!(
                "other machines reach the API but not the mediator at {udp}; set --udp and --advertise"
            );
        }
        let Readiness { observers, .. } = self.await_ready(&api_url).await?;
        let pids = Pids { api: api_pid, mediator: mediator_pid, gateway: gateway_pid };
        Ok(Running {
            api: api_url,
            operator: operator_url,
            udp,
            observers,
            backend,
            gateway,
            websocket,
            quic,
            enet,
            pids,
        })
    }

    async fn await_ready(&mut self, api: &str) -> Result<Readiness> {
        let ready = async {
            // A node is ready only with its store, which may be started at any time after it.
            if self.is_in_fleet {
                return until_ready(api).await;
            }
            timeout(LINK, until_ready(api)).await.context(
                "the api did not reach the other roles; see the log above, and check control_socket and gateway_socket",
            )?
        };
        tokio::select! {
            readiness = ready => readiness,
            error = self.api.ended_early() => Err(error),
            error = self.mediator.ended_early() => Err(error),
            error = self.gateway.ended_early() => Err(error),
        }
    }

    async fn start_gateway(&mut self, mut flags: GatewayRoleFlags) -> Result<(u32, Ready)> {
        self.gateway.flags = flags.to_args();
        let (pid, ready) = self.gateway.start().await?;
        let [quic, enet] = ready.listen_udp;
        flags.own = GatewayFlags { gateway: ready.listen.first().copied(), quic, enet };
        self.gateway.flags = flags.to_args();
        Ok((pid, ready))
    }

    /// Restarts each role that dies, for as long as this is polled.
    pub(crate) async fn keep_alive(&mut self, output: Output) -> Result<()> {
        tokio::try_join!(
            self.api.keep_alive(output),
            self.mediator.keep_alive(output),
            self.gateway.keep_alive(output)
        )
        .map(drop)
    }

    /// Returns once every process is gone.
    pub(crate) async fn stop(mut self) {
        self.api.stop().await;
        self.gateway.stop().await;
        self.mediator.stop().await;
    }
}

async fn until_ready(api: &str) -> Result<Readiness> {
    // The certificate names the public host. This is our own child on this machine, and gets no credential.
    let client =
        http::client().no_proxy().tls_certs_only([]).tls_danger_accept_invalid_certs(true).build()?;
    let ask = async || client.get(format!("{api}/readyz")).send().await?.error_for_status()?.json().await;
    let started = Instant::now();
    loop {
        if let Ok(readiness @ Readiness { gateway: true, .. }) = ask().await {
            return Ok(readiness);
        }
        sleep((started.elapsed() / 10).clamp(Duration::from_millis(10), Duration::from_millis(500))).await;
    }
}
