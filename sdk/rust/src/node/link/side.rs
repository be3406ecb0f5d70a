//! The part of a link that differs between the host and the client.

use muster_shared::{Outcome, Subject, ticket::Ticket, wire::Frame};

use super::{admission::Admission, courier::Courier, entry::Entry, paths::Paths};
use crate::node::context::Context;

/// Where a join stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    /// The host's game has not yet agreed to an introduction.
    Screening,
    /// No verdict yet.
    Pending,
    /// No verdict yet, but the game's own transport may run so that it can show the ticket.
    Showing,
    Admitted,
    Refused(Outcome),
}

pub(super) enum Side {
    Host(Admission),
    Client(Entry),
}

impl Side {
    pub(super) fn standing(&self) -> Standing {
        match self {
            Self::Host(admission) => admission.standing(),
            Self::Client(entry) => entry.standing(),
        }
    }

    pub(super) fn admission(&mut self) -> Option<&mut Admission> {
        match self {
            Self::Host(admission) => Some(admission),
            Self::Client(_) => None,
        }
    }

    pub(super) fn subject(&self) -> Option<Subject> {
        match self {
            Self::Host(admission) => Some(admission.subject()),
            Self::Client(_) => None,
        }
    }

    pub(super) fn introduced(&mut self, ticket: Ticket) {
        if let Self::Client(entry) = self {
            entry.introduced(ticket);
        }
    }

    pub(super) fn release(&mut self, context: &mut Context) {
        if let Self::Host(admission) = self {
            admission.release(context);
        }
    }

    pub(super) fn poll(
        &mut self,
        paths: &Paths,
        courier: &mut Courier,
        context: &mut Context,
    ) -> Result<(), Outcome> {
        match self {
            Self::Host(admission) => admission.poll(paths, courier, context),
            Self::Client(entry) => entry.poll(paths, courier, context),
        }
    }

    pub(super) fn frame(
        &mut self,
        frame: &Frame<'_>,
        paths: &Paths,
        courier: &mut Courier,
        context: &mut Context,
    ) {
        match self {
            Self::Host(admission) => admission.frame(frame),
            Self::Client(entry) => entry.frame(frame, paths, courier, context),
        }
    }
}
