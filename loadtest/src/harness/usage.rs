//! A process's CPU time and memory.

use std::{fs, time::Duration};

use anyhow::{Context, Result};
use nix::{time::ClockId, unistd::Pid};

use crate::report::RoleCost;

/// Reads a process's CPU clock, which counts nanoseconds over all its threads, past and present. The
/// kernel's io_uring workers are among them.
pub(crate) struct Meter {
    pid: u32,
    clock: ClockId,
    at_start: Duration,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Usage {
    /// Since the meter was started.
    pub(crate) cpu: Duration,
    pub(crate) resident_bytes: u64,
    pub(crate) peak_resident_bytes: u64,
}

impl Meter {
    pub(crate) fn start(pid: u32) -> Result<Self> {
        let clock = ClockId::pid_cpu_clock_id(Pid::from_raw(pid.cast_signed()))
            .with_context(|| format!("process {pid} has no CPU clock"))?;
        Ok(Self { pid, clock, at_start: clock.now()?.into() })
    }

    pub(crate) fn read(&self) -> Result<Usage> {
        let cpu = Duration::from(self.clock.now().context("cannot read its CPU clock")?);
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid))?;
        let bytes = |field| status_bytes(&status, field).context("cannot read its memory use");
        Ok(Usage {
            cpu: cpu.saturating_sub(self.at_start),
            resident_bytes: bytes("VmRSS:")?,
            peak_resident_bytes: bytes("VmHWM:")?,
        })
    }
}

impl Usage {
    pub(super) fn of_role(&self, operation: &str) -> RoleCost {
        RoleCost {
            operation: operation.to_owned(),
            cpu_ns: self.cpu.as_nanos() as u64,
            resident_bytes: self.resident_bytes,
            peak_resident_bytes: self.peak_resident_bytes,
        }
    }
}

fn status_bytes(status: &str, field: &str) -> Option<u64> {
    let value = status.lines().find_map(|line| line.strip_prefix(field))?;
    Some(value.trim().strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_that_has_ended_still_counts() {
        let (meter, work) = (Meter::start(std::process::id()).unwrap(), Duration::from_millis(20));
        let spin = move || while Duration::from(ClockId::CLOCK_THREAD_CPUTIME_ID.now().unwrap()) < work {};
        std::thread::spawn(spin).join().unwrap();
        assert!(meter.read().unwrap().cpu >= work);
    }

    #[test]
    fn memory_is_read_in_bytes() {
        let status = "VmHWM:\t    9000 kB\nVmRSS:\t    2048 kB\n";
        assert_eq!(status_bytes(status, "VmRSS:"), Some(2 << 20));
        assert_eq!(status_bytes("State:\tZ (zombie)\n", "VmRSS:"), None);
    }
}
