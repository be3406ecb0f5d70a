//! Records, as operators read them.

use muster_shared::{
    AttemptId, Role, Timestamp,
    http::operator::{Cause, Side, Step, Timeline, Witness},
};

use super::{
    cause,
    record::{Attempt, Refused, Request},
};

pub(super) fn of_refusal(id: AttemptId, refused: &Refused, tenant: String) -> Timeline {
    let Refused { request, outcome, .. } = refused;
    Timeline {
        outcome: Some(*outcome),
        steps: vec![step(
            request.at,
            Witness::Api,
            "refused",
            format!("The request was refused: {outcome}."),
        )],
        ..outline(id, request, tenant, cause::of_refusal(refused))
    }
}

pub(super) fn of_attempt(id: AttemptId, attempt: &Attempt, tenant: String) -> Timeline {
    Timeline {
        duration_ms: attempt.end.map(|end| end.at.since(attempt.request.at).as_millis() as u64),
        relay: Some(attempt.relay),
        outcome: attempt.end.map(|end| end.outcome),
        path: attempt.end.and_then(|end| end.path),
        host: side(attempt, Role::Host),
        client: side(attempt, Role::Client),
        steps: steps(attempt),
        ..outline(id, &attempt.request, tenant, cause::of_attempt(attempt))
    }
}

fn outline(
    id: AttemptId,
    request: &Request,
    tenant: String,
    (cause, explanation): (Cause, String),
) -> Timeline {
    Timeline {
        id,
        tenant,
        session: request.session,
        subject: request.subject,
        started_at_ms: request.at,
        duration_ms: None,
        requested_from: request.source.to_string(),
        relay: None,
        outcome: None,
        path: None,
        cause,
        explanation,
        host: Side::default(),
        client: Side::default(),
        steps: Vec::new(),
    }
}

fn side(attempt: &Attempt, role: Role) -> Side {
    let network =
        attempt.arrival(role).and_then(|arrival| arrival.network).map(|network| network.to_string());
    Side { nat: attempt.nat(role), network, reported: attempt.reported(role) }
}

/// Built in causal order, which the stable sort keeps within a millisecond.
fn steps(attempt: &Attempt) -> Vec<Step> {
    use Witness::{Api, Mediator};
    let Attempt { request, seen, .. } = attempt;
    let life = attempt.expires_at.since(request.at).as_secs_f64().round();
    let mut steps = vec![step(request.at, Api, "granted", format!("The attempt was opened for {life} s."))];
    steps.extend(attempt.offer_read_at.map(|at| step(at, Api, "offer_read", "The host was sent the offer.")));
    steps.extend(Role::ALL.iter().flat_map(|&role| arrival(attempt, role)).flatten().flatten());
    steps.extend(
        introduced_at(attempt).map(|at| step(at, Mediator, "introduced", "The peers were introduced.")),
    );
    steps.extend(seen.expired_at.map(|at| step(at, Mediator, "expired", "It ran out with no introduction.")));
    steps.extend(Role::ALL.iter().filter_map(|&role| report(attempt, role)));
    steps.extend(attempt.end.map(|end| step(end.at, Api, "ended", format!("It ended: {}.", end.outcome))));
    // The mediator's clock is read once for a batch, so it can seem to be ahead of the grant.
    steps.iter_mut().for_each(|step| step.at_ms = step.at_ms.max(request.at));
    steps.sort_by_key(|step| step.at_ms);
    steps
}

/// The second proof is what introduces the peers. The API may hear of it only after their own reports.
fn introduced_at(attempt: &Attempt) -> Option<Timestamp> {
    let heard_at = attempt.seen.introduced_at?;
    let [host, client] = [Role::Host, Role::Client].map(|role| attempt.arrival(role)?.proven_at);
    Some(host.zip(client).map_or(heard_at, |(host, client)| host.max(client)))
}

fn arrival(attempt: &Attempt, role: Role) -> Option<[Option<Step>; 2]> {
    let arrival = attempt.arrival(role)?;
    let seen = |at: Option<Timestamp>, word: &str, detail: &str| {
        Some(step(at?, Witness::Mediator, &format!("{role}_{word}"), format!("The {role}{detail}.")))
    };
    Some([
        seen(arrival.heard_at, "heard", "'s first datagram arrived"),
        seen(arrival.proven_at, "proven", " answered the challenge"),
    ])
}

fn report(attempt: &Attempt, role: Role) -> Option<Step> {
    let (at, report) = attempt.reports[role as usize]?;
    let source = if role == Role::Host { Witness::Host } else { Witness::Client };
    let path = report.path.map(|path| format!(" (path: {path})")).unwrap_or_default();
    Some(step(at, source, "reported", format!("The {role} reported {}{path}.", report.outcome)))
}

fn step(at_ms: Timestamp, source: Witness, event: &str, detail: impl Into<String>) -> Step {
    Step { at_ms, source, event: event.to_owned(), detail: detail.into() }
}
