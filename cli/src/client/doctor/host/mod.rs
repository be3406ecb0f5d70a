//! `muster doctor --host`: whether this machine is tuned to be a server.

mod limits;
mod machine;
mod placement;
mod ring;
#[cfg(test)]
mod tests;

use self::machine::Machine;
use super::finding::Finding;

pub(super) fn findings() -> Vec<Finding> {
    examine(&Machine::at("/"), ring::probe())
}

fn examine(machine: &Machine, probe: Result<(), String>) -> Vec<Finding> {
    let mut findings = vec![
        ring::finding(machine, probe),
        limits::socket_buffers(machine),
        limits::locked_memory(machine),
        limits::descriptors(machine),
        limits::conntrack(machine),
    ];
    findings.extend(placement::findings(machine));
    findings
}
