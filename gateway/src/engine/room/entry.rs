//! Getting a seat: by request, by ticket and by reconnect token.

use muster_shared::{
    Outcome, Subject,
    room::{FromGateway, ParticipantId, Person},
};

use super::Room;
use crate::engine::{
    holds::Hold,
    host::{Host, Line, Pass},
    logic::Member,
    refusal::Refusal,
    seats::{Occupant, Phase},
};

const FULL: Refusal = Refusal::fixed(Outcome::Full, "the room has no free seat");
const CLOSED: Refusal = Refusal::fixed(Outcome::Closed, "the room admits no new members");
const SPENT: Refusal = Refusal::fixed(Outcome::Unauthorized, "the credential is no longer good");

impl<H: Host> Room<H> {
    /// Keeps a seat for a join ticket, in place of the same player's last.
    pub(crate) fn hold(&mut self, hold: Hold) -> Result<(), Refusal> {
        self.check_vacancy(hold.person.subject)?;
        let (pass, subject) = (hold.pass, hold.person.subject);
        self.sweep_by(hold.expires_at);
        if let Some(old) = self.holds.put(hold) {
            self.release(&old);
        }
        self.host.honour(pass, subject);
        self.changed = true;
        Ok(())
    }

    /// Seats `line`, which hears nothing of it until `greet`.
    pub(crate) fn join(&mut self, line: &H::Line, member: Member) -> Result<Member, Refusal> {
        self.check_vacancy(member.person.subject)?;
        self.seat(line, member)
    }

    /// Spends `pass`, and seats its owner as `join` does. They get `id` unless they have a seat already.
    pub(crate) fn claim(&mut self, line: &H::Line, id: ParticipantId, pass: Pass) -> Result<Member, Refusal> {
        self.sweep();
        let person = self.spend(pass).ok_or(SPENT)?;
        self.seat(line, Member { id, person })
    }

    /// Tells `line` of the seat that its request of this kind won, unless it has lost it again.
    pub(crate) fn greet(&mut self, line: &H::Line, request: u16) {
        let Some(place) = self.seats.of_line(line) else { return line.tell(&Refusal::NO_ROOM.of(request)) };
        let Member { id, person: Person { subject, .. } } = self.seats.members()[place];
        let reconnect = line.is_encrypted().then(|| self.host.draw_reconnect_token());
        self.void_reconnect_token(place);
        if let Some(pass) = reconnect.as_ref().map(Pass::of) {
            self.host.honour(pass, subject);
            self.seats[place].reconnect = Some(pass);
        }
        let (room, label) = (self.id, self.label.clone());
        line.tell(&FromGateway::RoomJoined { room, map: label.map.clone(), mode: label.mode.clone() });
        line.tell(&FromGateway::Seat { participant: id, reconnect, grace: self.rules.grace });
        line.tell(&FromGateway::RoomLabel { room, label });
        self.seats[place].advance(Phase::Loading);
        if self.seats[place].is_ready() {
            self.seats.introduce(line);
        }
    }

    /// Starts the room's traffic for the member at `place`.
    pub(super) fn ready(&mut self, place: usize, line: &H::Line) {
        if self.seats[place].is_ready() {
            return;
        }
        let member = self.seats.members()[place].clone();
        let news = match std::mem::replace(&mut self.seats[place].announced, true) {
            true => FromGateway::PeerBack(member.id),
            false => FromGateway::PeerJoined { participant: member.id, subject: member.person.subject },
        };
        self.seats.announce(Phase::Ready, &news);
        self.seats[place].advance(Phase::Ready);
        self.seats.introduce(line);
        self.hook(|logic, stage| logic.ready(stage, &member));
        self.settle();
    }

    fn check_vacancy(&mut self, subject: Subject) -> Result<(), Refusal> {
        // A room goes once it is empty, so only its founder finds it so. The sweep may empty it, and comes after.
        let is_founder = self.is_empty();
        self.sweep();
        match () {
            () if self.expects(subject) => Ok(()),
            () if self.game.is_over() => Err(Refusal::NO_ROOM),
            () if self.host.is_draining() => Err(Refusal::DRAINING),
            () if !self.label.open && !is_founder => Err(CLOSED),
            () if self.free_seats() == 0 => Err(FULL),
            () => Ok(()),
        }
    }

    fn spend(&mut self, pass: Pass) -> Option<Person> {
        if let Some(hold) = self.holds.take(|hold| hold.pass == pass) {
            self.release(&hold);
            return Some(hold.person);
        }
        let place = self.seats.find(|seat| seat.reconnect == Some(pass))?;
        self.void_reconnect_token(place);
        Some(self.seats.members()[place].person.clone())
    }

    fn seat(&mut self, line: &H::Line, member: Member) -> Result<Member, Refusal> {
        if line.has_ended() {
            return Err(SPENT);
        }
        if let Some(place) = self.seats.of_subject(member.person.subject) {
            self.replace(place, line);
            return Ok(self.seats.members()[place].clone());
        }
        if let Some(hold) = self.holds.take_of(member.person.subject) {
            self.release(&hold);
        }
        let admitted = self.admit(|logic, stage| logic.join(stage, &member));
        if admitted.is_ok() {
            self.seats.add(member.clone(), line.clone());
            self.changed = true;
        }
        self.settle();
        admitted?;
        self.seats
            .of_line(line)
            .map(|_| member)
            .ok_or(Refusal::fixed(Outcome::HostRejected, "the game removed you"))
    }

    /// Gives a member's seat to their newer connection, since the older may be dead without anyone knowing.
    fn replace(&mut self, place: usize, line: &H::Line) {
        let old = self.seats[place].line(Phase::Entering).cloned();
        if old.as_ref() == Some(line) {
            return;
        }
        self.void_reconnect_token(place);
        self.disconnect(place, Occupant::Connected(line.clone(), Phase::Entering));
        if let Some(old) = old {
            old.end(Outcome::Replaced, "you have joined this room over another connection");
        }
    }

    fn void_reconnect_token(&mut self, place: usize) {
        if let Some(pass) = self.seats[place].reconnect.take() {
            self.host.void(pass);
        }
    }
}
