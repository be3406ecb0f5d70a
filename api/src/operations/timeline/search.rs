//! Finding records without keeping joins waiting for the lock.

use std::collections::BTreeMap;

use muster_shared::{AttemptId, Outcome, SessionId, Subject, TenantId, http::operator::Timeline};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{
    Timelines, narrative,
    record::{Attempt, Refused, Request},
    ring::Ring,
};

/// How many records are looked at each time the lock is taken.
const STRIDE: usize = 1024;

pub(super) trait Record: Clone {
    fn ring(timelines: &mut Timelines) -> &mut Ring<Self>;
    fn request(&self) -> &Request;
    fn outcome(&self) -> Option<Outcome>;
    fn tell(&self, id: AttemptId, tenant: String) -> Timeline;
}

impl Record for Attempt {
    fn ring(timelines: &mut Timelines) -> &mut Ring<Self> {
        &mut timelines.attempts
    }

    fn request(&self) -> &Request {
        &self.request
    }

    fn outcome(&self) -> Option<Outcome> {
        self.end.map(|end| end.outcome)
    }

    fn tell(&self, id: AttemptId, tenant: String) -> Timeline {
        narrative::of_attempt(id, self, tenant)
    }
}

impl Record for Refused {
    fn ring(timelines: &mut Timelines) -> &mut Ring<Self> {
        &mut timelines.refusals
    }

    fn request(&self) -> &Request {
        &self.request
    }

    fn outcome(&self) -> Option<Outcome> {
        Some(self.outcome)
    }

    fn tell(&self, id: AttemptId, tenant: String) -> Timeline {
        narrative::of_refusal(id, self, tenant)
    }
}

/// Which records are wanted. Every term must hold.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Search {
    pub(super) tenants: BTreeMap<TenantId, Within>,
    pub(super) session: Option<SessionId>,
    pub(super) subject: Option<Subject>,
    pub(super) outcome: Option<Outcome>,
}

/// A tenant that is searched.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Within {
    pub(super) name: String,
    /// The sought user's subject, which differs from tenant to tenant.
    pub(super) user: Option<Subject>,
}

impl Search {
    pub(super) fn by_id<R: Record>(&self, timelines: &Mutex<Timelines>, id: AttemptId) -> Option<Timeline> {
        let record = R::ring(&mut timelines.lock()).get_mut(id)?.clone();
        Some(record.tell(id, self.admit(&record)?.to_owned()))
    }

    /// The newest matches that are numbered below `before`, with their numbers.
    pub(super) async fn newest<R: Record>(
        &self,
        timelines: &Mutex<Timelines>,
        mut before: u64,
        limit: usize,
    ) -> Vec<(u64, Timeline)> {
        let mut found = Vec::new();
        while found.len() < limit {
            let reached = self.stride(R::ring(&mut timelines.lock()), before, limit, &mut found);
            let Some(reached) = reached else { break };
            before = reached;
            tokio::task::yield_now().await;
        }
        found
            .into_iter()
            .map(|(id, record, name)| (record.request().number, record.tell(id, name.into())))
            .collect()
    }

    /// Returns the last number that it looked at.
    fn stride<'a, R: Record>(
        &'a self,
        ring: &Ring<R>,
        before: u64,
        limit: usize,
        found: &mut Vec<(AttemptId, R, &'a str)>,
    ) -> Option<u64> {
        let mut reached = None;
        for (id, record) in ring.backwards(|record| record.request().number < before).take(STRIDE) {
            reached = Some(record.request().number);
            found.extend(self.admit(record).map(|tenant| (*id, record.clone(), tenant)));
            if found.len() == limit {
                break;
            }
        }
        reached
    }

    /// The name of the record's tenant, if the record is wanted.
    fn admit(&self, record: &impl Record) -> Option<&str> {
        let request = record.request();
        let tenant = self.tenants.get(&request.tenant)?;
        let wanted = fits(self.session, request.session)
            && fits(self.subject, request.subject)
            && fits(tenant.user, request.subject)
            && fits(self.outcome, record.outcome());
        wanted.then_some(&tenant.name)
    }
}

fn fits<T: PartialEq>(term: Option<T>, value: Option<T>) -> bool {
    term.is_none() || term == value
}
