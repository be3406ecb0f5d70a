//! The service under load: one started here on loopback, or a deployment named on the command line.

use std::{env, path::PathBuf};

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use muster_load::service::{Options, Service};
use muster_sdk::{Credential, Token, http::Api};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Service")]
pub(crate) struct TargetOptions {
    /// Load your own deployment, with the publisher key in MUSTER_KEY [default: start a service on loopback]
    // It has no environment variable, so that an exported MUSTER_API never redirects load.
    #[arg(long, value_name = "URL", conflicts_with_all = ["muster", "workers", "backend"])]
    api: Option<String>,
    /// The executable to start [default: the muster next to this one]
    #[arg(long, value_name = "PATH")]
    muster: Option<PathBuf>,
    /// The mediator's worker threads [default: one for each of the service's cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    workers: Option<u16>,
    /// The mediator's driver
    #[arg(long, default_value = "auto", value_parser = ["auto", "io_uring", "mmsg"], ignore_case = true)]
    backend: String,
}

impl TargetOptions {
    pub(super) fn starts_service(&self) -> bool {
        self.api.is_none()
    }

    pub(super) fn open(&self) -> Result<Target> {
        let Some(url) = &self.api else {
            let service = self.start()?;
            return Ok(Target {
                api: client(&service.api, &service.key)?,
                place: Place::Here(Box::new(service)),
            });
        };
        let key = env::var("MUSTER_KEY").ok().filter(|key| !key.trim().is_empty());
        let key = key.context("--api needs a publisher key of that deployment; put it in MUSTER_KEY")?;
        let api = client(url, key.trim())?;
        let origin = reqwest::Url::parse(url.trim())?.origin().ascii_serialization();
        Ok(Target { api, place: Place::Elsewhere { origin } })
    }

    fn start(&self) -> Result<Service> {
        let mut options = Options::new(self.executable()?).backend(&self.backend.to_ascii_lowercase());
        if let Some(workers) = self.workers {
            options = options.workers(workers.into());
        }
        options.start().context("cannot start the service")
    }

    fn executable(&self) -> Result<PathBuf> {
        let path = match &self.muster {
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
}

fn client(url: &str, key: &str) -> Result<Api> {
    Ok(Api::new(url, Credential::Token(Token::new(key)))?)
}

/// Dropping it stops a service that was started here.
pub(crate) struct Target {
    /// Calls with the publisher key.
    pub(crate) api: Api,
    place: Place,
}

enum Place {
    Here(Box<Service>),
    Elsewhere { origin: String },
}

impl Target {
    /// The processes whose CPU and memory can be read from here.
    pub(super) fn roles(&self) -> Vec<(&'static str, u32)> {
        match &self.place {
            Place::Here(service) => vec![("api", service.pids.api), ("mediator", service.pids.mediator)],
            Place::Elsewhere { .. } => Vec::new(),
        }
    }

    pub(crate) fn describe(&self) -> String {
        match &self.place {
            Place::Here(service) => format!("loopback ({})", service.backend),
            Place::Elsewhere { origin } => origin.clone(),
        }
    }
}
