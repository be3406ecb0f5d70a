//! The API's life, and the operator listener.

mod audit;
mod drain;
mod keys;
mod lifecycle;
mod link;
mod metrics;
mod timelines;

use muster_api::{OperatorConfig, new_publisher_key};
use muster_shared::{
    Token,
    control::{Command, Cutoff, Event, Sample},
};
use serde_json::Value;

use crate::{
    fake_mediator::FakeMediator,
    service::{Answer, Http, OPERATOR_KEY, Service},
};

/// The operator listener, as the holder of one key uses it.
struct Console {
    http: Http,
    key: Token,
}

impl Console {
    fn root(service: &Service) -> Self {
        Self::with(service, &Token::new(OPERATOR_KEY))
    }

    fn with(service: &Service, key: &Token) -> Self {
        Self { http: Http::new(service.api.operator_address(), [127, 0, 0, 1]), key: key.clone() }
    }

    async fn bare(&self, route: &str) -> Answer {
        self.http.bare(route, &self.key).await
    }

    async fn call(&self, route: &str, body: Value) -> Answer {
        self.http.call(route, &self.key, body).await
    }

    async fn get(&self, path: &str) -> Value {
        self.bare(&format!("GET /v1/ops/{path}")).await.expect(200)
    }
}

fn operator(name: &str, tenant: Option<&str>, read_only: bool) -> (Token, OperatorConfig) {
    let ((key, sha256), tenants) = (new_publisher_key(), tenant.map(|tenant| vec![tenant.into()]));
    (key, OperatorConfig { name: name.into(), sha256, tenants, read_only })
}

fn sample(name: &str, labels: &[(&str, &str)], value: u64) -> Sample {
    let labels = labels.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    Sample { name: format!("muster_mediator_{name}"), help: "Counted.".into(), labels, value }
}

/// Makes a request that asks the mediator for its metrics.
async fn with_stats<T>(mediator: &mut FakeMediator, stats: &[Sample], request: impl Future<Output = T>) -> T {
    let answer = async {
        while mediator.command().await != Command::QueryStats {}
        mediator.tell(Event::Stats(stats.to_vec())).await;
    };
    tokio::join!(request, answer).0
}

async fn next_cut(mediator: &mut FakeMediator, wanted: impl Fn(&Cutoff) -> bool) -> Cutoff {
    loop {
        if let Command::Cut(cutoff) = mediator.command().await
            && wanted(&cutoff)
        {
            return cutoff;
        }
    }
}

/// One field of each item of a list.
fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item.pointer(&format!("/{field}")).unwrap().clone()).collect()
}
