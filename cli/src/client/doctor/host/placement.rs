//! Where the network cards' work lands: on which cores, and on which NUMA node.

use super::machine::{Cores, Machine, list};
use crate::client::doctor::finding::{Finding, Status};

const NODES: &str = "sys/devices/system/node";

/// A network interface that is up and has a device behind it.
struct Card {
    name: String,
    queues: usize,
    /// Whether receive packet steering spreads its work in software.
    steered: bool,
    /// The cores that take its interrupts.
    cores: Cores,
    node: Option<u32>,
}

pub(super) fn findings(machine: &Machine) -> Vec<Finding> {
    let cards: Vec<_> =
        machine.names("sys/class/net").iter().filter_map(|name| card(machine, name)).collect();
    let allowed = machine.allowed_cores();
    let mut findings: Vec<_> = cards.iter().map(|card| interrupts(card, &allowed)).collect();
    if cards.is_empty() {
        let text = "no network card is visible; in a container, check its host";
        findings.push(Finding::new("irq", Status::Info, text));
    }
    findings.push(numa(machine, &cards, &allowed));
    findings
}

fn card(machine: &Machine, name: &str) -> Option<Card> {
    let at = |file: &str| format!("sys/class/net/{name}/{file}");
    if machine.names(&at("device")).is_empty() || machine.text(&at("operstate"))? == "down" {
        return None;
    }
    // A virtio card's interrupts and node belong to the PCI device above it.
    let devices = [at("device"), at("device/..")];
    let irqs =
        devices.iter().map(|device| machine.names(&format!("{device}/msi_irqs"))).find(|l| !l.is_empty());
    let affinity = |irq: &String| {
        let cores = |file| machine.cores(&format!("proc/irq/{irq}/{file}"));
        cores("effective_affinity_list").or_else(|| cores("smp_affinity_list"))
    };
    let queues: Vec<_> = machine.names(&at("queues")).into_iter().filter(|q| q.starts_with("rx-")).collect();
    let mut masks = queues.iter().filter_map(|queue| machine.text(&at(&format!("queues/{queue}/rps_cpus"))));
    Some(Card {
        name: name.to_owned(),
        queues: queues.len(),
        steered: masks.any(|mask| mask.contains(|c| !matches!(c, '0' | ','))),
        cores: irqs.iter().flatten().filter_map(affinity).flatten().collect(),
        node: devices.iter().find_map(|device| machine.text(&format!("{device}/numa_node"))?.parse().ok()),
    })
}

fn interrupts(card: &Card, allowed: &Cores) -> Finding {
    let Card { name, queues, cores, .. } = card;
    let plural = if *queues == 1 { "" } else { "s" };
    let place = if cores.is_empty() { "unknown cores".to_owned() } else { format!("CPU {}", list(cores)) };
    let found = format!("{name} has {queues} receive queue{plural}, with interrupts on {place}");
    let crowded = format!("{found}, so one core receives for all {} workers", allowed.len());
    let finding = if card.steered {
        Finding::new("irq", Status::Ok, format!("{found}, and RPS spreads their work"))
    } else if allowed.len() > 1 && *queues == 1 {
        let remedy = format!(
            "add queues with `ethtool -L {name} combined {}`, or write a mask of cores to \
             /sys/class/net/{name}/queues/rx-0/rps_cpus",
            allowed.len()
        );
        Finding::warning("irq", &crowded, &remedy)
    } else if allowed.len() > 1 && cores.len() == 1 {
        Finding::warning(
            "irq",
            &crowded,
            "run irqbalance, or give each a core in /proc/irq/N/smp_affinity_list",
        )
    } else {
        Finding::new("irq", if cores.is_empty() { Status::Info } else { Status::Ok }, found)
    };
    finding.with("interface", name).with("queues", queues).with("cores", cores)
}

fn numa(machine: &Machine, cards: &[Card], allowed: &Cores) -> Finding {
    let node = |name: &String| {
        Some((name.strip_prefix("node")?.parse().ok()?, machine.cores(&format!("{NODES}/{name}/cpulist"))?))
    };
    let nodes: Vec<(u32, Cores)> = machine.names(NODES).iter().filter_map(node).collect();
    let homes: Vec<_> = cards
        .iter()
        .filter_map(|card| Some((card, nodes.iter().find(|(node, _)| card.node == Some(*node))?)))
        .collect();
    let near = homes.iter().find(|(_, (_, cores))| allowed.is_subset(cores));
    let finding = match (near, homes.first()) {
        _ if nodes.len() <= 1 => Finding::new("numa", Status::Ok, "one node, so all memory is near"),
        (Some((card, (node, _))), _) => Finding::new(
            "numa",
            Status::Ok,
            format!("the workers would share node {node} with {}", card.name),
        ),
        (None, Some((card, (node, cores)))) => {
            let found =
                format!("{} is on node {node}, but workers would run on CPU {}", card.name, list(allowed));
            let remedy =
                format!("keep the mediator near it: CPUAffinity={0}, or `taskset -c {0}`", list(cores));
            Finding::warning("numa", &found, &remedy)
        }
        (None, None) => {
            Finding::new("numa", Status::Info, format!("{} nodes, and no card names its own", nodes.len()))
        }
    };
    finding.with("nodes", nodes.len().max(1))
}
