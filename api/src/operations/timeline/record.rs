//! What is kept of one join: plain facts, which are put into words only when someone asks.

use muster_shared::{
    AttemptId, Mapping, Network, Outcome, Path, RelayPolicy, Role, SessionId, Subject, TenantId, Timestamp,
    control::{Arrival, Event},
    http::OutcomeReport,
};

/// What attempts and refused requests have in common.
#[derive(Clone, Copy)]
pub(super) struct Request {
    /// Orders attempts and refusals together.
    pub(super) number: u64,
    pub(super) at: Timestamp,
    pub(super) tenant: TenantId,
    pub(super) session: Option<SessionId>,
    pub(super) subject: Option<Subject>,
    pub(super) source: Network,
}

#[derive(Clone)]
pub(super) struct Refused {
    pub(super) request: Request,
    pub(super) outcome: Outcome,
    pub(super) detail: Box<str>,
}

#[derive(Clone)]
pub(super) struct Attempt {
    pub(super) request: Request,
    pub(super) relay: RelayPolicy,
    pub(super) expires_at: Timestamp,
    pub(super) offer_read_at: Option<Timestamp>,
    pub(super) seen: Seen,
    /// Each role's first report.
    pub(super) reports: [Option<(Timestamp, OutcomeReport)>; 2],
    pub(super) end: Option<End>,
}

#[derive(Clone, Copy)]
pub(super) struct End {
    pub(super) at: Timestamp,
    pub(super) outcome: Outcome,
    pub(super) path: Option<Path>,
}

impl Attempt {
    pub(super) fn arrival(&self, role: Role) -> Option<Arrival> {
        self.seen.arrivals.map(|arrivals| arrivals[role as usize])
    }

    pub(super) fn reported(&self, role: Role) -> Option<Outcome> {
        self.reports[role as usize].map(|(_, report)| report.outcome)
    }

    /// A peer knows more of its NAT by the time it reports than when it first reached the mediator.
    pub(super) fn nat(&self, role: Role) -> Mapping {
        let reported = self.reports[role as usize].and_then(|(_, report)| report.nat);
        let known = reported.filter(|&nat| nat != Mapping::Unknown);
        known.or(self.arrival(role).map(|arrival| arrival.mapping)).unwrap_or_default()
    }

    /// The host's report decides a join, and often overtakes the client's, which names its NAT.
    pub(super) fn awaits_client_nat(&self) -> bool {
        self.end.is_some_and(|end| end.outcome == Outcome::Connected && end.at < self.expires_at)
            && self.reports[Role::Client as usize].is_none()
            && self.nat(Role::Client) == Mapping::Unknown
    }

    pub(super) fn nats(&self) -> [Mapping; 2] {
        [self.nat(Role::Host), self.nat(Role::Client)]
    }
}

/// All that the mediator has said of an attempt.
#[derive(Clone, Copy, Default)]
pub(super) struct Seen {
    pub(super) arrivals: Option<[Arrival; 2]>,
    pub(super) introduced_at: Option<Timestamp>,
    pub(super) expired_at: Option<Timestamp>,
}

impl Seen {
    pub(super) fn add(&mut self, sighting: Sighting) {
        match sighting {
            Sighting::Arrivals(arrivals) => self.arrivals = Some(arrivals),
            Sighting::Introduced(at) => self.introduced_at = Some(at),
            Sighting::Expired(at) => self.expired_at = Some(at),
        }
    }
}

/// One thing that the mediator says of an attempt.
#[derive(Clone, Copy)]
pub(in crate::operations) enum Sighting {
    Arrivals([Arrival; 2]),
    Introduced(Timestamp),
    Expired(Timestamp),
}

impl Sighting {
    pub(in crate::operations) fn of(
        event: &Event,
        now: impl FnOnce() -> Timestamp,
    ) -> Option<(AttemptId, Self)> {
        match *event {
            Event::Arrivals { attempt, host, client } => Some((attempt, Self::Arrivals([host, client]))),
            Event::Introduced(attempt) => Some((attempt, Self::Introduced(now()))),
            Event::AttemptExpired { attempt, .. } => Some((attempt, Self::Expired(now()))),
            _ => None,
        }
    }
}
