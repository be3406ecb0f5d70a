//! Losing a connection, a seat or the whole room.

use muster_shared::{Outcome, Subject, room::FromGateway};

use super::Room;
use crate::engine::{
    holds::Hold,
    host::{Host, Line},
    refusal::Refusal,
    seats::{Occupant, Phase},
};

/// The request kind of a `ROOM_REFUSED` that answers no request.
const UNASKED: u16 = 0;

impl<H: Host> Room<H> {
    /// Frees the seat that `line` has, if any.
    pub(crate) fn leave(&mut self, line: &H::Line, why: Outcome) {
        if let Some(place) = self.seats.of_line(line) {
            self.vacate(place, why);
            self.settle();
        }
    }

    /// Keeps the seat of a broken connection for the grace.
    pub(crate) fn lose(&mut self, line: &H::Line) {
        if let Some(place) = self.seats.of_line(line) {
            let until = self.host.now() + self.rules.grace;
            self.disconnect(place, Occupant::Away { until });
            self.sweep_by(until);
        }
    }

    /// Ends all that a player has here, and their connection.
    pub(crate) fn cut(&mut self, subject: Subject, why: &Refusal) {
        if let Some(hold) = self.holds.take_of(subject) {
            self.release(&hold);
        }
        if let Some(place) = self.seats.of_subject(subject) {
            if let Some(line) = self.seats[place].line(Phase::Entering) {
                line.end(why.outcome, &why.detail);
            }
            self.vacate(place, why.outcome);
            self.settle();
        }
    }

    /// Empties the room for good. Its members keep their connections.
    pub(crate) fn close(&mut self, why: &Refusal) {
        self.game.end();
        while let Some(hold) = self.holds.take(|_| true) {
            self.release(&hold);
        }
        while !self.seats.members().is_empty() {
            self.evict(0, why);
        }
        self.settle();
    }

    /// Closes the room without a word to its game logic, which cannot be trusted to run.
    pub(crate) fn abandon(&mut self, why: &Refusal) {
        self.game.dismiss();
        self.close(why);
    }

    /// Takes a seat from its member, with the ticket by which they would get it back.
    pub(super) fn evict(&mut self, place: usize, why: &Refusal) {
        if let Some(hold) = self.holds.take_of(self.seats.members()[place].person.subject) {
            self.release(&hold);
        }
        self.fail_calls_of(place);
        if let Some(line) = self.seats[place].line(Phase::Loading) {
            line.tell(&why.of(UNASKED));
        }
        self.vacate(place, why.outcome);
    }

    /// The caller settles what the game logic does about it.
    pub(super) fn vacate(&mut self, place: usize, why: Outcome) {
        self.fail_calls_of(place);
        let (member, seat) = self.seats.remove(place);
        self.changed = true;
        if let Some(pass) = seat.reconnect {
            self.host.void(pass);
        }
        if let Some(line) = seat.line(Phase::Loading) {
            line.tell(&FromGateway::RoomLeave(self.id));
        }
        if seat.announced && !self.game.is_over() {
            self.seats.announce(Phase::Ready, &FromGateway::PeerLeft { participant: member.id, why });
        }
        self.hook(|logic, stage| logic.leave(stage, &member, why));
    }

    /// Parts a seat from its connection.
    pub(super) fn disconnect(&mut self, place: usize, next: Occupant<H::Line>) {
        self.fail_calls_of(place);
        let was_ready = self.seats[place].is_ready();
        self.seats[place].occupant = next;
        if was_ready {
            self.seats.announce(Phase::Ready, &FromGateway::PeerAway(self.seats.members()[place].id));
        }
    }

    pub(super) fn release(&mut self, hold: &Hold) {
        self.host.void(hold.pass);
        self.changed = true;
    }
}
