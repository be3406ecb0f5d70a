//! One server's participants. Each crowd is a process, since the limit on open files is a process's.

use std::{env, io::Write, process::Stdio};

use anyhow::{Context, Result};
use nix::sys::{prctl::set_pdeathsig, signal::Signal};
use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdin, ChildStdout, Command},
    runtime::Builder,
    sync::mpsc,
};

use super::{
    participant::Plan,
    traffic::{Count, Traffic, Turn},
};

/// Takes a [`Plan`] and then [`Turn`]s, a JSON line each, and answers each with a line. It is killed when dropped.
pub(super) struct Crowd {
    _child: Child,
    orders: ChildStdin,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Crowd {
    /// Returns once everyone is in their room.
    pub(super) async fn gather(plan: &Plan) -> Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command.arg("crowd").stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn().context("cannot start the participants' process")?;
        let (orders, answers) = child.stdin.take().zip(child.stdout.take()).context("it has no pipes")?;
        let mut crowd = Self { _child: child, orders, answers: BufReader::new(answers).lines() };
        crowd.ask(plan).await.map(|()| crowd)
    }

    pub(super) async fn play(&mut self, turn: Turn) -> Result<Count> {
        self.ask(&turn).await
    }

    async fn ask<T: DeserializeOwned>(&mut self, order: &impl Serialize) -> Result<T> {
        self.orders.write_all(format!("{}\n", serde_json::to_string(order)?).as_bytes()).await?;
        let answer = self.answers.next_line().await?.context("the participants' process has ended")?;
        serde_json::from_str::<Result<T, String>>(&answer)?.map_err(anyhow::Error::msg)
    }
}

/// The hidden subcommand.
pub(crate) fn run() -> Result<()> {
    set_pdeathsig(Signal::SIGKILL)?;
    // The participants answer pings while this waits for an order.
    let (sender, mut orders) = mpsc::channel(1);
    std::thread::spawn(move || std::io::stdin().lines().try_for_each(|line| sender.blocking_send(line)));
    Builder::new_current_thread().enable_all().build()?.block_on(async {
        let plan = serde_json::from_str(&orders.recv().await.context("no plan came")??)?;
        let mut traffic = match Traffic::open(&plan).await {
            Ok(traffic) => answer(Ok(())).map(|()| traffic)?,
            Err(error) => return answer::<()>(Err(error)),
        };
        while let Some(line) = orders.recv().await {
            answer(traffic.play(serde_json::from_str(&line?)?).await)?;
        }
        Ok(())
    })
}

fn answer<T: Serialize>(result: Result<T>) -> Result<()> {
    let line = serde_json::to_string(&result.map_err(|error| format!("{error:#}")))?;
    Ok(writeln!(std::io::stdout(), "{line}")?)
}
