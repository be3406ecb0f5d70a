//! What each fuzz target checks. The product's private parsers and its tests' rigs are compiled in by path.

#![forbid(unsafe_code)]

pub mod control;
pub mod datagrams;
pub mod envelopes;
pub mod state;
pub mod tickets;

mod gateway;
mod mediator;
mod nodes;
mod steps;

#[allow(dead_code)]
#[path = "../../mediator/tests/mediator/grants.rs"]
mod grants;
#[allow(dead_code)]
#[path = "../../api/src/identity/issuer.rs"]
mod issuer;
#[allow(dead_code)]
#[path = "../../sdk/rust/tests/node/service.rs"]
mod service;
#[allow(dead_code, unfulfilled_lint_expectations)]
#[path = "../../sdk/rust/tests/node/world.rs"]
mod world;

/// Where the gateway's parsers look for their error.
mod hub {
    pub(crate) mod wire {
        pub(crate) use crate::gateway::Hangup;
    }
}
