//! Who is calling: tenants, their keys, and their players.

mod caller;
mod config;
pub(crate) mod credential;
mod denial;
mod issuer;
mod jwt;
mod keys;
mod revocations;
mod tenants;
mod tokens;
mod verifier;

use std::sync::Arc;

use muster_shared::control::Sample;
use serde::{Deserialize, Serialize};
use utoipa_axum::routes;

pub(crate) use self::{
    caller::{Caller, bearer, is_revoked, player_of},
    config::check_names,
    keys::Keys,
    revocations::{
        Revoked, all as all_revocations, check_admission, check_standing, learn as learn_revocation, lift,
        repeat_recent_cuts, revoke, saved as revocations_saved,
    },
    tenants::{Tenant, Tenants},
    tokens::{for_game, for_guest, subject_of, vouched_player},
};
use self::{denial::Denials, jwt::KeySets, revocations::Revocations};
use crate::{
    Setup, StartError,
    app::{App, Routes},
    webhooks::{self, Webhooks},
};

pub(crate) mod public {
    pub use super::{
        Scope,
        config::{PublisherKey, TenantConfig},
        jwt::JwtConfig,
        tenants::{new_key, new_publisher_key},
        verifier::VerifierConfig,
    };
}

/// Something that a publisher key may be allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Scope {
    /// Issue player tokens.
    Tokens,
    /// Read listings, rooms and regions, and probe.
    Browse,
    /// List matches, move them to new hosts, and register dedicated servers.
    Host,
    /// Ask to join a match or a room for a player, and read an attempt's status.
    Join,
    /// Remove any of the tenant's sessions, ban from them, and revoke players.
    Moderate,
}

impl Scope {
    /// The word used in settings and refusals.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Tokens => "tokens",
            Self::Browse => "browse",
            Self::Host => "host",
            Self::Join => "join",
            Self::Moderate => "moderate",
        }
    }
}

/// What outlasts a reload.
pub(crate) struct Identity {
    revocations: Revocations,
    key_sets: KeySets,
    denials: Denials,
    pub(crate) webhooks: Webhooks,
}

impl Identity {
    pub(crate) fn new(setup: &Setup) -> Result<Self, StartError> {
        Ok(Self {
            revocations: Revocations::open(&setup.state_dir)?,
            key_sets: KeySets::default(),
            denials: Denials::default(),
            webhooks: Webhooks::default(),
        })
    }
}

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(keys::published))
        .routes(routes!(tokens::issue))
        .routes(routes!(revocations::routes::create))
        .routes(routes!(revocations::routes::remove))
}

pub(crate) async fn run(app: Arc<App>) {
    tokio::join!(jwt::refresh(&app), app.identity.revocations.keep_pruned(), webhooks::run(&app));
}

/// The metrics of credentials and webhooks, each name's together.
pub(crate) fn samples(app: &App) -> Vec<Sample> {
    let Identity { revocations, denials, webhooks, .. } = &app.identity;
    let mut samples = webhooks.samples();
    samples.extend(denials.samples());
    samples.extend(app.settings().tenants.all().map(|tenant| revocations.sample(tenant)));
    samples.sort_by(|one, other| one.name.cmp(&other.name));
    samples
}

pub(crate) fn sample(name: &str, help: &str, labels: &[(&str, &str)], value: u64) -> Sample {
    let labels = labels.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    Sample { name: name.into(), help: help.into(), labels, value }
}
