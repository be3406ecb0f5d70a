//! Keeping a seat: holds, the grace, and replacing one's own connection.

use muster_shared::{Outcome, room::*};
use tokio::time::sleep;

use super::{client::*, rig::*};
use crate::hub::wire::Hangup;

#[tokio::test(start_paused = true)]
async fn a_ticket_holds_a_seat_for_its_lifetime() {
    let mut rig = Rig::new();
    let [member] = rig.party(2).await;
    rig.ticket(2, member.room()).await.unwrap();
    rig.ticket(2, member.room()).await.unwrap();
    assert_eq!(rig.ticket(3, member.room()).await, Err(Outcome::Full));
    assert_eq!(rig.player(3).await.refused(open("party", 2)).await, Outcome::Full);
    sleep(TICKET_LIFE).await;
    assert_eq!(rig.seats().await, [(1, 1)]);
    rig.ticket(3, RoomId(1)).await.unwrap();
    assert_eq!(rig.ticket(4, RoomId(2)).await, Err(Outcome::Conflict));
}

#[tokio::test(start_paused = true)]
async fn a_reconnect_token_restores_the_seat_once() {
    let mut rig = Rig::new();
    let [lost, mut other] = rig.party(2).await;
    let (id, token) = (lost.id(), lost.reconnect_token().unwrap());
    drop(lost);
    sleep(GRACE * 9 / 10).await;
    let mut back = rig.show(&token);
    back.heard().await;
    assert_eq!((back.id(), kinds(&back.ready().await)), (id, vec![kind::PEER_JOINED]));
    assert_eq!(rig.show(&token).farewell().await, failed());
    sleep(GRACE).await;
    assert_eq!(other.heard().await, [FromGateway::PeerAway(id), FromGateway::PeerBack(id)]);
    assert_ne!(back.reconnect_token().unwrap(), token);
}

#[tokio::test(start_paused = true)]
async fn the_seat_goes_with_the_grace_a_proper_close_or_a_cut() {
    let mut rig = Rig::new();
    let [cut, closing, lost, mut other] = rig.party(4).await;
    let tokens = [&cut, &closing, &lost].map(|client| client.reconnect_token().unwrap());
    let left = [(&cut, Outcome::Revoked), (&closing, Outcome::Closed), (&lost, Outcome::TimedOut)]
        .map(|(client, why)| FromGateway::PeerLeft { participant: client.id(), why });
    drop((cut, lost));
    assert_eq!(kinds(&other.heard().await), [kind::PEER_AWAY; 2]);
    rig.cut(1);
    closing.hang_up(Hangup::Closed);
    sleep(GRACE).await;
    assert_eq!(other.heard().await, left);
    for token in tokens {
        assert_eq!(rig.show(&token).farewell().await, failed());
    }
    rig.cut(4);
    assert_eq!(other.closed_as().await, Outcome::Revoked);
}

#[tokio::test(start_paused = true)]
async fn a_player_replaces_their_own_connection_in_a_full_room_by_any_credential() {
    let mut rig = Rig::new();
    let [mut old] = rig.party(1).await;
    for way in 0..3 {
        let mut new = match way {
            0 => rig.show(&old.reconnect_token().unwrap()),
            1 => {
                let new = rig.player(1).await;
                new.send(open("party", 1));
                new
            }
            _ => {
                let ticket = rig.ticket(1, old.room()).await.unwrap();
                rig.show_on_enet(&ticket)
            }
        };
        new.heard().await;
        assert_eq!((new.room(), new.id()), (old.room(), old.id()));
        let stale = old.reconnect_token().unwrap();
        assert_eq!(std::mem::replace(&mut old, new).closed_as().await, Outcome::Replaced);
        assert_eq!(rig.show(&stale).farewell().await, failed());
        assert_eq!(rig.seats().await, [(1, 0)]);
    }
}
