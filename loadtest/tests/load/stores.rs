//! The stores that fleets are tested on.

use muster_load::service::{StoreOptions, Topology};
use redis::TypedCommands;

#[test]
fn a_guarded_store_keeps_its_data_through_a_failover_and_comes_back_empty_from_a_stop() {
    let options = StoreOptions::new(Topology::Sentinel).user("muster", "one").sentinel_password("two");
    let Some(store) = options.tls().start() else { return };
    let mut first = store.connection().unwrap();
    first.set("key", "value").unwrap();
    assert_eq!(redis::cmd("WAIT").arg(1).arg(0).query(&mut first), Ok(1));

    store.fail_over().unwrap();
    assert!(first.ping().is_err());
    assert_eq!(store.connection().unwrap().getset("key", "other").unwrap().as_deref(), Some("value"));

    store.stop();
    assert!(store.connection().is_err());
    store.start_empty().unwrap();
    assert_eq!(store.connection().unwrap().get("key").unwrap(), None);
}
