//! Muster's control API: it decides who may do what, and carries no gameplay. `docs/api.md` in the
//! repository describes it as its callers see it.

#![forbid(unsafe_code)]

mod app;
mod code;
mod config;
mod connection;
mod credential;
mod cursor;
mod filter;
mod http;
mod link;
mod listing;
mod metrics;
mod probes;
mod routes;
mod server;
mod store;
mod tenants;
mod upkeep;

pub use config::{Config, ConfigError, Secrets, TenantConfig};
pub use server::{Api, StartError};
pub use tenants::new_publisher_key;

/// A property-test runner that tries the same cases on every run.
#[cfg(test)]
fn seeded_runner() -> proptest::test_runner::TestRunner {
    use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
    let config = Config { cases: 1024, failure_persistence: None, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}
