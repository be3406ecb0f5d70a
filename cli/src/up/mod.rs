//! `muster up`: the whole service on one machine.

mod folder;
mod template;

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

pub(crate) use self::folder::Folder;
use crate::{
    config::{ApiFlags, MediatorFlags},
    output::Output,
    stop::Stop,
    supervisor::{Running, Supervisor},
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder for muster.toml, the keys and credentials.env
    #[arg(long, default_value = "muster-data")]
    dir: PathBuf,
    #[command(flatten)]
    api: ApiFlags,
    #[command(flatten)]
    mediator: MediatorFlags,
}

pub(crate) async fn run(args: Args, output: Output) -> Result<()> {
    let mut stop = Stop::on_signals()?;
    let folder = Folder::open(&args.dir, &args.api, &args.mediator)?;
    let mut supervisor = Supervisor::new(&folder.config_file())?;
    let serve = async {
        let running = supervisor.start(args.api, args.mediator).await?;
        folder.write_credentials(&running.api)?;
        announce(&running, &folder, output);
        supervisor.keep_alive(output).await
    };
    let result = tokio::select! {
        result = serve => result,
        () = stop.requested() => Ok(()),
    };
    supervisor.stop().await;
    result
}

fn announce(running: &Running, folder: &Folder, output: Output) {
    output.event(json!(running), "Muster is ready. Ctrl-C stops it.");
    output.note(format!("  API       {}", running.api));
    output.note(format!("  Operator  {}", running.operator));
    output.note(format!("  Mediator  {} (UDP, {})", running.udp, running.backend));
    for observer in &running.observers {
        output.note(format!("  Observer  {observer} (UDP)"));
    }
    output.note(format!("  Settings  {}", folder.config_file().display()));
    output.note("To host a game from another terminal:");
    output.note(format!("  set -a; . {:?}; set +a", folder.credentials_file()));
    output.note("  muster host --forward 127.0.0.1:7777");
}
