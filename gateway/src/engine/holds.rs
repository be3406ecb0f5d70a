//! The seats that join tickets hold.

use std::time::Instant;

use muster_shared::{Subject, room::Person};

use super::host::Pass;

pub(crate) struct Hold {
    pub(crate) person: Person,
    pub(crate) pass: Pass,
    pub(crate) expires_at: Instant,
}

/// At most one for each subject.
#[derive(Default)]
pub(super) struct Holds(Vec<Hold>);

impl Holds {
    /// Returns the one that it replaces.
    pub(super) fn put(&mut self, hold: Hold) -> Option<Hold> {
        let old = self.take_of(hold.person.subject);
        self.0.push(hold);
        old
    }

    pub(super) fn take_of(&mut self, subject: Subject) -> Option<Hold> {
        self.take(|hold| hold.person.subject == subject)
    }

    pub(super) fn take(&mut self, wanted: impl Fn(&Hold) -> bool) -> Option<Hold> {
        self.0.iter().position(wanted).map(|index| self.0.swap_remove(index))
    }

    pub(super) fn subjects(&self) -> impl Iterator<Item = Subject> {
        self.0.iter().map(|hold| hold.person.subject)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.0.iter().map(|hold| hold.expires_at).min()
    }
}
