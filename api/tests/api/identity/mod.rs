//! Credentials, revocation and webhooks.

mod credentials;
mod jwks;
mod jwts;
mod keys;
mod platform_tickets;
mod revocations;
mod settings;
mod signer;
mod studio;
mod webhooks;

use muster_api::Setup;
use muster_shared::Token;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::service::{Answer, Http, OPERATOR_KEY, Service, merged, send, until};

fn table<T: DeserializeOwned>(base: Value, extra: Value) -> T {
    serde_json::from_value(merged(base, extra)).unwrap()
}

fn add_secret(setup: &mut Setup, name: &str, text: &str) {
    setup.secrets.named.insert(name.into(), Token::new(text));
}

fn token_in(answer: &Answer) -> Token {
    Token::new(answer.expect(200)["token"].as_str().unwrap())
}

impl Service {
    /// Asks for a token as a game does: for `demo/dev`, with no credential.
    async fn exchange(&self, proof: Value) -> Answer {
        send(self.http.request("POST /v1/tokens").json(&merged(json!({"tenant": "demo/dev"}), proof))).await
    }

    async fn vouch_for(&self, user_id: &str) -> Answer {
        self.http.call("POST /v1/tokens", &self.key, json!({"user_id": user_id})).await
    }

    async fn browsing_status(&self, credential: &Token) -> u16 {
        self.http.bare("GET /v1/sessions", credential).await.status
    }

    fn change_setup(&mut self, change: impl FnOnce(&mut Setup)) {
        change(&mut self.setup);
        self.api.reload(&self.setup).unwrap();
    }

    /// The sum of the series of `muster_api_NAME` that have a label with the value `label`.
    async fn series_sum(&self, name: &str, label: &str) -> u64 {
        let operator = Http::new(self.api.operator_address(), [127, 0, 0, 1]);
        let text = operator.bare("GET /metrics", &Token::new(OPERATOR_KEY)).await.text;
        let (start, label) = (format!("muster_api_{name}{{"), format!("\"{label}\""));
        let series = text.lines().filter(|line| line.starts_with(&start) && line.contains(&label));
        series.map(|line| line.rsplit_once(' ').unwrap().1.parse::<u64>().unwrap()).sum()
    }

    async fn await_series(&self, name: &str, label: &str, value: u64) {
        until(async || self.series_sum(name, label).await == value).await;
    }

    /// Each proof gets the answer that an unknown credential does, and is counted under its reason.
    async fn assert_denied(&self, cases: Vec<(&str, Value)>) {
        let unknown = self.http.bare("GET /v1/sessions", &Token::new("nobody")).await;
        for (reason, proof) in cases {
            let before = self.series_sum("credentials_refused_total", reason).await;
            let answer = self.exchange(proof.clone()).await;
            assert_eq!((answer.status, &answer.text), (401, &unknown.text), "{reason}: {proof}");
            assert_eq!(
                self.series_sum("credentials_refused_total", reason).await,
                before + 1,
                "{reason}: {proof}"
            );
        }
    }

    /// Without a mediator to wait for, a scrape of the metrics is answered at once.
    async fn without_mediator(mut self) -> Self {
        std::fs::remove_file(&self.setup.control_socket).unwrap();
        self.mediator.hang_up().await;
        self.http.await_readiness(503).await;
        self
    }
}
