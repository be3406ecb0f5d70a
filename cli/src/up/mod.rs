//! `muster up` and `muster init`: the whole service on one machine.

mod folder;
mod template;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;
use tokio::signal::unix::Signal;

pub(crate) use self::folder::Folder;
use crate::{
    address,
    admin::{self, Request},
    config::{ApiFlags, Config, DEFAULT_DIR, GatewayFlags, MediatorFlags},
    log, notify,
    output::{Output, printable},
    role::Role,
    stop::{self, Stop},
    supervisor::{Running, Supervisor},
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder for muster.toml, the keys and credentials.env
    #[arg(long, default_value = DEFAULT_DIR)]
    dir: PathBuf,
    #[command(flatten)]
    api: ApiFlags,
    #[command(flatten)]
    mediator: MediatorFlags,
    #[command(flatten)]
    gateway: GatewayFlags,
}

pub(crate) fn init(args: &Args, output: Output) -> Result<()> {
    let folder = Folder::open(&args.dir, &args.api, &args.mediator, &args.gateway)?;
    let (file, credentials) = (folder.config_file(), folder.credentials_file());
    let Config { api, .. } = Config::load(&file)?;
    if !credentials.exists() {
        let [api_url, operator_url] = address::urls(&api, api.listen, api.operator_listen);
        folder.write_credentials(&api_url, &operator_url)?;
    }
    let (file, credentials) = (file.to_string_lossy(), credentials.to_string_lossy());
    let created = folder.is_new();
    output.event(
        json!({"event": "initialised", "created": created, "config": file, "credentials": credentials}),
        if created {
            format!("Wrote {file}, the keys and {credentials}.")
        } else {
            format!("Kept {file} as it is; edit it to change a setting.")
        },
    );
    Ok(())
}

pub(crate) async fn run(args: Args, output: Output) -> Result<()> {
    let (mut stop, hangups) = (Stop::on_signals()?, stop::hangups()?);
    let folder = Folder::open(&args.dir, &args.api, &args.mediator, &args.gateway)?;
    let (file, config) = (folder.config_file(), Config::load(&folder.config_file())?);
    log::configure(config.log);
    let mut supervisor = Supervisor::new(&file, Vec::new())?;
    let serve = async {
        let running = supervisor.start(args.api, args.mediator, args.gateway).await?;
        folder.write_credentials(&running.api, &running.operator)?;
        announce(&running, &folder, output)?;
        notify::ready();
        let control_socket = config.control_socket();
        tokio::select! {
            result = supervisor.keep_alive(output) => result,
            () = pass_on(hangups, &file, &control_socket) => Ok(()),
        }
    };
    let result = tokio::select! {
        result = serve => result,
        () = stop.requested() => Ok(()),
    };
    notify::stopping();
    supervisor.stop().await;
    result
}

/// Reloads the roles at each SIGHUP. Unlike a signal, a request tells when they are done. They log their verdicts.
async fn pass_on(mut hangups: Signal, file: &Path, control_socket: &Path) {
    while hangups.recv().await.is_some() {
        notify::reloading();
        for role in Role::ALL {
            if let Err(error) = admin::ask(role, control_socket, Request::Reload).await {
                tracing::error!("{}", printable(&error.to_string()));
            }
        }
        if let Ok(config) = Config::load(file) {
            log::configure(config.log);
        }
        notify::ready();
    }
}

fn announce(running: &Running, folder: &Folder, output: Output) -> Result<()> {
    let realtime = format!("{}/v1/rooms/{}", running.websocket, folder.tenant()?.0);
    let mut event = json!(running);
    event["realtime"] = realtime.as_str().into();
    output.event(event, "Muster is ready. Ctrl-C stops it.");
    output.note(format!("  API       {}", running.api));
    output.note(format!("  Operator  {}", running.operator));
    output.note(format!("  Mediator  {} (UDP, {})", running.udp, running.backend));
    for observer in &running.observers {
        output.note(format!("  Observer  {observer} (UDP)"));
    }
    output.note(format!("  Rooms     {realtime}"));
    for (name, address) in [("QUIC", &running.quic), ("ENet", &running.enet)] {
        address.iter().for_each(|address| output.note(format!("  {name}      {address} (UDP)")));
    }
    output.note(format!("  Settings  {}", folder.config_file().display()));
    output.note("To host a game from another terminal:");
    output.note(format!("  set -a; . {:?}; set +a", folder.credentials_file()));
    output.note("  muster host --forward 127.0.0.1:7777");
    Ok(())
}
