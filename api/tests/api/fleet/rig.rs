//! A fleet of [`Service`]s with the same keys and tenants, each with its own stand-in mediator.
//!
//! The store's controls block, so use `#[tokio::test(flavor = "multi_thread")]`.

use muster_api::{FleetConfig, Setup};
use muster_load::service::Store;
use muster_shared::Token;

use crate::service::{Http, OPERATOR_KEY, Service, until};

/// No pause of a loaded machine makes a node lapse. A test that waits for a timeout sets a shorter one.
const NODE_TIMEOUT_MS: u64 = 20_000;

pub(crate) struct Fleet {
    /// Named `node-0` and so on.
    pub(crate) nodes: Vec<Service>,
    pub(crate) store: Store,
}

impl Fleet {
    /// On a single server; `None` if none is installed.
    pub(crate) async fn start(count: usize) -> Option<Self> {
        Some(Self::on(Store::single()?, count, |_| ()).await)
    }

    /// Returns once every node is ready and knows all the others.
    pub(crate) async fn on(store: Store, count: usize, adjust: impl Fn(&mut Setup)) -> Self {
        let mut fleet = Self { nodes: Vec::new(), store };
        for index in 0..count {
            fleet.add(&format!("node-{index}"), &adjust).await;
        }
        fleet
    }

    /// Starts one more node. To stop one, remove it from `nodes`, and drop it or shut its API down.
    pub(crate) async fn add(&mut self, name: &str, adjust: impl FnOnce(&mut Setup)) {
        let mut node = Service::launch(|setup| {
            let mut table = FleetConfig::default();
            (table.store, table.node, table.node_timeout_ms) =
                (self.store.url(), Some(name.into()), NODE_TIMEOUT_MS);
            setup.config.fleet = Some(table);
            if let Some(first) = self.nodes.first() {
                setup.tenants.clone_from(&first.setup.tenants);
            }
            adjust(setup);
        })
        .await;
        if let Some(first) = self.nodes.first() {
            (node.key, node.other_key) = (first.key.clone(), first.other_key.clone());
        }
        node.mediator.answer_scrapes();
        self.nodes.push(node);
        self.await_agreement().await;
    }

    /// Waits until each node is ready, and counts as many as there are.
    pub(crate) async fn await_agreement(&self) {
        for node in &self.nodes {
            until(async || metric(node, "muster_api_fleet_nodes").await == self.nodes.len() as u64).await;
            node.http.await_readiness(200).await;
        }
    }
}

/// The value of a series, which is written with its labels.
pub(crate) async fn metric(node: &Service, series: &str) -> u64 {
    let operator = Http::new(node.api.operator_address(), [127, 0, 0, 1]);
    let text = operator.bare("GET /metrics", &Token::new(OPERATOR_KEY)).await.text;
    let value = text.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok());
    value.unwrap_or_else(|| panic!("no {series} in {text}"))
}
