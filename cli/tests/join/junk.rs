//! The mediator answers nothing that is malformed or unauthenticated.

use muster_shared::wire::MAGIC;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{raw::Host, rig};

/// Few enough to fit any socket buffer, so that each one must be counted.
const BATCH: u64 = 25;

fn junk(real: &[u8], rng: &mut StdRng) -> Vec<u8> {
    let noise: Vec<u8> = (0..rng.random_range(1..2000)).map(|_| rng.random()).collect();
    let place = rng.random_range(0..real.len());
    match rng.random_range(0..5) {
        0 => noise,
        1 => [&MAGIC[..], &[rng.random_range(0x20..0x29)], &noise].concat(),
        2 => real[..place].to_vec(),
        3 => [real, &noise].concat(),
        _ => [&real[..place], &[real[place] ^ rng.random_range(1..=u8::MAX)], &real[place + 1..]].concat(),
    }
}

#[test]
fn junk_is_counted_and_gets_no_reply_on_either_driver() {
    for backend in ["auto", "mmsg"] {
        let service = rig::options().backend(backend).start().unwrap();
        let (mut host, mut rng) = (Host::listed(&service), StdRng::seed_from_u64(7));
        let (mut stranger, real) = (host.stranger(), host.presence.seal());
        let drops = || service.metric("muster_mediator_drops_total").unwrap();
        stranger.send(&[]);
        for batch in 1..=20 {
            (0..BATCH).for_each(|_| stranger.send(&junk(&real, &mut rng)));
            rig::eventually("all the junk is counted", || drops() == 1 + batch * BATCH);
        }
        stranger.assert_silent();
        host.report_presence();
    }
}
