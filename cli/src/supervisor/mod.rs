//! Runs every role as a child process.

mod child;
mod role;

use std::{net::SocketAddr, path::Path, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use muster_shared::http::Readiness;
use serde::Serialize;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::{sleep, timeout},
};
use tracing::level_filters::LevelFilter;

use self::role::{Launch, Role};
use crate::{
    address,
    config::{ApiFlags, MediatorFlags},
    output::Output,
};

/// How long the API may take to reach a mediator that is already running.
const LINK: Duration = Duration::from_secs(15);

pub(crate) struct Supervisor {
    api: Role,
    mediator: Role,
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
    pub(crate) pids: Pids,
}

#[derive(Serialize)]
pub(crate) struct Pids {
    api: u32,
    mediator: u32,
}

impl Supervisor {
    pub(crate) fn new(config: &Path) -> Result<Self> {
        let launch = Launch {
            // Asked once: after an upgrade has replaced the file, the kernel names the deleted one.
            executable: std::env::current_exe().context("cannot find this executable; mount /proc")?,
            config: std::path::absolute(config).context("cannot find the current folder")?,
            log_level: LevelFilter::current().to_string(),
        };
        Ok(Self { api: Role::new("api", launch.clone()), mediator: Role::new("mediator", launch) })
    }

    /// Starts the roles, and pins their addresses so that a restarted one is found where it was.
    pub(crate) async fn start(&mut self, api: ApiFlags, mediator: MediatorFlags) -> Result<Running> {
        self.mediator.flags = mediator.to_args();
        let (mediator_pid, ready) = self.mediator.start().await?;
        let (udp, backend) = ready.udp.zip(ready.backend).context("the mediator gave no address")?;
        self.mediator.flags =
            MediatorFlags { udp: ready.listen, observe: ready.observe, ..mediator }.to_args();

        self.api.flags = api.to_args();
        let (api_pid, ready) = self.api.start().await?;
        let [http, operator] = ready.listen[..] else { bail!("the api gave no addresses") };
        self.api.flags = ApiFlags { http: Some(http), operator: Some(operator), ..api }.to_args();

        if udp.ip().is_loopback() && !http.ip().is_loopback() {
            tracing::warn!(
                "other machines reach the API but not the mediator at {udp}; set --udp and --advertise"
            );
        }
        let Readiness { observers, .. } = timeout(LINK, until_ready(address::reachable(http)))
            .await
            .context("the api did not reach the mediator; see the log above, and check control_socket")?;
        let pids = Pids { api: api_pid, mediator: mediator_pid };
        Ok(Running {
            api: address::url(http),
            operator: address::url(operator),
            udp,
            observers,
            backend,
            pids,
        })
    }

    /// Restarts each role that dies, for as long as this is polled.
    pub(crate) async fn keep_alive(&mut self, output: Output) -> Result<()> {
        tokio::try_join!(self.api.keep_alive(output), self.mediator.keep_alive(output)).map(drop)
    }

    /// Returns once every process is gone.
    pub(crate) async fn stop(mut self) {
        self.api.stop().await;
        self.mediator.stop().await;
    }
}

async fn until_ready(api: SocketAddr) -> Readiness {
    loop {
        if let Ok(readiness) = readiness(api).await {
            return readiness;
        }
        sleep(Duration::from_millis(10)).await;
    }
}

async fn readiness(api: SocketAddr) -> Result<Readiness> {
    let mut stream = TcpStream::connect(api).await?;
    stream.write_all(format!("GET /readyz HTTP/1.0\r\nHost: {api}\r\n\r\n").as_bytes()).await?;
    let mut response = String::new();
    stream.read_to_string(&mut response).await?;
    let (head, body) = response.split_once("\r\n\r\n").context("no HTTP response")?;
    ensure!(head.split(' ').nth(1) == Some("200"), "not ready");
    Ok(serde_json::from_str(body)?)
}
