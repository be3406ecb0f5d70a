//! Who is calling: tenants, their keys, and their players.

mod caller;
mod config;
pub(crate) mod credential;
mod keys;
mod tenants;
mod tokens;

use std::sync::Arc;

use axum::routing::{get, post};
use serde::{Deserialize, Serialize};

pub(crate) use self::{
    caller::{Caller, bearer},
    keys::Keys,
    tenants::{Tenant, Tenants},
    tokens::vouched_player,
};
use crate::{
    Setup, StartError,
    app::{App, Routes},
};

pub(crate) mod public {
    pub use super::{
        Scope,
        config::{PublisherKey, TenantConfig},
        tenants::{new_key, new_publisher_key},
    };
}

/// Something that a publisher key may be allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Scope {
    /// Issue player tokens.
    Tokens,
    /// Read listings and regions, and probe.
    Browse,
    /// List matches, and move them to new hosts.
    Host,
    /// Ask to join for a player, and read the attempt's status.
    Join,
    /// Remove any of the tenant's sessions, ban from them, and revoke players.
    Moderate,
}

pub(crate) struct Identity {}

impl Identity {
    pub(crate) fn new(_: &Setup) -> Result<Self, StartError> {
        Ok(Self {})
    }
}

pub(crate) fn routes() -> Routes {
    Routes::new().route("/v1/keys", get(keys::published)).route("/v1/tokens", post(tokens::issue))
}

pub(crate) async fn run(_: Arc<App>) {}
