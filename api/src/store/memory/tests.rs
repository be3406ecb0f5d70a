//! What takes minutes on a real clock.

use std::time::Duration;

use muster_shared::{Capability, Epoch, PeerKey, SessionId, Shard, Subject, http::Register};

use super::*;
use crate::store::{Host, STATUS_KEPT};

const KEY: SessionKey =
    SessionKey { tenant: TenantId::from_bytes([1; 16]), id: SessionId::from_bytes([2; 16]) };

fn at(seconds: u64) -> Timestamp {
    Timestamp(0) + Duration::from_secs(seconds)
}

/// A store whose one session is leased until second 30 and present until second 1,000.
async fn store(config: Config) -> (MemoryStore, Code) {
    let (key, code) = (PeerKey::from_bytes([3; 32]), Code::random(&mut rand::rng()));
    let request: Register =
        serde_json::from_value(serde_json::json!({"name": "x", "host_key": key})).unwrap();
    let presence = Capability::random_in(Shard(0), &mut rand::rng());
    let host = Host {
        session: KEY,
        code,
        epoch: Epoch::from_bytes([4; 8]),
        key,
        key_hash: key.digest(),
        presence,
        relay: Default::default(),
        subject: None,
    };
    let (host, listing) = (Arc::new(host), Arc::new(Listing::new(KEY.id, &request, "default", at(0))));
    let store = MemoryStore::new(&config);
    store.register(Session { host, listing, leased_until: at(30), fresh_until: at(0) }).await.unwrap();
    store.presence_seen(KEY, at(1000), at(0)).await.unwrap();
    (store, code)
}

async fn begin(store: &MemoryStore, number: u8, now: u64) -> Result<AttemptId> {
    let (id, subject) = (AttemptId::from_bytes([number; 16]), Subject::from_bytes([5; 16]));
    store
        .begin_attempt(NewAttempt { id, session: KEY, subject, expires_at: at(now + 10) }, "", at(now))
        .await?;
    Ok(id)
}

#[tokio::test]
async fn a_renewal_moves_the_end_of_the_lease_and_reads_need_no_sweep() {
    let (store, _) = store(Config::default()).await;
    store.renew(KEY, at(50), at(20)).await.unwrap();
    store.expire(at(49)).await.unwrap();
    let query = Browse { tenant: KEY.tenant, filter: &[], after: None, limit: 9 };
    assert_eq!(store.browse(query, at(49)).await.unwrap().len(), 1);
    assert_eq!(store.browse(query, at(50)).await.unwrap().len(), 0);
    assert_eq!(store.renew(KEY, at(80), at(50)).await.err(), Some(StoreError::NoSession));
    store.expire(at(2000)).await.unwrap();
    assert_eq!(store.session_count().await, Ok(0));
}

#[tokio::test]
async fn an_unreported_attempt_gets_an_outcome_frees_its_place_and_is_forgotten() {
    let (store, _) = store(Config { pending_joins_per_player: 1, ..Config::default() }).await;
    let introduced = begin(&store, 1, 0).await.unwrap();
    store.observe(introduced, Observation::Introduced).await.unwrap();
    let silent = begin(&store, 2, 0).await.unwrap();
    let outcome = async |id, now| store.status(KEY.tenant, id, now).await.map(|status| status.outcome);
    assert_eq!(outcome(silent, at(9)).await, Ok(None));
    assert_eq!(outcome(silent, at(10)).await, Ok(Some(Outcome::HostUnreachable)));
    assert_eq!(store.expire(at(11)).await, Ok(vec![Outcome::TimedOut, Outcome::HostUnreachable]));
    begin(&store, 3, 11).await.unwrap();
    store.expire(at(10) + STATUS_KEPT).await.unwrap();
    assert_eq!(outcome(silent, at(10) + STATUS_KEPT).await, Err(StoreError::NoAttempt));
}

#[tokio::test]
async fn a_full_table_forgets_expired_attempts_but_never_live_ones() {
    let (store, _) = store(Config { max_attempts: 1, ..Config::default() }).await;
    let first = begin(&store, 1, 0).await.unwrap();
    assert_eq!(begin(&store, 2, 1).await, Err(StoreError::Full("max_attempts")));
    store.expire(at(11)).await.unwrap();
    begin(&store, 2, 11).await.unwrap();
    assert_eq!(store.status(KEY.tenant, first, at(11)).await, Err(StoreError::NoAttempt));
}

#[tokio::test]
async fn the_guess_limit_covers_an_ipv6_network_for_a_minute() {
    let (store, code) = store(Config { code_guesses_per_minute: 1, ..Config::default() }).await;
    store.renew(KEY, at(100), at(0)).await.unwrap();
    let guess = async |code, from: &str, now| {
        store.guess(KEY.tenant, code, &[Guesser::at(from.parse().unwrap())], at(now)).await.err()
    };
    assert_eq!(guess(None, "2001:db8::1", 0).await, Some(StoreError::NoCode));
    assert!(matches!(guess(Some(code), "2001:db8::2", 59).await, Some(StoreError::Limited { .. })));
    assert_eq!(guess(Some(code), "2001:db8:0:1::1", 59).await, None);
    assert_eq!(guess(Some(code), "2001:db8::2", 60).await, None);
}
