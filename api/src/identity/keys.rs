//! The keys that sign tickets and credentials.

use axum::{http::StatusCode, response::Response};
use muster_shared::{
    http::{KeySet, PublishedKey},
    ticket::TicketSigner,
};

use super::credential::Issuer;
use crate::{Secrets, app::State, http::json};

pub(crate) struct Keys {
    pub(crate) issuer: Issuer,
    pub(crate) signer: TicketSigner,
    pub(crate) published: Vec<PublishedKey>,
}

impl Keys {
    pub(crate) fn new(secrets: &Secrets) -> Self {
        let publish = |seed| {
            let public_key = TicketSigner::new(seed).public_key();
            PublishedKey { id: public_key.id(), public_key }
        };
        Self {
            issuer: Issuer::new(&secrets.token_keys, &secrets.subject_key),
            signer: TicketSigner::new(secrets.ticket_seeds.current()),
            published: secrets.ticket_seeds.all().iter().map(publish).collect(),
        }
    }
}

/// List the keys that sign tickets
#[utoipa::path(
    get,
    path = "/v1/keys",
    operation_id = "list_keys",
    tag = "identity",
    responses((status = 200, description = "Every accepted key, the current one first", body = KeySet)),
    security(()),
)]
pub(super) async fn published(app: State) -> Response {
    json(StatusCode::OK, &KeySet { keys: app.settings().keys.published.clone() })
}
