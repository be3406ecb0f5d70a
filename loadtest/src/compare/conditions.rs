//! What the figures hold under, as the table and the chart state it.

use super::{Options, lineup::Name, peers::COTURN, results::Results, workload::PAYLOAD_BYTES};

/// As many as fit across the chart.
const LINE_CHARACTERS: usize = 110;

/// Lines without control characters.
pub(super) fn conditions(options: &Options, results: &Results) -> Vec<String> {
    let Options { flows, rounds, seconds, mediator_setting, coturn_option, .. } = options;
    let ran = |name| results.workloads.values().any(|cells| cells.contains_key(&name));
    let offload = if options.receive_offload { ", UDP_GRO receivers" } else { "" };
    let (runs, budget) = (format!("{rounds} × {} s", seconds.as_secs_f64()), options.latency_budget_us());
    let statements = [
        Some(format!(
            "Loopback, one core, {flows} flows, {PAYLOAD_BYTES}-byte payloads{offload}; medians of {runs}"
        )),
        (ran(Name::Muster) || ran(Name::Floor))
            .then(|| format!("Muster and the floor wait up to {budget} µs for a batch (the latency budget)")),
        (!mediator_setting.is_empty()).then(|| format!("Muster's settings: {}", mediator_setting.join("; "))),
        (ran(Name::Coturn) || ran(Name::CoturnCustom)).then(|| format!("coturn: {COTURN}")),
        (ran(Name::CoturnCustom) && !coturn_option.is_empty())
            .then(|| format!("coturn, tuned, adds: {}", coturn_option.join(" "))),
    ];
    statements.iter().flatten().flat_map(|statement| wrap(statement)).collect()
}

fn wrap(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace().map(|word| word.replace(char::is_control, "\u{fffd}")) {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < LINE_CHARACTERS => {
                line.extend([" ", &word]);
            }
            _ => lines.push(word),
        }
    }
    lines
}
