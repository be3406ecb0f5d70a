//! Work that must give way to the thread that sends. Linux keeps a niceness for each thread, which the
//! threads and processes that it starts inherit.

use std::thread::{self, JoinHandle};

use anyhow::{Result, anyhow};

/// A third of a normal thread's share: enough to keep leases and joins going on a saturated core.
const NICENESS: i32 = 5;

fn give_way<T>(work: impl FnOnce() -> T) -> T {
    // Where that is forbidden, the report's lateness shows what it cost.
    let _ = rustix::process::nice(NICENESS);
    work()
}

/// Waits for `work`.
pub(in crate::scenario) fn in_background<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| scope.spawn(|| give_way(work)).join()).map_err(|_| anyhow!("a thread panicked"))?
}

pub(in crate::scenario) fn spawn_in_background<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<JoinHandle<T>> {
    Ok(thread::Builder::new().spawn(|| give_way(work))?)
}
