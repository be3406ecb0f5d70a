//! A reload applies what it can, and names what it cannot.

use serde_json::json;

use crate::service::{Service, send};

#[tokio::test]
async fn settings_that_need_a_restart_are_named_until_they_are_changed_back() {
    let s = Service::start().await;
    let mut setup = s.setup.clone();
    setup.config.listen = "127.0.0.1:1".parse().unwrap();
    setup.state_dir.push("moved");
    setup.tenants[0].guests = false;
    for _ in 0..2 {
        assert_eq!(s.api.reload(&setup).unwrap(), ["state_dir", "api.listen"]);
    }
    send(s.http.request("POST /v1/tokens").json(&json!({"tenant": "demo/dev"}))).await.expect(401);
    assert!(s.api.reload(&s.setup).unwrap().is_empty());
}

#[tokio::test]
async fn a_bad_setting_changes_nothing() {
    let s = Service::start().await;
    let (mut exposed, mut trusting) = (s.setup.clone(), s.setup.clone());
    exposed.config.listen = "0.0.0.0:0".parse().unwrap();
    trusting.config.trusted_proxies = vec!["0.0.0.0/0".parse().unwrap()];
    for (mut setup, key, remedy) in
        [(exposed, "api.listen", "[api.tls]"), (trusting, "api.trusted_proxies", "only")]
    {
        setup.tenants[0].guests = false;
        let error = s.api.reload(&setup).unwrap_err();
        assert!(error.key == key && error.problem.contains(remedy), "{error}");
    }
    s.http.bare("GET /v1/sessions", &s.guest().await).await.expect(200);
}
