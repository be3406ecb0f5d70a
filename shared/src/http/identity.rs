//! Player tokens, revocations, and the keys that sign tickets.

use serde::{Deserialize, Serialize};

use crate::{KeyId, Subject, Timestamp, Token, ticket::TicketKey};

/// `POST /v1/tokens`. With a publisher key: `user_id`, or nothing for a guest. With no credential: `tenant`,
/// and `jwt`, or `platform` and `ticket`, or nothing more for a guest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct TokenRequest {
    /// The studio's own id for the player.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(min_length = 1, max_length = 256))]
    pub user_id: Option<String>,
    /// The tenant's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    /// The studio's own token for the player.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub jwt: Option<Token>,
    /// Who issued `ticket`: one of the `platforms` of the tenant's verifier.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub platform: Option<String>,
    /// The platform's proof of who the player is, as text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ticket: Option<Token>,
}

/// `POST /v1/revocations`. It names the player by either `user_id` or `subject`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct RevokeRequest {
    /// The studio's own id for the player.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(min_length = 1, max_length = 256))]
    pub user_id: Option<String>,
    /// What hosts know the player by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<Subject>,
    /// For how long the player is also refused new tokens and joins.
    #[serde(
        default,
        skip_serializing_if = "Option::is_none",
        deserialize_with = "super::whole::optional_seconds"
    )]
    #[cfg_attr(feature = "openapi", schema(minimum = 1, maximum = 4_294_967_295_u32, format = Int64))]
    pub seconds: Option<u32>,
}

/// A revocation that is in force.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Revocation {
    /// The player.
    pub subject: Subject,
    /// Tokens issued up to this time are void.
    pub revoked_at_ms: Timestamp,
    /// When the player's suspension ends, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suspended_until_ms: Option<Timestamp>,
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
