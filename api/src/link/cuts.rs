//! The cuts that the gateway may not have read. A write proves no delivery, and repeating a cut would close a
//! player who has come back since, so each is kept just until it is confirmed.

use std::collections::BTreeMap;

use muster_shared::{Outcome, Subject, TenantId, gateway::Command};

/// For one tenant. As many of its players can be revoked at a time.
const MOST: usize = 100_000;

/// Each has the serial number that confirms it.
#[derive(Default)]
pub(super) struct Cuts(BTreeMap<TenantId, BTreeMap<Option<Subject>, (u64, Outcome)>>);

impl Cuts {
    pub(super) fn keep(&mut self, tenant: TenantId, subject: Option<Subject>, outcome: Outcome, serial: u64) {
        self.0.entry(tenant).or_default().insert(subject, (serial, outcome));
    }

    /// Forgetting a cut would let its player stay, so too many become one of the whole tenant. Only for a link
    /// that is down: an open one has been sent them as they were, and its own buffer bounds them.
    pub(super) fn bound(&mut self, tenant: TenantId, serial: u64) {
        if let Some(cuts) = self.0.get_mut(&tenant).filter(|cuts| cuts.len() > MOST) {
            let outcome = cuts.get(&None).map_or(Outcome::Unavailable, |&(_, outcome)| outcome);
            *cuts = [(None, (serial, outcome))].into();
        }
    }

    pub(super) fn confirm(&mut self, up_to: u64) {
        self.0.retain(|_, cuts| {
            cuts.retain(|_, &mut (serial, _)| serial > up_to);
            !cuts.is_empty()
        });
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn commands(&self) -> impl Iterator<Item = Command> {
        self.0.iter().flat_map(|(&tenant, cuts)| {
            cuts.iter().map(move |(&subject, &(_, outcome))| Command::Cut { tenant, subject, outcome })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn too_many_cuts_become_one_of_their_own_tenant() {
        let (mut cuts, busy, quiet) = (Cuts::default(), TenantId::of("a/b"), TenantId::of("c/d"));
        let mut revoke = |tenant, serial: u64| {
            let subject = Subject::from_bytes(u128::from(serial).to_be_bytes());
            cuts.keep(tenant, Some(subject), Outcome::Revoked, serial);
            cuts.bound(tenant, serial);
        };
        revoke(quiet, 0);
        (1..=MOST as u64 + 1).for_each(|serial| revoke(busy, serial));
        assert_eq!(cuts.commands().count(), 2);

        cuts.confirm(MOST as u64);
        let whole = Command::Cut { tenant: busy, subject: None, outcome: Outcome::Unavailable };
        assert_eq!(cuts.commands().collect::<Vec<_>>(), [whole]);
        cuts.confirm(MOST as u64 + 1);
        assert!(cuts.is_empty());
    }
}
