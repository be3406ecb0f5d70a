//! What this process takes of its machine.

use std::fs;

use muster_shared::control::Sample;
use nix::sys::{
    resource::{Resource, UsageWho, getrlimit, getrusage},
    time::TimeValLike,
};

/// The metrics `muster_ROLE_process_*`. A figure that the system withholds is left out.
pub async fn process_samples(role: &'static str) -> Vec<Sample> {
    // Listing every open descriptor takes a while.
    tokio::task::spawn_blocking(move || measure(role)).await.unwrap_or_default()
}

fn measure(role: &str) -> Vec<Sample> {
    let usage = getrusage(UsageWho::RUSAGE_SELF).ok();
    let cpu = usage.map(|usage| (usage.user_time() + usage.system_time()).num_microseconds().cast_unsigned());
    let open = fs::read_dir("/proc/self/fd").ok().map(|files| files.count() as u64);
    let most = getrlimit(Resource::RLIMIT_NOFILE).ok().map(|(soft, _)| soft);
    let figures = [
        ("cpu_microseconds_total", "User and system time.", cpu),
        ("resident_memory_bytes", "Resident memory.", resident_bytes()),
        ("open_fds", "Open file descriptors.", open),
        ("max_fds", "The limit on open file descriptors.", most),
    ];
    let sample = |(name, help, value): (&str, &str, Option<u64>)| {
        let name = format!("muster_{role}_process_{name}");
        Some(Sample { name, help: help.into(), labels: Vec::new(), value: value? })
    };
    figures.into_iter().filter_map(sample).collect()
}

fn resident_bytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let size = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(size.trim().strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}
