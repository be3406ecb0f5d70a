//! Player tokens, and the keys that sign tickets.

use serde::{Deserialize, Serialize};

use crate::{KeyId, Subject, Timestamp, Token, ticket::TicketKey};

/// `POST /v1/tokens`: `user_id` with a publisher key, or `tenant` with no credential for a guest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct TokenRequest {
    /// The studio's own id for the player.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
    /// The tenant's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
}

/// A player's credential.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PlayerToken {
    /// The bearer token.
    pub token: Token,
    /// What hosts will know the player by.
    pub subject: Subject,
    /// Whether the player is a guest.
    pub guest: bool,
    /// When the token stops working.
    pub expires_at_ms: Timestamp,
}

/// `GET /v1/keys`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct KeySet {
    /// Every key whose tickets are to be accepted.
    pub keys: Vec<PublishedKey>,
}

/// A key that verifies tickets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PublishedKey {
    /// As tickets name it.
    pub id: KeyId,
    /// The Ed25519 public key.
    pub public_key: TicketKey,
}
