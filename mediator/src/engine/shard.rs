//! One shard's tables, and which of them takes each input.

use ahash::RandomState;
use muster_shared::{
    Timestamp,
    control::Command,
    wire::{Envelope, Kind},
};

use super::{
    DropReason, Link, StateError,
    context::{Context, Timer},
    introduction::Introductions,
    meeting::Meeting,
    pool::Pool,
    presence::{Holder, Presence, Presences},
    relay,
};

pub(super) struct Tables {
    presences: Presences,
    introductions: Introductions,
}

impl Tables {
    pub(super) fn new(hasher: &RandomState) -> Self {
        Self { presences: Presences::new(hasher), introductions: Introductions::new(hasher) }
    }

    pub(super) fn presences(&self) -> impl Iterator<Item = &Presence> {
        self.presences.iter()
    }

    pub(super) fn restore_presence(
        &mut self,
        presence: Presence,
        cx: &mut Context<'_>,
    ) -> Result<(), StateError> {
        self.presences.restore(presence, cx)
    }

    pub(super) fn restore_meeting(
        &mut self,
        meeting: Meeting,
        meetings: &mut Pool<Meeting>,
        cx: &mut Context<'_>,
    ) -> Result<(), StateError> {
        self.introductions.restore(meeting, meetings, cx)
    }

    pub(super) fn request(
        &mut self,
        envelope: &Envelope<'_>,
        link: Link,
        meetings: &mut Pool<Meeting>,
        cx: &mut Context<'_>,
    ) -> Result<(), DropReason> {
        match envelope.kind() {
            Kind::Presence => self.presences.report(envelope, link, cx),
            Kind::Punch => self.introductions.punch(envelope, link, &self.presences, meetings, cx),
            Kind::Bind => relay::bind(envelope, link, cx),
            _ => Err(DropReason::WrongKind),
        }
    }

    pub(super) fn apply(&mut self, command: Command, meetings: &mut Pool<Meeting>, cx: &mut Context<'_>) {
        match command {
            Command::GrantPresence(grant) => self.presences.grant(grant, Holder::Host, cx),
            Command::GrantServerPresence(grant) => self.presences.grant(grant, Holder::Server, cx),
            Command::RevokePresence(id) => self.presences.forget(id, cx),
            Command::OpenAttempt(grant) => self.introductions.open(grant, &self.presences, meetings, cx),
            Command::EndAttempt { attempt, outcome } => {
                self.introductions.end(attempt, outcome, meetings, cx)
            }
            Command::QueryStats
            | Command::Cut(_)
            | Command::SetTerms { .. }
            | Command::SetStandbys(_)
            | Command::Evacuate(_) => {}
        }
    }

    pub(super) fn expire(
        &mut self,
        timer: Timer,
        at: Timestamp,
        meetings: &mut Pool<Meeting>,
        cx: &mut Context<'_>,
    ) {
        match timer {
            Timer::Presence(id) => self.presences.expire(id, at, cx),
            Timer::Attempt(id) => self.introductions.expire(id, meetings, cx),
        }
    }
}
