//! Turns Ctrl-C, SIGTERM and a closed terminal into an error, so that everything is cleaned up on the way out.

use std::{fmt, io, time::Duration};

use anyhow::Result;
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::watch,
    time::timeout,
};

/// How long a signal that has come may take to be noticed.
const NOTICE: Duration = Duration::from_millis(50);

#[derive(Debug)]
pub(crate) struct Interrupted;

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("interrupted, so there is no report")
    }
}

impl std::error::Error for Interrupted {}

pub(crate) struct Stop(watch::Receiver<bool>);

impl Stop {
    pub(crate) fn listen() -> io::Result<Self> {
        let (sender, receiver) = watch::channel(false);
        for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
            let (mut signals, sender) = (signal(kind)?, sender.clone());
            tokio::spawn(async move {
                signals.recv().await;
                sender.send_replace(true);
            });
        }
        Ok(Self(receiver))
    }

    /// A terminal's Ctrl-C also reaches a service that is starting, and is then the real cause of `error`.
    pub(crate) async fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        let asked = timeout(NOTICE, self.unless_asked::<()>(std::future::pending())).await;
        asked.ok().and_then(Result::err).unwrap_or(error)
    }

    /// Does `work`, or gives it up with [`Interrupted`].
    pub(crate) async fn unless_asked<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut asked = self.0.clone();
        tokio::select! {
            biased;
            _ = asked.wait_for(|asked| *asked) => Err(Interrupted.into()),
            result = work => result,
        }
    }
}
