//! The lab's hold on the game's processes.

use std::{
    env,
    io::{BufRead, BufReader, Write},
    os::fd::AsFd,
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use muster_load::service::DEADLINE;
use muster_sdk::{Path, RelayPolicy};
use nix::poll::{PollFd, PollFlags, ppoll};

use super::{
    network::Namespace,
    peer::{Mode, Order, Status, Stream},
    station::Station,
};

pub(super) const POLL: Duration = Duration::from_millis(100);
/// Enough that some of them left after the sender had moved too.
const PROOF_OF_PATH: u32 = 3;

/// A running game. Dropping it kills it, with no goodbye.
pub(super) struct Player {
    child: Child,
    orders: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Player {
    /// The command for a guest's game.
    pub(super) fn guest(station: &Station) -> Result<Command> {
        let mut command = Command::new(env::current_exe()?);
        command
            .args(["nat-peer", &station.api.to_string(), &station.service.tenant])
            .env_remove("MUSTER_KEY");
        Ok(command)
    }

    pub(super) fn publisher(station: &Station) -> Result<Command> {
        let mut command = Self::guest(station)?;
        command.env("MUSTER_KEY", &station.service.key);
        Ok(command)
    }

    pub(super) fn start(machine: &Namespace, mut command: Command) -> Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = machine.enter(|| command.spawn().context("cannot start a peer"))?;
        let (orders, answers) = child.stdin.take().zip(child.stdout.take()).context("a peer has no pipes")?;
        Ok(Self { child, orders, answers: BufReader::new(answers) })
    }

    pub(super) fn tell(&mut self, order: &Order) -> Result<Status> {
        writeln!(self.orders, "{}", serde_json::to_string(order)?).context("a peer has ended")?;
        let answers = PollFd::new(self.answers.get_ref().as_fd(), PollFlags::POLLIN);
        ensure!(ppoll(&mut [answers], Some(DEADLINE.into()), None)? > 0, "a peer hangs");
        let mut line = String::new();
        ensure!(self.answers.read_line(&mut line)? > 0, "a peer has ended");
        Ok(serde_json::from_str(&line)?)
    }

    pub(super) fn status(&mut self) -> Result<Status> {
        self.tell(&Order::Report)
    }

    /// Polls until `found` gives something. `what` names it for the error.
    pub(super) fn until<T>(&mut self, what: &str, found: impl Fn(&Status) -> Option<T>) -> Result<T> {
        let deadline = Instant::now() + DEADLINE;
        loop {
            let status = self.status()?;
            match found(&status) {
                Some(found) => return Ok(found),
                None if status.failure.is_some() || Instant::now() > deadline => {
                    bail!("waited in vain for {what}: {:?}, {:?}", status.failure, status.streams)
                }
                None => thread::sleep(POLL),
            }
        }
    }

    /// The stream with its first peer, once that is `ready`.
    pub(super) fn stream(&mut self, what: &str, ready: impl Fn(&Stream) -> bool) -> Result<Stream> {
        self.until(what, |status| status.streams.values().next().filter(|stream| ready(stream)).cloned())
    }
}

impl Drop for Player {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub(super) fn plays_on(stream: &Stream, path: Path) -> bool {
    stream.path() == Some(path) && stream.received_on_path >= PROOF_OF_PATH && stream.ended.is_none()
}

/// How a match is played.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    pub(super) mode: Mode,
    pub(super) relay: RelayPolicy,
    /// Between two datagrams, in each direction.
    pub(super) interval: Duration,
}

/// A host and its client.
pub(super) struct Match {
    pub(super) host: Player,
    pub(super) client: Player,
    pub(super) code: String,
    mode: Mode,
}

impl Match {
    /// Starts the two games, and leaves the client about to ask.
    pub(super) fn at(station: &Station, host: &Namespace, client: &Namespace, terms: Terms) -> Result<Self> {
        let host = Player::start(host, Player::publisher(station)?)?;
        Self::between(host, Player::start(client, Player::guest(station)?)?, terms)
    }

    pub(super) fn between(mut host: Player, mut client: Player, terms: Terms) -> Result<Self> {
        host.tell(&Order::Send(0, terms.interval))?;
        host.tell(&Order::Host(terms.mode, terms.relay))?;
        client.tell(&Order::Send(0, terms.interval))?;
        client.tell(&Order::Prepare)?;
        let code = host.until("the listing", |status| status.code.clone())?;
        Ok(Self { host, client, code, mode: terms.mode })
    }

    pub(super) fn join(&mut self) -> Result<()> {
        self.client.tell(&Order::Join(self.mode, self.code.clone())).map(drop)
    }

    /// The host's stream and the client's, once each is `ready`.
    pub(super) fn streams(&mut self, what: &str, ready: impl Fn(&Stream) -> bool) -> Result<[Stream; 2]> {
        let client = self.client.stream(&format!("{what} at the client"), &ready)?;
        Ok([self.host.stream(&format!("{what} at the host"), &ready)?, client])
    }

    pub(super) fn play_on(&mut self, path: Path) -> Result<[Stream; 2]> {
        self.streams(&format!("play on `{path}`"), |stream| plays_on(stream, path))
    }

    /// Waits until each side has received `count` more datagrams.
    pub(super) fn play_more(&mut self, count: u32) -> Result<[Stream; 2]> {
        let [host, client] = self.streams("a connection", |_| true)?.map(|stream| stream.received + count);
        let host = self.host.stream("more data at the host", |stream| stream.received >= host)?;
        Ok([host, self.client.stream("more data at the client", |stream| stream.received >= client)?])
    }
}
