//! Prometheus accepts the metrics and the alerts, and nothing shipped names a series that does not exist.

use std::{fs, process::Command};

use muster_load::service::{Fleet, Service, Store};
use serde_json::{Value, json};

use crate::rig::{self, have, run, shipped};

/// A service that has relayed a match, so that series which appear with use are there.
fn used_service() -> Service {
    let service = rig::options().start().unwrap();
    let _peers = rig::play_relayed(|args| service.command(args));
    rig::eventually("the join was counted", || {
        service.metric(r#"muster_api_joins_total{outcome="connected"}"#).is_ok_and(|joins| joins == 1)
    });
    service
}

fn dashboard_queries() -> Vec<String> {
    let dashboard: Value = serde_json::from_str(&rig::read("grafana/muster.json")).unwrap();
    let panels = dashboard["panels"].as_array().unwrap();
    let targets = panels.iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    targets.map(|target| target["expr"].as_str().unwrap().replace("$__rate_interval", "1m")).collect()
}

/// Each metric that `text` names, with the labels that it is matched on.
fn selectors(text: &str) -> Vec<(&str, Vec<&str>)> {
    let selector = |(start, _)| {
        let rest: &str = &text[start..];
        let (name, rest) =
            rest.split_at(rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap());
        let labels = rest.strip_prefix('{').map_or("", |rest| rest.split_once('}').unwrap().0);
        (name, labels.split(',').map(str::trim).filter(|label| label.contains('=')).collect())
    };
    text.match_indices("muster_").map(selector).collect()
}

#[test]
fn promtool_accepts_the_live_metrics() {
    if !have(&["promtool", "--version"]) {
        return;
    }
    let service = used_service();
    let page = service.dir().join("metrics.txt");
    fs::write(&page, service.metrics().unwrap()).unwrap();
    run(Command::new("promtool").args(["check", "metrics"]).stdin(fs::File::open(page).unwrap()));
}

#[test]
fn every_alert_fires_when_it_should() {
    if !have(&["promtool", "--version"]) {
        return;
    }
    run(Command::new("promtool").args(["check", "rules"]).arg(shipped("prometheus/alerts.yml")));
    run(Command::new("promtool").args(["test", "rules"]).arg(shipped("prometheus/alerts.test.yml")));
    run(Command::new("promtool")
        .args(["check", "config", "--syntax-only"])
        .arg(shipped("prometheus/prometheus.yml")));

    let (rules, cases) = (rig::read("prometheus/alerts.yml"), rig::read("prometheus/alerts.test.yml"));
    for (_, alert) in rules.lines().filter_map(|line| line.split_once("- alert: ")) {
        assert!(cases.contains(&format!(r#"alertname="{alert}""#)), "no case fires {alert}");
    }
}

#[test]
fn promtool_parses_the_dashboards_queries() {
    if !have(&["promtool", "--version"]) {
        return;
    }
    let rule = |(index, query)| json!({"record": format!("query_{index}"), "expr": query});
    let rules: Vec<_> = dashboard_queries().into_iter().enumerate().map(rule).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, json!({"groups": [{"name": "dashboard", "rules": rules}]}).to_string()).unwrap();
    run(Command::new("promtool").args(["check", "rules"]).arg(file.path()));
}

#[test]
fn every_series_that_the_alerts_and_the_dashboard_name_is_served() {
    let Some(store) = Store::single() else { return };
    let fleet = Fleet::start(&store, 1, |_| rig::options()).unwrap();
    let page = used_service().metrics().unwrap() + &fleet.node(0).metrics().unwrap();
    let served: Vec<_> = page.lines().filter(|line| !line.starts_with('#')).flat_map(selectors).collect();
    let text = rig::read("prometheus/alerts.yml") + &dashboard_queries().join("\n") + "\n";
    let named = selectors(&text);
    assert!(named.len() > 20, "{named:?}");

    // Prometheus adds `instance`. Every other matcher lists its values in full.
    for (name, matchers) in named {
        let series: Vec<_> = served.iter().filter(|(found, _)| *found == name).collect();
        assert!(!series.is_empty(), "{name} is not in:\n{page}");
        for matcher in matchers.into_iter().filter(|matcher| !matcher.starts_with("instance")) {
            let (label, values) = matcher.trim_end_matches('"').split_once('"').unwrap();
            for value in values.split('|') {
                let pair = format!(r#"{}="{value}""#, label.trim_end_matches(['=', '~', '!']));
                assert!(series.iter().any(|(_, labels)| labels.contains(&&*pair)), "no {name} has {pair}");
            }
        }
    }
}
