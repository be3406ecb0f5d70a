//! What seated members send.

use muster_shared::{
    Outcome,
    limits::ROOM_PAYLOAD_BYTES,
    room::{Delivery, FromClient, FromGateway, kind},
};

use super::{Room, rpc};
use crate::engine::{
    host::{Host, Line},
    logic::{Audience, Message},
    refusal::Refusal,
    seats::Phase,
};

const NOT_READY: Refusal = Refusal::fixed(Outcome::Conflict, "send ROOM_MAP_READY before the room's traffic");
const NO_TARGET: Refusal = Refusal::fixed(Outcome::NotFound, "no other member with this id is present");
const ADMITTED: Refusal =
    Refusal::fixed(Outcome::InvalidRequest, "this connection has been admitted already");

/// An envelope from an accepted connection.
pub(crate) struct Request {
    pub(crate) kind: u16,
    pub(crate) envelope: FromClient,
    /// `BestEffort` if it came as a datagram.
    pub(crate) came: Delivery,
}

impl Request {
    /// Answers for a connection that is in no room.
    pub(crate) fn answer_unseated(self, line: &impl Line) {
        match self.envelope {
            FromClient::Ping(number) => line.tell(&FromGateway::Pong(number)),
            FromClient::RpcRequest { id, .. } => {
                line.tell(&rpc::error(id, Outcome::NotFound, "join a room first"))
            }
            FromClient::Auth(_) | FromClient::RudpJoin { .. } => line.tell(&ADMITTED.of(self.kind)),
            // A datagram can overtake the join or trail the leave, through no fault of its sender.
            _ if self.came == Delivery::BestEffort => {}
            _ => line.tell(&Refusal::NO_SEAT.of(self.kind)),
        }
    }
}

impl<H: Host> Room<H> {
    pub(crate) fn receive(&mut self, line: &H::Line, request: Request) {
        let Some(place) = self.seats.of_line(line) else { return request.answer_unseated(line) };
        let (message, delivery) = match request.envelope {
            FromClient::Position(body) => {
                (Message { kind: kind::POSITION, to: None, body }, Delivery::BestEffort)
            }
            FromClient::Game { kind, body } => (Message { kind, to: None, body }, request.came),
            FromClient::Send { to, delivery: Delivery::Reliable, kind, body } => {
                (Message { kind, to, body }, request.came)
            }
            FromClient::Send { to, delivery, kind, body } => (Message { kind, to, body }, delivery),
            FromClient::RpcRequest { id, method, payload } => {
                return self.call(place, line, id, method, payload);
            }
            FromClient::RoomMapReady(room) if room == self.id => return self.ready(place, line),
            FromClient::RoomLeave(room) if room == self.id => return self.leave(line, Outcome::Closed),
            _ => return request.answer_unseated(line),
        };
        if let Err(refusal) = self.relay(place, message, delivery)
            && request.came == Delivery::Reliable
        {
            line.tell(&refusal.of(request.kind));
        }
    }

    fn relay(&mut self, place: usize, message: Message, delivery: Delivery) -> Result<(), Refusal> {
        if !self.seats[place].is_ready() {
            return Err(NOT_READY);
        }
        if message.body.len() > ROOM_PAYLOAD_BYTES {
            let detail = format!("a message may have at most {ROOM_PAYLOAD_BYTES} bytes");
            return Err(Refusal::new(Outcome::TooLarge, detail));
        }
        let from = self.seats.members()[place].id;
        if message.to.is_some_and(|to| to == from || self.seats.line_of(to, Phase::Ready).is_none()) {
            return Err(NO_TARGET);
        }
        let verdict = self.hook(|logic, stage| {
            let members = stage.members;
            logic.message(stage, &members[place], &message)
        });
        if verdict.is_none_or(|passed| passed == Ok(true)) {
            let Message { kind, to, body } = message;
            let envelope = match kind {
                kind::POSITION => FromGateway::PeerPosition { from, body },
                _ => FromGateway::Message { from, kind, body },
            };
            self.deliver(to.map_or(Audience::AllBut(Some(from)), Audience::One), &envelope, delivery);
        }
        self.settle();
        Ok(())
    }

    /// Encodes once, whatever the audience.
    pub(super) fn deliver(&mut self, to: Audience, envelope: &FromGateway, delivery: Delivery) {
        let framed = envelope.encode();
        let addressed = self.seats.iter().filter(|(member, _)| match to {
            Audience::One(id) => member.id == id,
            Audience::AllBut(id) => Some(member.id) != id,
        });
        for line in addressed.filter_map(|(_, seat)| seat.line(Phase::Ready)) {
            self.host.delivered(line, line.send(&framed, delivery));
        }
    }
}
