//! Records: atomic, expiring, and never trusted unless they open.

use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use muster_load::service::Store;
use redis::Commands;
use serde::{Deserialize, Serialize};

use super::rig::{DEADLINE, Member};
use crate::fleet::Record;

pub(super) const LIFE: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Seat {
    pub(super) holder: usize,
}

impl Record for Seat {
    const KIND: &str = "seat";
}

pub(super) async fn holder(member: &Member, key: &str) -> Option<usize> {
    member.get::<Seat>(key).await.unwrap().map(|stored| stored.record.holder)
}

/// What every layout must do.
pub(super) async fn behave(pair: &[Member; 2]) {
    let [a, b] = pair;
    let seats: Vec<_> = (0..40).map(|holder| (format!("{holder:02} {{é*"), Seat { holder })).collect();
    try_join_all(seats.iter().map(|(key, seat)| a.put(key, seat, LIFE))).await.unwrap();
    let found = b.scan::<Seat>().await.unwrap();
    assert_eq!(Vec::from_iter(found.into_iter().map(|(key, stored)| (key, stored.record))), seats);
    assert_eq!(holder(b, "absent").await, None);

    let claims = seats.iter().map(|(_, seat)| pair[seat.holder % 2].swap("one", None, Some(seat), LIFE));
    let (won, lost): (Vec<_>, Vec<_>) =
        join_all(claims).await.into_iter().map(Result::unwrap).partition(Result::is_ok);
    let [Ok(Some(first))] = won[..] else { panic!("{won:?}") };
    assert!(lost.into_iter().all(|lost| lost.unwrap_err().unwrap().stamp == first));

    let second = b.swap("one", Some(&first), Some(&Seat { holder: 99 }), LIFE).await.unwrap().unwrap();
    let stale = a.swap::<Seat>("one", Some(&first), None, LIFE).await.unwrap();
    assert_eq!(stale.unwrap_err().unwrap().record.holder, 99);
    assert_eq!(a.swap::<Seat>("one", second.as_ref(), None, LIFE).await.unwrap().unwrap(), None);
    assert!(matches!(b.swap("one", second.as_ref(), Some(&seats[0].1), LIFE).await, Ok(Err(None))));

    a.put("brief", &seats[0].1, Duration::ZERO).await.unwrap();
    let expiry = async { while holder(b, "brief").await.is_some() {} };
    tokio::time::timeout(DEADLINE, expiry).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn what_does_not_open_is_skipped_counted_and_replaced() {
    let Some(store) = Store::single() else { return };
    let ([a, _], mut raw) = (&Member::pair(&store, |_| ()).await, store.connection().unwrap());
    a.put("good", &Seat { holder: 1 }, LIFE).await.unwrap();
    let good: Vec<u8> = raw.get("muster:seat:good").unwrap();
    assert!(!String::from_utf8_lossy(&good).contains("holder"));

    let flipped =
        |at: usize| Vec::from_iter(good.iter().enumerate().map(|(i, byte)| byte ^ u8::from(i == at)));
    let sealed = |plain: &str| a.access.load().sealer.seal("muster:seat:bad", plain.as_bytes()).1;
    for (value, reason) in [
        (Vec::new(), "malformed"),
        (b"junk".to_vec(), "malformed"),
        (flipped(0), "unknown_version"),
        (flipped(1), "unknown_key"),
        (flipped(30), "forged"),
        (good.clone(), "forged"),
        (sealed(r#"{"expires_at_ms":99999999999999,"record":"other"}"#), "malformed"),
        (sealed(r#"{"expires_at_ms":1000,"record":{"holder":1}}"#), "expired"),
    ] {
        let before = a.count("skipped_records_total", reason);
        raw.set::<_, _, ()>("muster:seat:bad", value).unwrap();
        assert_eq!(holder(a, "bad").await, None);
        assert_eq!(a.scan::<Seat>().await.unwrap().len(), 1);
        assert_eq!(a.count("skipped_records_total", reason), before + 2, "{reason}");
        a.swap("bad", None, Some(&Seat { holder: 2 }), LIFE).await.unwrap().unwrap();
        assert_eq!(holder(a, "bad").await, Some(2));
    }

    raw.lpush::<_, _, ()>("muster:seat:list", 1).unwrap();
    assert_eq!(holder(a, "list").await, None);
    a.swap("list", None, Some(&Seat { holder: 3 }), LIFE).await.unwrap().unwrap();
    assert_eq!(holder(a, "list").await, Some(3));
}
