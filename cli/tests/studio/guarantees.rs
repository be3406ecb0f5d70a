//! Each promise in docs/guarantees.md names a test that exists.

use std::{fs, path::Path};

const GUARANTEES: &str = include_str!("../../../docs/guarantees.md");

fn sources(folder: &Path) -> String {
    let read = |path: &Path| match path.extension() {
        _ if path.is_dir() => sources(path),
        Some(extension) if extension == "rs" => fs::read_to_string(path).unwrap(),
        _ => String::new(),
    };
    fs::read_dir(folder).unwrap().map(|entry| read(&entry.unwrap().path())).collect()
}

#[test]
fn every_promise_names_a_test_that_exists() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let code =
        ["api", "cli", "gateway", "loadtest", "mediator"].map(|name| sources(&root.join(name))).concat();
    let rows = GUARANTEES.lines().filter(|line| line.starts_with("| ") && !line.starts_with("| Promise"));
    for row in rows {
        let tests = row.rsplit('|').nth(1).unwrap();
        for name in tests.split(',').map(|name| name.trim().trim_matches('`')) {
            assert!(code.contains(&format!("fn {name}(")), "no test {name:?} for {row}");
        }
    }
}
