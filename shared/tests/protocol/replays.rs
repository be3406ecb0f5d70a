//! The replay window, and the recovery of whole nonces that feeds it.

use std::collections::BTreeSet;

use muster_shared::{AttemptId, ReplayWindow, wire::DataHeader};
use proptest::{collection::vec, prelude::*};

use crate::{
    generate::seeded,
    vector_file::{Fields, VECTORS},
};

fn nonce(counter: u32, expected: u64) -> u64 {
    DataHeader { link: AttemptId::from_bytes([0; 16]).into(), counter }.nonce(expected)
}

/// Compares the window with a set that forgets nothing. Each step is a distance from the highest counter.
fn follow_model<const WORDS: usize>(start: u64, steps: &[i64]) {
    let (mut window, mut seen) = (ReplayWindow::<WORDS>::default(), BTreeSet::<u64>::new());
    for step in steps {
        let counter = seen.last().unwrap_or(&start).saturating_add_signed(*step);
        let recent = seen.last().is_none_or(|highest| highest.saturating_sub(counter) < 64 * WORDS as u64);
        let new = counter != u64::MAX && recent && seen.insert(counter);
        assert_eq!(window.accept(counter), new, "counter {counter}");
        assert_eq!(window.next(), seen.last().map_or(0, |highest| highest + 1));
    }
}

/// Values near zero, near the wrap of 32 bits, near the end, and anywhere.
fn position() -> impl Strategy<Value = u64> {
    prop_oneof![0..3000u64, (1u64 << 32) - 3000..(1 << 32) + 3000, u64::MAX - 3000.., any::<u64>()]
}

fn step() -> impl Strategy<Value = i64> {
    prop_oneof![6 => -8..8i64, 4 => -70..70i64, 2 => -1100..1100i64, 2 => -1026..-1021i64, 1 => 1021..1027i64]
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn the_window_accepts_what_the_model_does(start in position(), steps in vec(step(), 1..200)) {
        follow_model::<1>(start, &steps);
        follow_model::<3>(start, &steps);
        follow_model::<16>(start, &steps);
    }

    #[test]
    fn a_nonce_within_reach_is_recovered(
        expected in position(),
        distance in prop_oneof![-5000..5000i64, -(1i64 << 31)..1 << 31],
    ) {
        let sent = expected.saturating_add_signed(distance);
        prop_assert_eq!(nonce(sent as u32, expected), sent);
    }

    #[test]
    fn any_counter_gives_a_nonce_that_ends_in_it(expected in position(), counter: u32) {
        prop_assert_eq!(nonce(counter, expected) as u32, counter);
    }
}

#[test]
fn the_nonce_vectors_match() {
    for vector in VECTORS.list("nonces") {
        assert_eq!(nonce(vector.field("counter"), vector.field("expected")), vector.field::<u64>("nonce"));
    }
}
