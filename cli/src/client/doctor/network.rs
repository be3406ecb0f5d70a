//! What a survey says of the way between this machine and the mediator.

use std::net::SocketAddr;

use muster_sdk::{BridgeContact, Contact, Mapping, Reply, Survey};

use super::{
    finding::{Finding, Status},
    scope,
};
use crate::output::milliseconds;

/// `api` is where HTTP worked.
pub(super) fn findings(survey: &Survey, api: Option<SocketAddr>) -> Vec<Finding> {
    let reachable = survey.addresses.iter().any(|contact| contact.observed().is_some());
    let mut findings = Vec::new();
    for contact in &survey.addresses {
        findings.push(reach("udp", contact, reachable));
        findings.extend(api.and_then(|api| scope::advertised(api, contact.address)));
        findings.extend(contact.observed().map(|observed| scope::source(contact.address, observed)));
    }
    findings.extend(survey.observers.iter().map(|contact| reach("observer", contact, reachable)));

    findings.extend(survey.bridges.iter().map(bridge));
    findings.push(nat(survey));
    findings
}

/// A machine that lacks one address family still plays, if the mediator is `reachable` in the other.
fn reach(check: &'static str, contact: &Contact, reachable: bool) -> Finding {
    let (address, port) = (contact.address, contact.address.port());
    let finding = match &contact.reply {
        Reply::Seen { observed, round_trip } => {
            let ms = milliseconds(*round_trip);
            let text = format!("{address} answers; the round trip is {ms:.1} ms");
            Finding::new(check, Status::Ok, text).with("rtt_ms", ms).with("observed", observed)
        }
        Reply::Silent => {
            let text = format!(
                "HTTP works, but {address} does not answer over UDP; open UDP port {port} in the server's \
                 firewall or security group and in this network's, and check the service's --advertise"
            );
            Finding::new(check, Status::Failed, text)
        }
        Reply::Unroutable(cause) => {
            let family = if address.is_ipv4() { "IPv4" } else { "IPv6" };
            let text = format!(
                "this machine cannot send to UDP port {port} of {}: {cause}; check its {family} route and its \
                 firewall",
                address.ip()
            );
            Finding::new(check, if reachable { Status::Warning } else { Status::Failed }, text)
        }
    };
    finding.with("address", address).with("port", port)
}

fn bridge(contact: &BridgeContact) -> Finding {
    let url = &contact.url;
    let finding = match &contact.round_trip {
        Ok(round_trip) => {
            let ms = milliseconds(*round_trip);
            let text = format!(
                "UDP is closed, but the bridge at {url} works; the round trip is {ms:.1} ms. Matches that \
                 allow the relay are played over a WebSocket"
            );
            Finding::new("bridge", Status::Ok, text).with("rtt_ms", ms)
        }
        Err(error) => Finding::new(
            "bridge",
            Status::Warning,
            format!("the bridge at {url} does not work either: {error}"),
        ),
    };
    finding.with("url", url)
}

fn nat(survey: &Survey) -> Finding {
    let kind = match survey.mapping {
        Mapping::None => "none: the mediator sees this machine's own address",
        Mapping::Stable => "stable: one public port for each destination asked, which suits direct paths",
        Mapping::Sequential => {
            "sequential: the next port for each destination, so direct paths may need prediction"
        }
        Mapping::Random => {
            "random: any port for each destination, so some peers are reached only by the relay"
        }
        Mapping::Blocked => "blocked: no UDP gets through, so there are no direct paths",
        _ if survey.observers.is_empty() => "unknown: the service has no observer (mediator.observe)",
        _ => "unknown: too few addresses answered, or they saw different public addresses",
    };
    let (dependence, why) = match survey.address_dependent {
        Some(true) => ("yes", ""),
        Some(false) => ("no", ""),
        None => ("unknown", " (it takes an observer on a second IP address)"),
    };
    let text = format!("{kind}. Depends on the destination's address: {dependence}{why}. Filtering: unknown");
    Finding::new("nat", Status::Info, text)
        .with("mapping", survey.mapping)
        .with("address_dependent", dependence)
        // The mediator answers only from where it was asked, so no filter is ever put to the test.
        .with("filtering", "unknown")
}
