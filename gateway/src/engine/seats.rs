//! Who sits in a room, and over which connection.

use std::{
    ops::{Index, IndexMut},
    time::Instant,
};

use muster_shared::{
    Subject,
    room::{Delivery, FromGateway, ParticipantId},
};

use super::{
    host::{Line, Pass},
    logic::Member,
};

/// How far a connection has come with its seat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    /// It may still be leaving another room, so it is sent nothing.
    Entering,
    /// It has been sent `ROOM_JOINED`.
    Loading,
    Ready,
}

pub(super) enum Occupant<L> {
    Connected(L, Phase),
    Away { until: Instant },
}

pub(super) struct Seat<L> {
    pub(super) occupant: Occupant<L>,
    /// Whether the others know of this member. If so, they take them to be away unless they are ready.
    pub(super) announced: bool,
    pub(super) reconnect: Option<Pass>,
}

impl<L> Seat<L> {
    /// The connection, if it has come at least this far.
    pub(super) fn line(&self, least: Phase) -> Option<&L> {
        match &self.occupant {
            Occupant::Connected(line, phase) if *phase >= least => Some(line),
            _ => None,
        }
    }

    pub(super) fn is_ready(&self) -> bool {
        self.line(Phase::Ready).is_some()
    }

    pub(super) fn advance(&mut self, to: Phase) {
        if let Occupant::Connected(_, phase) = &mut self.occupant {
            *phase = to.max(*phase);
        }
    }

    pub(super) fn away_until(&self) -> Option<Instant> {
        match self.occupant {
            Occupant::Connected(..) => None,
            Occupant::Away { until } => Some(until),
        }
    }
}

/// In the order of joining. A place is good until the next removal. Searches are linear, as a broadcast is.
pub(super) struct Seats<L> {
    /// Apart from the seats, because game logic borrows them as one slice.
    members: Vec<Member>,
    seats: Vec<Seat<L>>,
}

impl<L: Line> Seats<L> {
    pub(super) fn new() -> Self {
        Self { members: Vec::new(), seats: Vec::new() }
    }

    pub(super) fn add(&mut self, member: Member, line: L) {
        let occupant = Occupant::Connected(line, Phase::Entering);
        self.members.push(member);
        self.seats.push(Seat { occupant, announced: false, reconnect: None });
    }

    pub(super) fn remove(&mut self, place: usize) -> (Member, Seat<L>) {
        (self.members.remove(place), self.seats.remove(place))
    }

    pub(super) fn members(&self) -> &[Member] {
        &self.members
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&Member, &Seat<L>)> {
        self.members.iter().zip(&self.seats)
    }

    pub(super) fn find(&self, wanted: impl Fn(&Seat<L>) -> bool) -> Option<usize> {
        self.seats.iter().position(wanted)
    }

    pub(super) fn of_line(&self, line: &L) -> Option<usize> {
        self.find(|seat| seat.line(Phase::Entering) == Some(line))
    }

    pub(super) fn of_subject(&self, subject: Subject) -> Option<usize> {
        self.members.iter().position(|member| member.person.subject == subject)
    }

    pub(super) fn of_id(&self, id: ParticipantId) -> Option<usize> {
        self.members.iter().position(|member| member.id == id)
    }

    pub(super) fn line_of(&self, id: ParticipantId, least: Phase) -> Option<&L> {
        self.seats[self.of_id(id)?].line(least)
    }

    /// Tells everyone who has come at least this far.
    pub(super) fn announce(&self, least: Phase, news: &FromGateway) {
        let framed = news.encode();
        for line in self.seats.iter().filter_map(|seat| seat.line(least)) {
            line.send(&framed, Delivery::Reliable);
        }
    }

    /// Tells `line` of each other member who is known to the room.
    pub(super) fn introduce(&self, line: &L) {
        let known =
            self.iter().filter(|(_, seat)| seat.announced && seat.line(Phase::Entering) != Some(line));
        for (member, seat) in known {
            line.tell(&FromGateway::PeerJoined { participant: member.id, subject: member.person.subject });
            if !seat.is_ready() {
                line.tell(&FromGateway::PeerAway(member.id));
            }
        }
    }
}

impl<L> Index<usize> for Seats<L> {
    type Output = Seat<L>;

    fn index(&self, place: usize) -> &Seat<L> {
        &self.seats[place]
    }
}

impl<L> IndexMut<usize> for Seats<L> {
    fn index_mut(&mut self, place: usize) -> &mut Seat<L> {
        &mut self.seats[place]
    }
}
