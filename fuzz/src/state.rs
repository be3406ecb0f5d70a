//! The state that an upgrade hands over: decoded, taken up by one engine and by two, and then run.

use std::time::Duration;

use muster_mediator::engine::{Engine, State, Verdict};

use crate::mediator::{Bench, START, settings};

const DATAGRAM: &[u8] = include_bytes!("../../mediator/tests/mediator/engine/state-1/unused");

/// The input is a state.
pub fn check(input: &[u8]) {
    let Ok(state) = State::decode(input) else { return };
    let encoded = state.encode();
    assert!(State::decode(&encoded).unwrap().encode() == encoded);
    for (worker, workers) in [(0, 1), (0, 2), (1, 2)] {
        let mut settings = settings();
        (settings.worker, settings.workers) = (worker, workers);
        let mut bench = Bench { engine: Engine::new(settings, [3; 32]), now: START };
        if bench.engine.restore(&state, START).is_err() {
            continue;
        }
        bench.receive(0, DATAGRAM);
        assert!(!matches!(bench.receive(0, DATAGRAM).0, Verdict::Forward(_)), "a replay was forwarded");
        for seconds in [0, 1, 30, 700] {
            bench.pass(Duration::from_secs(seconds));
            bench.assert_upgradable();
        }
    }
}
