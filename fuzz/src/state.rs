//! The state that an upgrade hands over: decoded, taken up by one engine and by two, and then run.

use std::time::Duration;

use muster_mediator::engine::{Engine, State, Verdict};

use crate::mediator::{Bench, START, assert_upgradable, settings};

const DATAGRAM: &[u8] = include_bytes!("../../mediator/tests/mediator/engine/state-1/unused");

/// The input is a state.
pub fn check(input: &[u8]) {
    let Ok(state) = State::decode(input) else { return };
    let encoded = state.encode();
    assert!(State::decode(&encoded).unwrap().encode() == encoded);
    for workers in [1, 2] {
        let crew: Option<Vec<_>> = (0..workers).map(|worker| restored(&state, worker, workers)).collect();
        crew.into_iter().for_each(run);
    }
}

fn restored(state: &State, worker: usize, workers: usize) -> Option<Bench> {
    let mut settings = settings();
    (settings.worker, settings.workers) = (worker, workers);
    let mut engine = Engine::new(settings, [worker as u8; 32]);
    engine.restore(state, START).ok().map(|()| Bench { engine, now: START })
}

fn run(mut crew: Vec<Bench>) {
    for bench in &mut crew {
        bench.receive(0, DATAGRAM);
        assert!(!matches!(bench.receive(0, DATAGRAM).0, Verdict::Forward(_)), "a replay was forwarded");
    }
    for seconds in [0, 30, 700] {
        crew.iter_mut().for_each(|bench| bench.pass(Duration::from_secs(seconds)));
        assert_upgradable(&crew);
    }
}
