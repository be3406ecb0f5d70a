//! docs/configuration.md is complete, and its examples load.

use std::{fs, path::Path};

use crate::calls::{initialised, manage};

const REFERENCE: &str = include_str!("../../../docs/configuration.md");

/// The keys of the table that `wrap` puts an entry in, as the executable lists them for an unknown one.
fn keys_of(dir: &Path, wrap: &dyn Fn(&str) -> String) -> Option<Vec<String>> {
    fs::write(dir.join("muster.toml"), format!("version = 1\n{}", wrap("unheard_of = 1"))).unwrap();
    let said = manage(dir, "check").err()?;
    let (_, expected) = said.split_once("unknown key `unheard_of`")?;
    Some(expected.split('`').skip(1).step_by(2).map(str::to_owned).collect())
}

/// Adds the path of every setting in this table and below it. Returns whether it is a table at all.
fn explore(dir: &Path, path: &str, wrap: &dyn Fn(&str) -> String, found: &mut Vec<String>) -> bool {
    let Some(keys) = keys_of(dir, wrap) else { return false };
    for key in keys {
        let path = format!("{path}.{key}");
        let table = |entry: &str| wrap(&format!("{key} = {{ {entry} }}"));
        let tables = |entry: &str| wrap(&format!("{key} = [{{ {entry} }}]"));
        let by_tenant = |entry: &str| wrap(&format!("{key}.'a/b' = {{ {entry} }}"));
        let shapes: [&dyn Fn(&str) -> String; 3] = [&table, &tables, &by_tenant];
        if !shapes.into_iter().any(|shape| explore(dir, &path, shape, found)) {
            found.push(path);
        }
    }
    true
}

fn documented() -> Vec<String> {
    let (mut table, mut paths) = (None, Vec::new());
    for line in REFERENCE.lines() {
        if line == "## Top level" {
            table = Some(String::new());
        } else if line.starts_with("##") {
            table = line.split_once("`[").map(|(_, name)| {
                // A quoted part stands for a tenant's name.
                let parts =
                    name.trim_matches(['[', ']', '`']).split('.').filter(|part| !part.starts_with('"'));
                parts.map(|part| format!(".{part}")).collect()
            });
        } else if let (Some(table), Some(row)) = (&table, line.strip_prefix("| `")) {
            paths.push(format!("{table}.{}", row.split('`').next().unwrap()));
        }
    }
    paths
}

#[test]
fn the_reference_has_every_key_under_its_table_and_no_other() {
    let (dir, mut real, documented) = (initialised(), Vec::new(), documented());
    assert!(explore(dir.path(), "", &str::to_owned, &mut real));
    let missing: Vec<_> = real.iter().filter(|key| !documented.contains(key)).collect();
    let unknown: Vec<_> = documented.iter().filter(|key| !real.contains(key)).collect();
    assert!(missing.is_empty() && unknown.is_empty(), "undocumented: {missing:?}; no such key: {unknown:?}");
}

#[test]
fn every_example_loads() {
    let dir = initialised();
    let examples: Vec<_> =
        REFERENCE.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(!examples.is_empty());
    for example in examples {
        fs::write(dir.path().join("muster.toml"), example).unwrap();
        manage(dir.path(), "check").unwrap();
    }
}
