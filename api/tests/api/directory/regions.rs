//! Where this service is, and where the others are.

use muster_api::{Config, RegionConfig};
use serde_json::json;

use super::steps::patch;
use crate::service::Service;

fn region(name: &str, other: &str, url: &str) -> RegionConfig {
    RegionConfig { name: name.into(), others: [(other.into(), url.into())].into() }
}

#[tokio::test]
async fn regions_are_listed_and_a_probe_is_only_for_one_served_here() {
    let mut s = Service::with(|config| config.region = region(" EU ", "us", "https://us.example.com/")).await;
    let regions = json!([{"name": "eu", "api": null}, {"name": "us", "api": "https://us.example.com"}]);
    assert_eq!(s.http.bare("GET /v1/regions", &s.guest().await).await.expect(200)["regions"], regions);
    let host = s.listed(json!({})).await;
    assert_eq!(patch(&s, &host, json!({})).await["region"], "eu");
    let probe = |region| s.http.call("POST /v1/probes", &s.key, json!({"region": region}));
    probe("Eu").await.expect(201);
    probe("us").await.refused(404, "not_found", "https://us.example.com");
    probe("mars").await.refused(404, "not_found", "GET /v1/regions");
}

#[test]
fn a_bad_region_names_its_key() {
    for (region, key) in [
        (region("", "us", "https://us.example.com"), "api.region.name"),
        (region("eu", "EU", "https://us.example.com"), "api.region.others"),
        (region("eu", "us east", "https://us.example.com"), "api.region.others"),
        (region("eu", "us", "us.example.com:443"), "api.region.others"),
        (region("eu", "us", "https://ada:secret@us.example.com"), "api.region.others"),
    ] {
        let error = Config { region, ..Config::default() }.validate().unwrap_err();
        assert_eq!(error.key, key);
        assert!(!error.problem.contains("secret"));
    }
}
