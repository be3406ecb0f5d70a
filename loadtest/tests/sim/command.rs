use std::process::Command;

use muster_load::sim::Trial;

fn sim(arguments: &[&str]) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_muster-load")).arg("sim").args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_seed_replays_in_another_process_with_a_trace() {
    let trial = Trial::draw(7);
    let mut world = trial.world();
    trial.run(&mut world).unwrap();
    let printed = sim(&["--seed", "7"]);
    assert!(printed.starts_with(&trial.to_string()) && printed.contains("Punch"), "{printed}");
    assert!(printed.contains(&format!("trace hash {:016x}", world.trace_hash())), "{printed}");
}

#[test]
fn many_joins_are_summed_up_as_json() {
    let summary: serde_json::Value = serde_json::from_str(&sim(&["--joins", "20", "--json"])).unwrap();
    assert_eq!(summary["joins"], 20);
    assert_eq!(summary["faults"], serde_json::json!({}));
}

#[test]
fn ordeals_are_counted_and_a_single_one_is_traced() {
    let summary: serde_json::Value = serde_json::from_str(&sim(&["--ordeals", "2", "--json"])).unwrap();
    assert_eq!(summary, serde_json::json!({"ordeals": 2, "faults": {}}));
    assert!(sim(&["--ordeals", "1", "--seed", "7"]).contains("Punch"));
}
