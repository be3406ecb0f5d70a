use muster_load::sim::{Summary, Trial};

#[test]
fn ten_thousand_joins_in_bad_weather_each_end_exactly_once() {
    let summary = Summary::of(0..10_000);
    let report = format!("replay a seed with `muster-load sim --seed N`\n{summary}");
    assert!(summary.faults.is_empty(), "{report}");
    assert!(summary.missed_with_relay.len() <= 3, "{report}");
    assert!(summary.missed_without_relay.len() <= 20, "{report}");
    assert!(
        summary.connected["direct"] > 3500
            && summary.connected["relay"] > 2500
            && summary.connected["websocket"] > 1000,
        "{report}"
    );
    assert!(summary.impossible["no_path"] > 300, "{report}");
}

#[test]
fn a_seed_gives_the_same_run_every_time_and_another_seed_another() {
    let run = |seed| {
        let trial = Trial::draw(seed);
        let mut world = trial.world();
        world.start_trace();
        (trial.run(&mut world), world.trace_hash(), world.trace().to_vec())
    };
    for seed in 0..30 {
        let first = run(seed);
        assert!(first == run(seed), "seed {seed}");
        assert_ne!(first.1, run(seed + 1).1);
    }
}
