//! The kernel's and this process's limits.

use super::machine::Machine;
use crate::client::doctor::finding::{Finding, Status};

/// What each of the mediator's sockets asks for, each way.
const BUFFER_BYTES: u64 = 4 << 20;
/// A worker's rings at the default sizes, with room to spare.
const LOCKED_BYTES_PER_WORKER: u64 = 128 << 10;
/// An event stream for each of the default 100,000 sessions, and players' requests beside them.
const DESCRIPTORS: u64 = 131_072;
/// Each host takes a TCP entry and a UDP entry.
const CONNTRACK_ENTRIES: u64 = 2 * DESCRIPTORS;

pub(super) fn socket_buffers(machine: &Machine) -> Finding {
    let limits = machine.sysctl("net.core.rmem_max").zip(machine.sysctl("net.core.wmem_max"));
    let Some((receive, send)) = limits else { return unreadable("buffers", "net.core.rmem_max") };
    let found = format!(
        "a socket may hold {} in and {} out, and the mediator asks for {}",
        size(receive),
        size(send),
        size(BUFFER_BYTES)
    );
    let remedy = format!(
        "bursts will be dropped unless you run `sysctl -w net.core.rmem_max={} net.core.wmem_max={}`, which \
         deploy/sysctl/60-muster.conf makes permanent",
        receive.max(BUFFER_BYTES),
        send.max(BUFFER_BYTES)
    );
    judge("buffers", receive.min(send) >= BUFFER_BYTES, &found, &remedy)
        .with("rmem_max", receive)
        .with("wmem_max", send)
}

pub(super) fn locked_memory(machine: &Machine) -> Finding {
    let Some(limit) = machine.limit("Max locked memory") else { return unreadable("memlock", "the limit") };
    let workers = machine.allowed_cores().len().max(1) as u64;
    let wanted = workers * LOCKED_BYTES_PER_WORKER;
    let found = format!(
        "the limit is {}, and a worker on each core locks up to {} in all",
        size(limit),
        size(wanted)
    );
    let remedy = "rings will shrink unless you raise it: `ulimit -l 65536`, LimitMEMLOCK=64M in a unit, or \
                  --ulimit memlock=67108864 in Docker";
    judge("memlock", limit >= wanted, &found, remedy).with("limit_bytes", (limit < u64::MAX).then_some(limit))
}

pub(super) fn descriptors(machine: &Machine) -> Finding {
    let Some(limit) = machine.limit("Max open files") else { return unreadable("descriptors", "the limit") };
    let found = format!("a process may open {limit} files, and the API needs one for each connected host");
    let remedy = "for more hosts, raise it: `ulimit -n 524288`, LimitNOFILE=524288 in a unit, or --ulimit \
                  nofile=524288 in Docker";
    judge("descriptors", limit >= DESCRIPTORS, &found, remedy).with("limit", limit)
}

pub(super) fn conntrack(machine: &Machine) -> Finding {
    let value = |name| machine.sysctl(&format!("net.netfilter.nf_conntrack_{name}"));
    let Some((count, max)) = value("count").zip(value("max")) else {
        return Finding::new("conntrack", Status::Ok, "not loaded, so no table of flows can fill");
    };
    let found = format!("{count} of {max} entries are in use");
    let remedy = format!(
        "a full table drops packets, so exempt the mediator's UDP ports with a `notrack` rule, or run \
         `sysctl -w net.netfilter.nf_conntrack_max={}`",
        max.saturating_mul(2).max(4 * CONNTRACK_ENTRIES)
    );
    judge("conntrack", max >= CONNTRACK_ENTRIES && count < max / 2, &found, &remedy)
        .with("count", count)
        .with("max", max)
}

fn judge(check: &'static str, fine: bool, found: &str, remedy: &str) -> Finding {
    if fine { Finding::new(check, Status::Ok, found) } else { Finding::warning(check, found, remedy) }
}

fn unreadable(check: &'static str, what: &str) -> Finding {
    Finding::new(check, Status::Info, format!("/proc does not show {what}; in a container, check its host"))
}

fn size(bytes: u64) -> String {
    match bytes {
        u64::MAX => "unlimited".to_owned(),
        1.. if bytes.is_multiple_of(1 << 20) => format!("{} MiB", bytes >> 20),
        _ => format!("{} KiB", bytes >> 10),
    }
}
