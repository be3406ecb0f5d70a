//! One `valkey-server` or `redis-server` process.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail};
use nix::sys::signal::Signal;
use redis::{Connection, FromRedisValue};
use tempfile::TempDir;

use super::access::Access;
use crate::service::{Process, port::Port, until};

pub(super) fn find_executable() -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    let find = |name| env::split_paths(&path).map(|dir| dir.join(name)).find(|file| file.is_file());
    ["valkey-server", "redis-server"].into_iter().find_map(find)
}

/// It keeps its ports and its folder while it is stopped.
pub(super) struct Server {
    process: Option<Process>,
    executable: PathBuf,
    access: Access,
    pub(super) port: Port,
    /// For a cluster's own traffic.
    pub(super) bus: Port,
    dir: TempDir,
}

impl Server {
    pub(super) fn new(executable: &Path, access: &Access) -> Result<Self> {
        Ok(Self {
            process: None,
            executable: executable.to_owned(),
            access: access.clone(),
            port: Port::reserve()?,
            bus: Port::reserve()?,
            dir: TempDir::with_prefix("muster-store-")?,
        })
    }

    /// Starts it with no data, and waits until it answers.
    pub(super) fn start(&mut self, directives: &str, flags: &[&str]) -> Result<()> {
        self.kill();
        let (file, log) = (self.dir.path().join("server.conf"), self.dir.path().join("log"));
        // A replica leaves one behind.
        let _ = fs::remove_file(self.dir.path().join("dump.rdb"));
        fs::write(&file, self.access.directives(self.port.number)? + "logfile log\n" + directives)?;
        let mut command = Command::new(&self.executable);
        command.arg(file).args(flags).current_dir(self.dir.path());
        let mut process = Process::spawn_tethered(command)?;
        let answers = until("the store answers", || match process.has_ended()? {
            true => Ok(false),
            false => self.ask::<String>(&["PING"]).map(|_| true),
        });
        if !matches!(answers, Ok(true)) {
            let log = fs::read_to_string(log).unwrap_or_default();
            bail!("the store did not start ({answers:?}):\n{}{log}", process.log());
        }
        self.process = Some(process);
        Ok(())
    }

    pub(super) fn kill(&mut self) {
        self.process = None;
    }

    pub(super) fn signal(&mut self, signal: Signal) -> Result<()> {
        self.process.as_mut().context("the store is stopped")?.signal(signal)
    }

    pub(super) fn connect(&self) -> Result<Connection> {
        self.access.connect(self.port.number)
    }

    pub(super) fn ask<T: FromRedisValue>(&self, words: &[&str]) -> Result<T> {
        Ok(redis::Cmd::new().arg(words).query(&mut self.connect()?)?)
    }

    /// Waits until the answer to `words` holds `text`.
    pub(super) fn wait_for(&self, words: &[&str], text: &str) -> Result<()> {
        until(&format!("{words:?} says {text}"), || match self.ask::<String>(words)? {
            answer if answer.contains(text) => Ok(()),
            answer => bail!("it says {answer}"),
        })
    }
}
