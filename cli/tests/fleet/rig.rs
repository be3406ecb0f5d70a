//! A fleet, and clients of it.

use muster_load::service::{Fleet, Options, Service, Store};
use muster_sdk::{Client, Credential, Token};

pub(crate) fn options() -> Options {
    Options::new(env!("CARGO_BIN_EXE_muster")).workers(1)
}

pub(crate) fn fleet(store: &Store, nodes: usize) -> Fleet {
    Fleet::start(store, nodes, |_| options().set("[api.fleet]", "node_timeout_ms = 6000")).unwrap()
}

/// A holder of the publisher key, who talks to `url`: a node's `api`, or the fleet's.
pub(crate) fn publisher(url: &str, node: &Service) -> Client {
    Client::new(url, Credential::Token(Token::new(&node.key))).unwrap()
}
