//! The service under load: one started here on loopback, or a deployment named on the command line.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use muster_load::service::{Fleet, Options, Service, Store, StoreOptions, Topology};
use muster_sdk::{ClientOptions, Credential, Token, http::Api};

use parking_lot::RwLock;

use crate::report::Worker;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Service")]
pub(crate) struct TargetOptions {
    /// Load your own deployment, with the publisher key in MUSTER_KEY [default: start a service on loopback]
    // It has no environment variable, so that an exported MUSTER_API never redirects load.
    #[arg(long, value_name = "URL", conflicts_with_all = ["muster", "workers", "backend"])]
    api: Option<String>,
    /// With --api, a PEM file with the private CA to trust
    #[arg(long, env = "MUSTER_CA_FILE", value_name = "FILE")]
    ca_file: Option<String>,
    /// The executable to start [default: the muster next to this one]
    #[arg(long, value_name = "PATH")]
    muster: Option<PathBuf>,
    /// The mediator's worker threads [default: one for each of the service's cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    workers: Option<u16>,
    /// The mediator's driver
    #[arg(long, default_value = "auto", value_parser = ["auto", "io_uring", "mmsg"], ignore_case = true)]
    backend: String,
    #[arg(skip)]
    highest_route_quota: bool,
    /// Lines for the `[api]` table of a service that is started here.
    #[arg(skip)]
    api_settings: Vec<String>,
    /// From two on, they are a fleet.
    #[arg(skip)]
    nodes: usize,
}

impl TargetOptions {
    /// A service that is started still checks each route's quota, but a few routes can saturate it.
    pub(crate) fn with_highest_route_quota(&self) -> Self {
        Self { highest_route_quota: true, ..self.clone() }
    }

    pub(crate) fn with_api_settings(&self, lines: &[&str]) -> Self {
        let mut options = self.clone();
        options.api_settings.extend(lines.iter().map(|&line| line.to_owned()));
        options
    }

    pub(crate) fn with_room_for(&self, sessions: u32) -> Self {
        self.with_api_settings(&[&format!("max_sessions = {sessions}")])
    }

    pub(crate) fn with_nodes(&self, nodes: usize) -> Self {
        Self { nodes, ..self.clone() }
    }

    pub(super) fn starts_service(&self) -> bool {
        self.api.is_none()
    }

    pub(super) fn open(&self) -> Result<Target> {
        let Some(url) = &self.api else { return self.start().context("cannot start the service") };
        let key = env::var("MUSTER_KEY").ok().filter(|key| !key.trim().is_empty());
        let key = key.context("--api needs a publisher key of that deployment; put it in MUSTER_KEY")?;
        let read = |path| {
            fs::read_to_string(path).with_context(|| {
                format!("cannot read {path:?} as PEM text; check --ca-file (MUSTER_CA_FILE)")
            })
        };
        let ca_pem = self.ca_file.as_ref().filter(|path| !path.trim().is_empty()).map(read).transpose()?;
        let api = client(url, key.trim(), ca_pem.clone())?;
        let origin = reqwest::Url::parse(url.trim())?.origin().ascii_serialization();
        let url = url.trim().trim_end_matches('/').trim_end_matches("/v1").to_owned();
        Ok(Target { api, url, ca_pem, place: Place::Elsewhere { origin } })
    }

    fn start(&self) -> Result<Target> {
        let executable = muster_executable(self.muster.as_deref())?;
        let (url, key, place) = if self.nodes > 1 {
            let store = StoreOptions::new(Topology::Single).try_start()?;
            let fleet = Fleet::start(&store, self.nodes, |_| self.service(&executable))?;
            (fleet.api.clone(), fleet.node(0).key.clone(), Place::Fleet(Box::new((fleet.into(), store))))
        } else {
            let service = self.service(&executable).start()?;
            (service.api.clone(), service.key.clone(), Place::Here(Box::new(service)))
        };
        Ok(Target { api: client(&url, &key, None)?, ca_pem: None, url, place })
    }

    fn service(&self, executable: &Path) -> Options {
        let mut options = Options::new(executable)
            .backend(&self.backend.to_ascii_lowercase())
            // Every player of the run comes from one address.
            .set("[api]", "connections.per_address = 0");
        if let Some(workers) = self.workers {
            options = options.workers(workers.into());
        }
        options = self.api_settings.iter().fold(options, |options, line| options.set("[api]", line));
        if self.highest_route_quota {
            options = options.set("[[tenant]]", &format!("route_bytes_per_second = {}", u32::MAX));
        }
        options
    }
}

pub(crate) fn muster_executable(given: Option<&Path>) -> Result<PathBuf> {
    let path = match given {
        // A bare name would otherwise be looked up in PATH.
        Some(path) => std::path::absolute(path)?,
        None => env::current_exe()?.with_file_name("muster"),
    };
    ensure!(
        path.is_file(),
        "there is no muster executable at {}; build it with `cargo build --release -p muster`, or give \
         --muster PATH",
        path.display()
    );
    Ok(path)
}

fn client(url: &str, key: &str, ca_pem: Option<String>) -> Result<Api> {
    let mut options = ClientOptions::default();
    options.ca_pem = ca_pem;
    Ok(Api::with_options(url, Credential::Token(Token::new(key)), &options)?)
}

/// Dropping it stops a service that was started here.
pub(crate) struct Target {
    /// Calls with the publisher key.
    pub(crate) api: Api,
    /// With no trailing slash.
    pub(crate) url: String,
    pub(crate) ca_pem: Option<String>,
    place: Place,
}

enum Place {
    Here(Box<Service>),
    Fleet(Box<(RwLock<Fleet>, Store)>),
    Elsewhere { origin: String },
}

impl Target {
    /// The service, if it was started here.
    pub(crate) fn service(&self) -> Option<&Service> {
        match &self.place {
            Place::Here(service) => Some(service),
            Place::Fleet(_) | Place::Elsewhere { .. } => None,
        }
    }

    /// Shows `look` every node that was started here, dead or alive.
    pub(crate) fn with_nodes<T>(&self, look: impl FnOnce(&[Service]) -> T) -> T {
        match &self.place {
            Place::Here(service) => look(std::slice::from_ref(service)),
            Place::Fleet(fleet) => look(fleet.0.read().nodes()),
            Place::Elsewhere { .. } => look(&[]),
        }
    }

    pub(crate) fn fleet(&self) -> Result<&(RwLock<Fleet>, Store)> {
        let Place::Fleet(fleet) = &self.place else {
            anyhow::bail!("this needs a fleet; give --nodes 2 or more")
        };
        Ok(fleet)
    }

    /// The processes whose CPU and memory can be read from here.
    pub(super) fn roles(&self) -> Vec<(&'static str, u32)> {
        match &self.place {
            Place::Here(service) => vec![("api", service.pids.api), ("mediator", service.pids.mediator)],
            Place::Fleet(_) | Place::Elsewhere { .. } => Vec::new(),
        }
    }

    pub(super) fn mediator(&self) -> Option<u32> {
        self.roles().into_iter().find_map(|(role, pid)| (role == "mediator").then_some(pid))
    }

    /// What a mediator that was started here has dropped so far, and what each worker has done.
    pub(super) fn mediator_counts(&self) -> Result<Option<(u64, Vec<Worker>)>> {
        let Place::Here(service) = &self.place else { return Ok(None) };
        let [routes, received, hand_overs] = ["routes", "datagrams_received_total", "hand_overs_total"]
            .map(|name| service.metric_by_worker(&format!("muster_mediator_{name}")));
        let workers = routes?.into_iter().zip(received?).zip(hand_overs?);
        let workers = workers.map(|((routes, received), hand_overs)| Worker { routes, received, hand_overs });
        Ok(Some((service.metric("muster_mediator_drops_total")?, workers.collect())))
    }

    pub(crate) fn describe(&self) -> String {
        match &self.place {
            Place::Here(service) => format!("loopback ({})", service.backend),
            Place::Fleet(_) => self.with_nodes(|nodes| format!("{} nodes on loopback", nodes.len())),
            Place::Elsewhere { origin } => origin.clone(),
        }
    }
}
