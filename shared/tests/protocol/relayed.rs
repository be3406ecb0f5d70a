//! A relayed datagram is authenticated whole, and carries only signals and data.

use muster_shared::wire::{Kind, MAGIC, RelayHeader, Route, SHARD_OFFSET};
use proptest::{prelude::*, sample::select};

use crate::generate::{self, damaged, seeded};

fn relayed(route: &Route, counter: u32, kind: u8, rest: &[u8]) -> Vec<u8> {
    let mut datagram = [&[0; RelayHeader::BYTES][..], &MAGIC, &[kind], rest].concat();
    RelayHeader::write(&mut datagram, route.id, &route.key, counter);
    datagram
}

/// The route id is outside the tag: it is protected by selecting the key, as it does here.
fn accepts(route: &Route, datagram: &[u8]) -> bool {
    RelayHeader::parse(datagram).is_ok_and(|header| header.route == route.id && header.verify(&route.key))
}

fn carried() -> impl Strategy<Value = u8> {
    select(&[Kind::Signal as u8, Kind::Data as u8][..])
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_header_reads_back_under_its_key_only(
        route in generate::route(),
        other in generate::route(),
        counter: u32,
        kind in carried(),
        rest in generate::bytes(1200),
    ) {
        let datagram = relayed(&route, counter, kind, &rest);
        let header = RelayHeader::parse(&datagram).unwrap();
        prop_assert_eq!((header.route, header.counter), (route.id, counter));
        prop_assert_eq!(datagram[SHARD_OFFSET], route.id.shard().0);
        prop_assert!(header.verify(&route.key) && !header.verify(&other.key));
    }

    #[test]
    fn any_change_or_cut_is_refused(
        route in generate::route(),
        counter: u32,
        kind in carried(),
        rest in generate::bytes(200),
        mask in 1..=255u8,
    ) {
        for copy in damaged(&relayed(&route, counter, kind, &rest), mask) {
            prop_assert!(!accepts(&route, &copy));
        }
    }

    #[test]
    fn only_signals_and_data_are_carried(route in generate::route(), rest in generate::bytes(20)) {
        let is_carried = |kind: &u8| accepts(&route, &relayed(&route, 0, *kind, &rest));
        let kinds: Vec<_> = (0..=255).filter(is_carried).collect();
        prop_assert_eq!(kinds, [Kind::Signal as u8, Kind::Data as u8]);
    }

    #[test]
    fn arbitrary_bytes_are_refused(route in generate::route(), rest in generate::bytes(40)) {
        prop_assert!(!accepts(&route, &rest));
        prop_assert!(!accepts(&route, &[&MAGIC[..], &[Kind::Relay as u8], &rest].concat()));
    }
}
