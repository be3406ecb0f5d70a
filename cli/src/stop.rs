//! The ways in which a command is asked to end, or to reload.

use std::{io, sync::Arc, thread};

use anyhow::{Context, Result};
use tokio::{
    signal::unix::{Signal, SignalKind, signal},
    sync::Notify,
};

/// Catches SIGHUP from now on.
pub(crate) fn hangups() -> Result<Signal> {
    signal(SignalKind::hangup()).context("cannot catch SIGHUP")
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Haste {
    AtOnce,
    AfterDrain,
}

/// Catches Ctrl-C and SIGTERM from its creation on.
pub(crate) struct Stop {
    interrupt: Signal,
    terminate: Signal,
    input_closed: Arc<Notify>,
}

impl Stop {
    pub(crate) fn on_signals() -> Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt()).context("cannot catch Ctrl-C")?,
            terminate: signal(SignalKind::terminate()).context("cannot catch SIGTERM")?,
            input_closed: Arc::default(),
        })
    }

    /// Also ends when standard input does. The kernel closes a supervisor's pipe however it dies.
    pub(crate) fn also_on_end_of_input(&self) {
        let input_closed = Arc::clone(&self.input_closed);
        thread::spawn(move || {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            input_closed.notify_one();
        });
    }

    /// Cancel-safe.
    pub(crate) async fn requested(&mut self) {
        self.next().await;
    }

    /// Cancel-safe.
    pub(crate) async fn next(&mut self) -> Haste {
        tokio::select! {
            _ = self.interrupt.recv() => Haste::AtOnce,
            _ = self.terminate.recv() => Haste::AfterDrain,
            () = self.input_closed.notified() => Haste::AtOnce,
        }
    }
}
