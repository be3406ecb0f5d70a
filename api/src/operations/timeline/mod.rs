//! The recent joins, each merged from what the API, the mediator and both peers said of it.

mod cause;
mod narrative;
mod record;
mod ring;
pub(super) mod routes;
mod search;

use std::net::IpAddr;

use muster_shared::{AttemptId, Outcome, SessionId, Subject, TenantId, Timestamp};

pub(super) use self::record::Sighting;
use self::{
    record::{Attempt, End, Refused, Request, Seen},
    ring::Ring,
};
use super::{Happening, metrics::JoinTally};
use crate::RecordsConfig;

/// The mediator is ahead of the request that it answered by a few turns of the runtime at most.
const EARLY: usize = 4096;
const DETAIL_BYTES: usize = 200;
/// A record's number is its time, a count, and bits that its process drew, so one cursor serves a whole fleet.
const TIME_SHIFT: u32 = 21;
const NUMBER_STEP: u64 = 1 << 12;

/// Each kind of record has its own ring, so that no flood of one evicts another.
pub(super) struct Timelines {
    attempts: Ring<Attempt>,
    refusals: Ring<Refused>,
    /// What the mediator said of attempts that are not in `attempts`: not yet, or no longer.
    early: Ring<Seen>,
    last_number: u64,
    pub(super) tally: JoinTally,
}

impl Timelines {
    pub(super) fn new(config: &RecordsConfig) -> Self {
        Self {
            attempts: Ring::new(config.attempts),
            refusals: Ring::new(config.refusals),
            early: Ring::new(EARLY),
            last_number: rand::random_range(..NUMBER_STEP),
            tally: JoinTally::default(),
        }
    }

    pub(super) fn resize(&mut self, config: &RecordsConfig) {
        self.attempts.resize(config.attempts);
        self.refusals.resize(config.refusals);
    }

    pub(super) fn note(&mut self, happening: Happening<'_>, now: Timestamp) {
        match happening {
            Happening::JoinRefused { tenant, subject, session, source, outcome, detail } => {
                let request = self.request(tenant, session, subject, source, now);
                let refused = Refused { request, outcome, detail: keepable(outcome, detail).into() };
                self.refusals.push(AttemptId::random(&mut rand::rng()), refused);
                self.tally.refused(tenant, outcome);
            }
            Happening::JoinGranted { attempt, session, player, source, relay, expires_at } => {
                let request =
                    self.request(session.tenant, Some(session.id), Some(player.subject), source, now);
                let seen = self.early.get_mut(attempt).copied().unwrap_or_default();
                let (offer_read_at, reports, end) = (None, [None; 2], None);
                self.attempts
                    .push(attempt, Attempt { request, relay, expires_at, offer_read_at, seen, reports, end });
                self.tally.granted(session.tenant);
            }
            Happening::OfferRead(attempt) => {
                if let Some(attempt) = self.attempts.get_mut(attempt) {
                    attempt.offer_read_at.get_or_insert(now);
                }
            }
            Happening::Reported { attempt, from, report } => {
                if let Some(attempt) = self.attempts.get_mut(attempt) {
                    let awaited = attempt.awaits_client_nat();
                    attempt.reports[from as usize].get_or_insert((now, report));
                    if let Some(end) = attempt.end.filter(|_| awaited && !attempt.awaits_client_nat()) {
                        self.tally.connected(attempt.nats(), end.path);
                    }
                }
            }
            Happening::JoinEnded { attempt, session, outcome, path, late, .. } => {
                self.end(attempt, session.tenant, End { at: now, outcome, path }, late);
            }
            Happening::SessionOpened(_) | Happening::HostReplaced(_) | Happening::SessionEnded(..) => {}
        }
    }

    pub(super) fn witness(&mut self, id: AttemptId, sighting: Sighting) {
        match self.attempts.get_mut(id).map(|attempt| &mut attempt.seen).or_else(|| self.early.get_mut(id)) {
            Some(seen) => seen.add(sighting),
            None => {
                let mut seen = Seen::default();
                seen.add(sighting);
                self.early.push(id, seen);
            }
        }
    }

    fn request(
        &mut self,
        tenant: TenantId,
        session: Option<SessionId>,
        subject: Option<Subject>,
        source: IpAddr,
        at: Timestamp,
    ) -> Request {
        let of_now = (at.0 << TIME_SHIFT) | (self.last_number % NUMBER_STEP);
        self.last_number = of_now.max(self.last_number + NUMBER_STEP);
        Request { number: self.last_number, at, tenant, session, subject, source: source.into() }
    }

    /// A late report corrects the timeline, but a counter cannot take back what it has counted.
    fn end(&mut self, id: AttemptId, tenant: TenantId, end: End, late: bool) {
        if !late {
            self.tally.ended(tenant, end.outcome, end.path);
        }
        let Some(attempt) = self.attempts.get_mut(id) else { return };
        attempt.end = Some(end);
        match end.outcome {
            _ if late => {}
            Outcome::Connected => {
                self.tally.took(end.at.since(attempt.request.at));
                if !attempt.awaits_client_nat() {
                    self.tally.connected(attempt.nats(), end.path);
                }
            }
            Outcome::NoPath | Outcome::TimedOut if attempt.seen.introduced_at.is_some() => {
                self.tally.found_no_path(attempt.nats());
            }
            _ => {}
        }
    }
}

/// After its colon, a parser's complaint may quote the body, and with it a user id or a credential.
fn keepable(outcome: Outcome, detail: &str) -> &str {
    let quoting = detail.split_once(": ").filter(|_| outcome == Outcome::InvalidRequest);
    let detail = match quoting {
        // The path before the colon then ends in the caller's own text too.
        Some((_, complaint)) if complaint.starts_with("unknown field") => "the body has an unknown field",
        Some((start, _)) => start,
        None => detail,
    };
    let end = (0..=DETAIL_BYTES.min(detail.len())).rfind(|&end| detail.is_char_boundary(end));
    &detail[..end.unwrap_or(0)]
}
