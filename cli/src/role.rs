//! `muster api` and `muster mediator`: one role in this process.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, bail};
use muster_api::Api;
use muster_mediator::Mediator;
use serde_json::json;

use crate::{
    address,
    config::{ApiFlags, Config, MediatorFlags},
    output::Output,
    stop::Stop,
};

/// `sun_path`, less its closing zero.
const SOCKET_PATH_BYTES: usize = 107;
/// How long a dead mediator thread may go unnoticed.
const HEALTH_CHECK: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
struct Process {
    /// The muster.toml to run
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// End when standard input does; this is how `up` ties its children's lives to its own
    #[arg(long, hide = true)]
    supervised: bool,
}

#[derive(clap::Args)]
pub(crate) struct ApiArgs {
    #[command(flatten)]
    process: Process,
    #[command(flatten)]
    flags: ApiFlags,
}

#[derive(clap::Args)]
pub(crate) struct MediatorArgs {
    #[command(flatten)]
    process: Process,
    #[command(flatten)]
    flags: MediatorFlags,
}

pub(crate) async fn api(args: ApiArgs, output: Output) -> Result<()> {
    let mut stop = args.process.stop()?;
    let api = start_api(&args).await.map_err(|error| args.process.refuse(error, output))?;
    let (listen, operator_listen) = (api.public_address(), api.operator_address());
    let (url, operator) = (address::url(listen), address::url(operator_listen));
    output.event(
        json!({"event": "ready", "api": url, "operator": operator, "listen": [listen, operator_listen]}),
        format!("The API is at {url}, and at {operator} for operators."),
    );
    stop.requested().await;
    api.shutdown().await;
    Ok(())
}

async fn start_api(args: &ApiArgs) -> Result<Api> {
    let mut config = Config::load(&args.process.config)?;
    args.flags.apply(&mut config.api);
    config.validate_api()?;
    let secrets = config.api_secrets()?;
    let socket = within_reach(config.control_socket()?)?;
    let base_dir = config.control_socket()?.with_file_name("");
    let (state_dir, operators) = (base_dir.clone(), Vec::new());
    Ok(Api::start(muster_api::Setup {
        config: config.api,
        tenants: config.tenants,
        operators,
        secrets,
        control_socket: socket,
        state_dir,
        base_dir,
    })
    .await?)
}

pub(crate) async fn mediator(args: MediatorArgs, output: Output) -> Result<()> {
    let mut stop = args.process.stop()?;
    let mediator = start_mediator(&args).map_err(|error| args.process.refuse(error, output))?;
    let udp = *mediator.addresses().first().context("the mediator has no address")?;
    let backend = mediator.backend().to_string();
    output.event(
        json!({
            "event": "ready", "udp": udp, "backend": backend,
            "listen": mediator.local_addresses(), "observe": mediator.local_observers(),
        }),
        format!("The mediator is at {udp} (UDP, {backend})."),
    );
    tokio::select! {
        () = stop.requested() => Ok(()),
        error = failure(&mediator) => bail!("the mediator failed: {error}; start it again"),
    }
}

async fn failure(mediator: &Mediator) -> String {
    loop {
        if let Some(cause) = mediator.failed() {
            return cause;
        }
        tokio::time::sleep(HEALTH_CHECK).await;
    }
}

fn start_mediator(args: &MediatorArgs) -> Result<Mediator> {
    let mut config = Config::load(&args.process.config)?;
    args.flags.apply(&mut config.mediator);
    config.validate_mediator()?;
    let grant_key = config.grant_key()?;
    Ok(Mediator::start(&config.mediator, &grant_key.into(), &within_reach(config.control_socket()?)?)?)
}

impl Process {
    fn stop(&self) -> Result<Stop> {
        let stop = Stop::on_signals()?;
        if self.supervised {
            stop.also_on_end_of_input();
        }
        Ok(stop)
    }

    /// Leaves it to a supervisor to report why the role did not start, so that the user reads it once.
    fn refuse(&self, error: anyhow::Error, output: Output) -> anyhow::Error {
        if self.supervised {
            output.event(json!({"event": "failed", "message": format!("{error:#}")}), "");
            std::process::exit(1);
        }
        error
    }
}

/// A Unix socket's address is short, so a socket in a deep folder is named from inside that folder.
/// Every relative path must have been used before this.
fn within_reach(socket: PathBuf) -> Result<PathBuf> {
    match (socket.parent(), socket.file_name()) {
        (Some(folder), Some(name)) if socket.as_os_str().len() > SOCKET_PATH_BYTES => {
            std::env::set_current_dir(folder)
                .with_context(|| format!("control_socket: create the folder {}", folder.display()))?;
            Ok(PathBuf::from(".").join(name))
        }
        _ => Ok(socket),
    }
}
