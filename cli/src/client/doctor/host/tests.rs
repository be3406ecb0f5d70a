//! Each check, on a folder that stands in for `/`.

use std::fs;

use super::{Machine, examine};
use crate::client::doctor::finding::{Finding, Status};

const LIMITS: &str = "proc/self/limits";
const STATUS: &str = "proc/self/status";
const TUNED: &[(&str, &str)] = &[
    ("proc/sys/kernel/osrelease", "6.12.9-amd64"),
    ("proc/sys/kernel/io_uring_disabled", "0"),
    ("proc/sys/net/core/rmem_max", "4194304"),
    ("proc/sys/net/core/wmem_max", "8388608"),
    ("proc/sys/net/netfilter/nf_conntrack_count", "12"),
    ("proc/sys/net/netfilter/nf_conntrack_max", "262144"),
    (LIMITS, "Max open files  524288  524288  files\nMax locked memory  unlimited  unlimited  bytes"),
    (STATUS, "Seccomp:\t0\nSeccomp_filters:\t0\nCpus_allowed_list:\t0-1,4"),
    ("sys/class/net/lo/operstate", "unknown"),
    ("sys/class/net/eth0/operstate", "up"),
    ("sys/class/net/eth0/device/numa_node", "0"),
    ("sys/class/net/eth0/device/msi_irqs/30", "msix"),
    ("sys/class/net/eth0/device/msi_irqs/31", "msix"),
    ("sys/class/net/eth0/queues/rx-0/rps_cpus", "00,00000000"),
    ("sys/class/net/eth0/queues/rx-1/rps_cpus", "00,00000000"),
    ("proc/irq/30/effective_affinity_list", "0"),
    ("proc/irq/31/smp_affinity_list", "1"),
    ("sys/devices/system/node/node0/cpulist", "0-1,4-5"),
    ("sys/devices/system/node/node1/cpulist", "2-3,6-7"),
];

fn findings(files: &[(&str, &str)], probe: Result<(), String>) -> Vec<Finding> {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{text}\n")).unwrap();
    }
    examine(&Machine::at(root.path()), probe)
}

/// Everything that is not ok on a tuned machine with some files changed.
fn complaints(changes: &[(&str, &str)], probe: Result<(), String>) -> Vec<String> {
    let findings = findings(&[TUNED, changes].concat(), probe);
    findings.into_iter().filter(|finding| finding.status != Status::Ok).map(|finding| finding.text).collect()
}

#[track_caller]
fn assert_one(complaints: &[String], parts: &[&str]) {
    assert!(matches!(complaints, [one] if parts.iter().all(|part| one.contains(part))), "{complaints:?}");
}

#[test]
fn a_tuned_machine_draws_no_complaint() {
    assert_eq!(complaints(&[], Ok(())), [""; 0]);
}

#[test]
fn a_machine_that_shows_nothing_draws_no_warning() {
    let statuses: Vec<_> = findings(&[], Ok(())).iter().map(|finding| finding.status).collect();
    assert_eq!(statuses.len(), 7);
    assert!(!statuses.contains(&Status::Warning), "{statuses:?}");
}

#[test]
fn each_fault_is_named_with_its_remedy() {
    let few_files = "Max open files  1024  524288  files\nMax locked memory  8388608  8388608  bytes";
    let little_memory = "Max open files  524288  524288  files\nMax locked memory  65536  65536  bytes";
    for (path, text, parts) in [
        (
            "proc/sys/net/core/rmem_max",
            "212992",
            ["208 KiB in", "rmem_max=4194304 net.core.wmem_max=8388608"],
        ),
        (LIMITS, few_files, ["1024 files", "LimitNOFILE"]),
        (LIMITS, little_memory, ["64 KiB, and a worker on each core locks up to 384 KiB", "LimitMEMLOCK"]),
        ("proc/sys/net/netfilter/nf_conntrack_max", "65536", ["12 of 65536", "notrack"]),
        ("proc/sys/net/netfilter/nf_conntrack_count", "200000", ["200000 of", "nf_conntrack_max=1048576"]),
        ("proc/irq/31/effective_affinity_list", "0", ["on CPU 0, so", "irqbalance"]),
        ("sys/class/net/eth0/device/numa_node", "1", ["CPU 0-1,4", "CPUAffinity=2-3,6-7"]),
    ] {
        assert_one(&complaints(&[(path, text)], Ok(())), &parts);
    }
}

#[test]
fn one_queue_is_a_fault_unless_steered_or_down() {
    let (state, mask) = ("sys/class/net/eth1/operstate", "sys/class/net/eth1/queues/rx-0/rps_cpus");
    let with = |change| {
        complaints(
            &[("sys/class/net/eth1/device/vendor", "0x1af4"), (state, "up"), (mask, "0"), change],
            Ok(()),
        )
    };
    assert_one(&with((state, "up")), &["eth1 has 1 receive queue,", "ethtool -L eth1 combined 3"]);
    assert!(with((mask, "0f")).is_empty() && with((state, "down")).is_empty());
}

#[test]
fn a_failed_probe_is_traced_to_its_likely_cause() {
    for (path, text, remedy) in [
        ("proc/sys/kernel/osrelease", "5.15.0-91-generic", "Linux 6.1"),
        ("proc/sys/kernel/io_uring_disabled", "2", "io_uring_disabled=0"),
        (STATUS, "Seccomp:\t2\nCpus_allowed_list:\t0", "seccomp.json"),
        ("proc/sys/kernel/osrelease", "10.0", "CONFIG_IO_URING"),
    ] {
        assert_one(&complaints(&[(path, text)], Err("no ring".into())), &["no ring", remedy]);
    }
}
