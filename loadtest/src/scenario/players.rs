//! Distinct players, each with a token and a key pair.

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use muster_sdk::{Credential, Identity, Token, http::Api};

use crate::harness::Harness;

const AT_ONCE: usize = 16;

#[derive(Clone)]
pub(super) struct Player {
    /// Calls with the player's own token.
    pub(super) api: Api,
    pub(super) token: Token,
    pub(super) identity: Identity,
}

pub(super) async fn sign_in(harness: &Harness, count: u32) -> Result<Vec<Player>> {
    let backend = &harness.target.api;
    let player = async |number| {
        let issued = backend.player_token(&format!("muster-load-{}-{number}", harness.id)).await?;
        let api = backend.with_credential(Credential::Token(issued.token.clone()));
        anyhow::Ok(Player { api, token: issued.token, identity: Identity::generate() })
    };
    let players = stream::iter(0..count).map(player).buffer_unordered(AT_ONCE).try_collect().await;
    players.context("cannot get player tokens with the publisher key")
}
