//! Starting, pinning, watching and joining the mediator's threads.

use std::{
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, OnceLock},
    thread::{self, JoinHandle},
};

use nix::{
    sched::{CpuSet, sched_getaffinity, sched_setaffinity},
    unistd::Pid,
};

use crate::worker::mailbox::Switchboard;

const THIS_THREAD: Pid = Pid::from_raw(0);

/// Stops and joins its threads when dropped.
pub(crate) struct Threads {
    board: Arc<Switchboard>,
    handles: Vec<JoinHandle<()>>,
    failure: Arc<OnceLock<String>>,
}

impl Threads {
    pub(crate) fn new(workers: usize) -> io::Result<Self> {
        Ok(Self { board: Arc::new(Switchboard::new(workers)?), handles: Vec::new(), failure: Arc::default() })
    }

    pub(crate) fn spawn(
        &mut self,
        name: String,
        body: impl FnOnce(&Switchboard) -> io::Result<()> + Send + 'static,
    ) -> io::Result<()> {
        let (board, failure) = (self.board.clone(), self.failure.clone());
        let handle = thread::Builder::new().name(name.clone()).spawn(move || {
            let cause = match catch_unwind(AssertUnwindSafe(|| body(&board))) {
                Ok(Ok(())) => return,
                Ok(Err(error)) => format!("thread {name} failed: {error}"),
                Err(_) => format!("thread {name} panicked"),
            };
            failure.get_or_init(|| cause);
        })?;
        self.handles.push(handle);
        Ok(())
    }

    pub(crate) fn board(&self) -> &Switchboard {
        &self.board
    }

    /// Why the first thread to die did.
    pub(crate) fn failure(&self) -> Option<String> {
        self.failure.get().cloned()
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.board.stop();
        for handle in self.handles.drain(..) {
            // The thread has caught its own panic.
            let _ = handle.join();
        }
    }
}

/// The cores in this thread's affinity mask; none if it cannot be read.
pub(crate) fn allowed_cores() -> Vec<usize> {
    let Ok(mask) = sched_getaffinity(THIS_THREAD) else { return Vec::new() };
    (0..CpuSet::count()).filter(|&core| mask.is_set(core) == Ok(true)).collect()
}

pub(crate) fn pin_to(core: usize) {
    let mut mask = CpuSet::new();
    if let Err(error) = mask.set(core).and_then(|()| sched_setaffinity(THIS_THREAD, &mask)) {
        tracing::warn!("a worker runs unpinned: {error}; allow the system call sched_setaffinity");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure_of(body: fn(&Switchboard) -> io::Result<()>) -> Option<String> {
        let mut threads = Threads::new(1).unwrap();
        threads.spawn("w".into(), body).unwrap();
        threads.handles.pop().unwrap().join().unwrap();
        threads.failure()
    }

    #[test]
    fn a_thread_that_dies_leaves_its_cause() {
        assert_eq!(failure_of(|_| Ok(())), None);
        assert_eq!(failure_of(|_| Err(io::Error::other("no ring"))).unwrap(), "thread w failed: no ring");
        assert_eq!(failure_of(|_| panic!("a bug")).unwrap(), "thread w panicked");
    }
}
