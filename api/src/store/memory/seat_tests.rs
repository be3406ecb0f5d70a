//! Seats as time passes.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::json;

use super::{
    tests::{TENANT, at, attempt, lease, offered, store, word},
    *,
};

async fn seats(store: &MemoryStore, access: Access, now: u64) -> (u16, u16) {
    store.expire(at(now)).await.unwrap();
    let listing = store.session(access, at(now)).await.unwrap().listing;
    (listing.players, listing.free)
}

#[tokio::test]
async fn the_seats_of_an_expired_attempt_and_of_a_lapsed_reservation_come_back() {
    let (store, host) = store(json!({"capacity": 4})).await;
    let party = NewAttempt { seats: 3, ..attempt(Target::Session(host.session.id), 0) };
    let leader = offered(&store, party, 0).await.unwrap();
    assert_eq!(seats(&store, lease(&host), 10).await, (0, 1));
    assert_eq!(seats(&store, lease(&host), 11).await, (0, 2));
    offered(&store, attempt(Target::Reservation(leader), 15), 15).await.unwrap();
    assert_eq!(seats(&store, lease(&host), 19).await, (0, 2));
    let late = offered(&store, attempt(Target::Reservation(leader), 20), 20).await;
    assert_eq!(late, Err(StoreError::NoReservation));
    assert_eq!(seats(&store, lease(&host), 20).await, (0, 3));
    assert_eq!(seats(&store, lease(&host), 26).await, (0, 4));
}

#[tokio::test]
async fn a_client_cannot_free_the_seat_that_it_sits_in() {
    let (store, host) = store(json!({"capacity": 1})).await;
    let id = offered(&store, attempt(Target::Session(host.session.id), 0), 0).await.unwrap();
    store.report(id, Party::Client(TENANT), word(Outcome::NoPath), at(1)).await.unwrap();
    store.report(id, Party::Host(lease(&host)), word(Outcome::Connected), at(1)).await.unwrap();
    assert_eq!(seats(&store, lease(&host), 1).await, (1, 0));
}

#[tokio::test]
async fn a_returning_player_neither_takes_a_partys_seat_nor_adds_one() {
    let (store, host) = store(json!({"capacity": 3})).await;
    let by = |player, target| NewAttempt { subject: Subject::from_bytes([player; 16]), ..attempt(target, 0) };
    let session = || Target::Session(host.session.id);
    let first = offered(&store, by(1, session()), 0).await.unwrap();
    store.report(first, Party::Host(lease(&host)), word(Outcome::Connected), at(0)).await.unwrap();
    let leader = offered(&store, NewAttempt { seats: 2, ..by(2, session()) }, 0).await.unwrap();
    offered(&store, by(1, session()), 0).await.unwrap();
    offered(&store, by(3, Target::Reservation(leader)), 0).await.unwrap();
    let full = Err(StoreError::NoSeat { free: 0, capacity: 3 });
    assert_eq!(offered(&store, by(4, session()), 0).await, full);
    assert_eq!(offered(&store, NewAttempt { seats: 2, ..by(1, session()) }, 0).await, full);
}

#[tokio::test]
async fn no_history_overfills_a_match_ends_an_attempt_twice_or_loses_a_seat() {
    const CAPACITY: u16 = 8;
    let ((store, host), mut rng) = (store(json!({"capacity": CAPACITY})).await, StdRng::seed_from_u64(5));
    let (access, mut granted, mut ended) = (lease(&host), Vec::new(), Vec::new());
    let (mut leaders, mut members, mut refused) = (Vec::new(), 0, 0);
    store.renew(access, at(1000), at(0)).await.unwrap();
    for now in (0..4500).map(|step| step / 5) {
        let subject = Subject::from_bytes([rng.random_range(0..6); 16]);
        let recent = granted[granted.len().saturating_sub(5)..].choose(&mut rng).copied();
        match (rng.random_range(0..12), recent, leaders.last().copied()) {
            (0 | 1, _, Some(leader)) => {
                let member =
                    offered(&store, NewAttempt { subject, ..attempt(Target::Reservation(leader), now) }, now)
                        .await;
                members += usize::from(member.is_ok());
                granted.extend(member);
            }
            (2..=5, Some(id), _) => {
                let from = *[Party::Host(access), Party::Client(TENANT)].choose(&mut rng).unwrap();
                let report = word(*[Outcome::Connected, Outcome::NoPath].choose(&mut rng).unwrap());
                let in_time = store.status(id, from, at(now)).await.unwrap().outcome.is_none();
                if in_time {
                    ended.extend(store.report(id, from, report, at(now)).await.unwrap());
                }
            }
            (6, ..) => {
                ended.extend(store.ban(access, subject, at(now)).await.unwrap());
                store.unban(access, subject, at(now)).await.unwrap();
            }
            (7, ..) => drop(
                store
                    .update(access, serde_json::from_value(json!({"players": 0})).unwrap(), None, at(now))
                    .await
                    .unwrap(),
            ),
            _ => {
                let seats = rng.random_range(1..4);
                // Alone, a player who was admitted before may ask past a full match.
                let new = NewAttempt {
                    subject: if seats == 1 { Subject::random(&mut rng) } else { subject },
                    seats,
                    ..attempt(Target::Session(host.session.id), now)
                };
                let joined = offered(&store, new, now).await.ok();
                refused += usize::from(joined.is_none());
                leaders.extend(joined.filter(|_| new.seats > 1));
                granted.extend(joined);
            }
        }
        ended.extend(store.expire(at(now)).await.unwrap().attempts);
        let listing = store.session(access, at(now)).await.unwrap().listing;
        let reserved = store.0.lock().directory.get(host.session).reserved;
        assert_eq!(
            listing.players + (granted.len() - ended.len()) as u16 + reserved + listing.free,
            CAPACITY
        );
        assert_eq!(store.census(at(now)).await.unwrap()[&TENANT].players, usize::from(listing.players));
    }
    ended.extend(store.expire(at(950)).await.unwrap().attempts);
    let (players, free) = seats(&store, access, 950).await;
    assert_eq!(players + free, CAPACITY);
    let mut ended: Vec<_> = ended.iter().map(|ended| ended.attempt).collect();
    ended.sort();
    granted.sort();
    assert_eq!(ended, granted);
    assert!(members > 50 && refused > 50, "{members} members, {refused} refusals");
}
