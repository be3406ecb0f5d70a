//! What the API's process takes of its machine.

use std::fs;

use nix::sys::{
    resource::{Resource, UsageWho, getrlimit, getrusage},
    time::TimeValLike,
};

use super::Exposition;

/// A figure that the system withholds is left out.
pub(super) struct Process {
    cpu_microseconds: Option<i64>,
    resident_bytes: Option<u64>,
    open_files: Option<usize>,
    most_files: Option<u64>,
}

impl Process {
    /// Blocks: it lists every open descriptor.
    pub(super) fn measure() -> Self {
        let usage = getrusage(UsageWho::RUSAGE_SELF).ok();
        Self {
            cpu_microseconds: usage.map(|usage| (usage.user_time() + usage.system_time()).num_microseconds()),
            resident_bytes: resident_bytes(),
            open_files: fs::read_dir("/proc/self/fd").ok().map(Iterator::count),
            most_files: getrlimit(Resource::RLIMIT_NOFILE).ok().map(|(soft, _)| soft),
        }
    }

    pub(super) fn expose(&self, out: &mut Exposition) {
        if let Some(microseconds) = self.cpu_microseconds {
            out.api("process_cpu_seconds_total", "User and system time.", &[], microseconds as f64 / 1e6);
        }
        if let Some(bytes) = self.resident_bytes {
            out.api("process_resident_memory_bytes", "Resident memory.", &[], bytes);
        }
        if let Some(open) = self.open_files {
            out.api("process_open_fds", "Open file descriptors.", &[], open);
        }
        if let Some(most) = self.most_files {
            out.api("process_max_fds", "The limit on open file descriptors.", &[], most);
        }
    }
}

fn resident_bytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let size = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(size.trim().strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}
