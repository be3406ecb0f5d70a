//! A precise timer, on the kernel's timerfd.

use std::{
    io,
    os::fd::{AsFd, AsRawFd, RawFd},
    time::Instant,
};

use nix::sys::timerfd::{ClockId, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};
use tokio::io::{Interest, unix::AsyncFd};

/// Tokio's timers round up to a millisecond, which every latency would then include.
pub(crate) struct Alarm(AsyncFd<Timer>);

struct Timer(TimerFd);

impl AsRawFd for Timer {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_fd().as_raw_fd()
    }
}

impl Alarm {
    #[expect(unsafe_code, reason = "tokio has no safe way to watch a timerfd")]
    pub(crate) fn new() -> io::Result<Self> {
        let timer =
            TimerFd::new(ClockId::CLOCK_MONOTONIC, TimerFlags::TFD_NONBLOCK | TimerFlags::TFD_CLOEXEC)?;
        // SAFETY: `Timer` owns its descriptor, never replaces it, and closes it only when dropped.
        Ok(Self(unsafe { AsyncFd::register_with_interest(Timer(timer), Interest::READABLE) }?))
    }

    pub(crate) async fn sleep_until(&self, due: Instant) -> io::Result<()> {
        let left = || Some(due.saturating_duration_since(Instant::now())).filter(|left| !left.is_zero());
        if left().is_none() {
            // Catching up must not starve the operations under way.
            tokio::task::yield_now().await;
        }
        while let Some(left) = left() {
            // Setting the timer also resets it, so it is never read.
            self.0.get_ref().0.set(Expiration::OneShot(left.into()), TimerSetTimeFlags::empty())?;
            self.0.readable().await?.clear_ready();
        }
        Ok(())
    }
}
