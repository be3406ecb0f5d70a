//! What takes minutes on a real clock.

use std::time::Duration;

use muster_shared::{Capability, Epoch, PeerKey, Secret, Shard, http::Meeting};
use rand::{SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

use super::*;
use crate::{
    Config,
    directory::code::Code,
    store::{FAREWELL_KEPT, Guesser, Host, JoinLimits, STATUS_KEPT},
};

pub(crate) const TENANT: TenantId = TenantId::from_bytes([1; 16]);
pub(crate) const NO_QUOTA: Quota = Quota { service: usize::MAX, tenant: usize::MAX, player: usize::MAX };
const KEY: PeerKey = PeerKey::from_bytes([3; 32]);

pub(crate) fn at(seconds: u64) -> Timestamp {
    Timestamp(0) + Duration::from_secs(seconds)
}

/// Leased until second 30. `fields` are those of a registration.
pub(crate) fn session(seed: u64, mut fields: Value) -> Session {
    let rng = &mut StdRng::seed_from_u64(seed);
    (fields["name"], fields["host_key"]) = (json!("x"), json!(KEY));
    let host = Host {
        session: SessionKey { tenant: TENANT, id: SessionId::random(rng) },
        code: Code::random(rng),
        epoch: Epoch::random(rng),
        key: KEY,
        key_hash: KEY.digest(),
        presence: Capability::random_in(Shard(0), rng),
        relay: Default::default(),
        subject: None,
    };
    let listing = Listing::new(host.session.id, &serde_json::from_value(fields).unwrap(), "default", at(0));
    Session {
        host: host.into(),
        listing: listing.into(),
        leased_until: at(30),
        fresh_until: at(0),
        present_by: at(0),
    }
}

pub(super) fn lease(host: &Host) -> Access {
    Access { session: host.session, epoch: Some(host.epoch) }
}

/// A store whose one session is present until second 1,000.
pub(super) async fn store(fields: Value) -> (MemoryStore, Arc<Host>) {
    let (store, session) = (MemoryStore::default(), session(0, fields));
    store.register(session.clone(), NO_QUOTA, at(0)).await.unwrap();
    store.presence_seen(session.host.session, at(1000), at(0)).await.unwrap();
    (store, session.host)
}

/// Lives for 10 seconds, and reserves for 20.
pub(super) fn attempt(target: Target<'_>, now: u64) -> NewAttempt<'_> {
    NewAttempt {
        id: AttemptId::random(&mut rand::rng()),
        tenant: TENANT,
        subject: Subject::from_bytes([5; 16]),
        target,
        version: "",
        seats: 1,
        expires_at: at(now + 10),
        reserved_until: at(now + 20),
        limits: JoinLimits::of(&Config::default()),
    }
}

pub(super) async fn offered(store: &MemoryStore, new: NewAttempt<'_>, now: u64) -> Result<AttemptId> {
    let Begun { id, host } = store.begin_attempt(new, at(now)).await?;
    let meeting = Meeting {
        attempt: id,
        tenant_id: new.tenant,
        capability: host.presence.clone(),
        mediator: Default::default(),
        peer_key: KEY,
        link_secret: Secret::from_bytes([6; 32]),
        relay: host.relay,
        traversal: Default::default(),
        issued_at_ms: at(now),
        expires_at_ms: new.expires_at,
    };
    store
        .offer(Box::new(Offer { subject: new.subject, guest: false, replaces: false, meeting }), at(now))
        .await?;
    Ok(id)
}

pub(super) fn word(outcome: Outcome) -> OutcomeReport {
    OutcomeReport { outcome, path: None, nat: None }
}

#[tokio::test]
async fn a_renewal_moves_the_end_of_the_lease_and_a_lapse_is_returned_once_whoever_swept_it() {
    let (store, host) = store(json!({})).await;
    store.renew(lease(&host), at(50), at(20)).await.unwrap();
    assert!(store.expire(at(49)).await.unwrap().sessions.is_empty());
    let query = Browse {
        tenant: TENANT,
        filter: &Default::default(),
        order: &Default::default(),
        after: None,
        limit: 9,
    };
    assert_eq!(store.browse(query, at(49)).await.unwrap().len(), 1);
    assert_eq!(store.renew(lease(&host), at(80), at(50)).await.err(), Some(StoreError::NoLease));
    assert_eq!(store.browse(query, at(50)).await.unwrap().len(), 0);
    assert_eq!(store.expire(at(50)).await.unwrap().sessions.len(), 1);
    assert!(store.expire(at(2000)).await.unwrap().sessions.is_empty());
    assert_eq!(store.census(at(2000)).await, Ok(BTreeMap::new()));
}

#[tokio::test]
async fn an_unreported_attempt_ends_once_and_once_more_if_a_report_comes_late() {
    let (store, host) = store(json!({})).await;
    let begin = async |now| {
        let mut new = attempt(Target::Session(host.session.id), now);
        new.limits.pending_per_player = 1;
        offered(&store, new, now).await
    };
    let introduced = begin(0).await.unwrap();
    store.observe(introduced, Observation::Introduced).await.unwrap();
    let silent = begin(1).await.unwrap();
    store.begin_attempt(attempt(Target::Session(host.session.id), 1), at(1)).await.unwrap();
    let outcome =
        async |now| store.status(silent, Party::Client(TENANT), now).await.map(|status| status.outcome);
    assert_eq!(outcome(at(10)).await, Ok(None));
    assert_eq!(outcome(at(11)).await, Ok(Some(Outcome::HostUnreachable)));
    let ended = store.expire(at(12)).await.unwrap().attempts;
    let ended: Vec<_> = ended.iter().map(|ended| (ended.attempt, ended.outcome, ended.late)).collect();
    assert_eq!(ended, [(introduced, Outcome::TimedOut, false), (silent, Outcome::HostUnreachable, false)]);

    let report =
        async || store.report(introduced, Party::Host(lease(&host)), word(Outcome::Connected), at(13)).await;
    assert!(report().await.unwrap().unwrap().late);
    assert_eq!(report().await, Ok(None));
    begin(13).await.unwrap();
    store.expire(at(11) + STATUS_KEPT).await.unwrap();
    assert_eq!(outcome(at(11) + STATUS_KEPT).await, Err(StoreError::NoAttempt));
}

#[tokio::test]
async fn a_full_table_forgets_expired_attempts_but_never_live_ones() {
    let (store, host) = store(json!({})).await;
    let begin = async |now| {
        let mut new = attempt(Target::Session(host.session.id), now);
        new.limits.attempts = 1;
        offered(&store, new, now).await
    };
    let first = begin(0).await.unwrap();
    assert_eq!(begin(1).await, Err(StoreError::Full("api.max_attempts")));
    store.expire(at(11)).await.unwrap();
    begin(11).await.unwrap();
    assert_eq!(store.status(first, Party::Client(TENANT), at(11)).await, Err(StoreError::NoAttempt));
}

#[tokio::test]
async fn the_guess_limit_covers_an_ipv6_network_for_a_minute() {
    let (store, host) = store(json!({})).await;
    store.renew(lease(&host), at(100), at(0)).await.unwrap();
    let guess = async |code, from: &str, now| {
        let guessers = [Guesser::at(from.parse().unwrap())];
        let mut new = attempt(Target::Code(code, &guessers), now);
        new.limits.guesses_per_minute = 1;
        offered(&store, new, now).await.err()
    };
    assert_eq!(guess(None, "2001:db8::1", 0).await, Some(StoreError::NoCode));
    assert!(matches!(guess(Some(host.code), "2001:db8::2", 59).await, Some(StoreError::Limited { .. })));
    assert_eq!(guess(Some(host.code), "2001:db8:0:1::1", 59).await, None);
    assert_eq!(guess(Some(host.code), "2001:db8::2", 60).await, None);
}

#[tokio::test]
async fn each_operation_fences_a_replaced_host_by_itself_and_for_a_while_after_the_end() {
    let (store, host) = store(json!({})).await;
    let id = offered(&store, attempt(Target::Session(host.session.id), 0), 0).await.unwrap();
    let next = Arc::new(Host { epoch: Epoch::from_bytes([9; 8]), presence: host.presence.clone(), ..*host });
    let claim = Claim {
        host: next.clone(),
        revision: None,
        sessions_per_player: 1,
        leased_until: at(30),
        present_by: at(15),
    };
    store.take_over(claim, at(1)).await.unwrap();
    let (old, subject, now) = (lease(&host), Subject::from_bytes([7; 16]), at(2));
    let errors = [
        store.session(old, now).await.err(),
        store.renew(old, at(60), now).await.err(),
        store.update(old, Update::default(), None, now).await.err(),
        store.remove(old, None, None, now).await.err(),
        store.step_down(old, now).await.err(),
        store.ban(old, subject, now).await.err(),
        store.unban(old, subject, now).await.err(),
        store.bans(old, now).await.err(),
        store.events(old, 0, now).await.err(),
        store.await_event(old, 0, now).await.err(),
        store.report(id, Party::Host(old), word(Outcome::Connected), now).await.err(),
        store.status(id, Party::Host(old), now).await.err(),
    ];
    let replaced = Some(StoreError::Barred(Outcome::Replaced));
    assert!(errors.iter().all(|error| *error == replaced), "{errors:?}");
    assert_eq!(store.status(id, Party::Host(lease(&next)), now).await, Err(StoreError::NoAttempt));

    store.expire(at(30)).await.unwrap();
    assert_eq!(store.session(old, at(31)).await.err(), replaced);
    assert_eq!(store.session(lease(&next), at(31)).await.err(), Some(StoreError::NoLease));
    store.expire(at(30) + FAREWELL_KEPT).await.unwrap();
    assert_eq!(store.session(old, at(30) + FAREWELL_KEPT).await.err(), Some(StoreError::NoLease));
}
