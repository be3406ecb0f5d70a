//! Who the game has been told is in the room, so that a reconnection tells it only what has changed.

use std::collections::BTreeMap;

use muster_shared::{Outcome, Subject, room::ParticipantId};

use super::RoomEvent;

#[derive(Default)]
pub(super) struct Roster(BTreeMap<ParticipantId, Peer>);

struct Peer {
    /// As the game was last told.
    away: bool,
    /// As this connection has said, if it has named them yet.
    confirmed_away: Option<bool>,
}

impl Roster {
    pub(super) fn joined(&mut self, participant: ParticipantId, subject: Subject) -> Option<RoomEvent> {
        if let Some(known) = self.0.get_mut(&participant) {
            known.confirmed_away = Some(false);
            return None;
        }
        self.0.insert(participant, Peer { away: false, confirmed_away: Some(false) });
        Some(RoomEvent::PeerJoined { participant, subject })
    }

    pub(super) fn left(&mut self, participant: ParticipantId, outcome: Outcome) -> Option<RoomEvent> {
        self.0.remove(&participant).map(|_| RoomEvent::PeerLeft { participant, outcome })
    }

    pub(super) fn set_away(&mut self, participant: ParticipantId, away: bool) -> Option<RoomEvent> {
        let peer = self.0.get_mut(&participant)?;
        peer.confirmed_away = Some(away);
        let event = if away { RoomEvent::PeerAway } else { RoomEvent::PeerBack };
        (std::mem::replace(&mut peer.away, away) != away).then(|| event(participant))
    }

    /// A new connection is about to name everyone again.
    pub(super) fn doubt(&mut self) {
        self.0.values_mut().for_each(|peer| peer.confirmed_away = None);
    }

    /// It has named them all.
    pub(super) fn settle(&mut self) -> Vec<RoomEvent> {
        let standing: Vec<_> = self.0.iter().map(|(id, peer)| (*id, peer.confirmed_away)).collect();
        let settle = |(participant, confirmed_away)| match confirmed_away {
            Some(away) => self.set_away(participant, away),
            None => self.left(participant, Outcome::Closed),
        };
        standing.into_iter().filter_map(settle).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_roster_tells_only_the_differences() {
        let [stays, goes, returns, still_away] =
            [1, 2, 3, 4].map(|id: u64| ParticipantId(id.try_into().unwrap()));
        let (mut roster, subject) = (Roster::default(), Subject::from_bytes(Default::default()));
        assert!([stays, goes, returns, still_away].iter().all(|id| roster.joined(*id, subject).is_some()));
        assert!([returns, still_away].iter().all(|id| roster.set_away(*id, true).is_some()));
        roster.doubt();
        assert!([stays, returns, still_away].iter().all(|id| roster.joined(*id, subject).is_none()));
        assert_eq!(roster.set_away(still_away, true), None);
        let left = RoomEvent::PeerLeft { participant: goes, outcome: Outcome::Closed };
        assert_eq!(roster.settle(), [left, RoomEvent::PeerBack(returns)]);
    }
}
