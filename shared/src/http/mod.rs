//! The JSON bodies of the control API. Requests refuse unknown fields, so that a misspelt one is named;
//! responses may gain fields at any time.

mod join;
mod session;
mod whole;

use serde::{Deserialize, Serialize};

pub use self::{join::*, session::*};
use crate::{Capability, KeyId, Outcome, Subject, TenantId, Timestamp, Token, ticket::TicketKey};

/// Every error's body: an RFC 9457 problem document.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    /// The HTTP status's phrase.
    pub title: String,
    /// The HTTP status.
    pub status: u16,
    /// The stable word that programs act on.
    pub code: Outcome,
    /// The cause, for people.
    pub detail: String,
}

/// `POST /v1/tokens`: `user_id` with a publisher key, or `tenant` with no credential for a guest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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
pub struct KeySet {
    /// Every key whose tickets are to be accepted.
    pub keys: Vec<PublishedKey>,
}

/// A key that verifies tickets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PublishedKey {
    /// As tickets name it.
    pub id: KeyId,
    /// The Ed25519 public key.
    pub public_key: TicketKey,
}

/// `GET /readyz`, when joins can be served.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Readiness {
    /// Where peers reach the mediator.
    pub udp: Vec<std::net::SocketAddr>,
    /// Its observers.
    #[serde(default)]
    pub observers: Vec<std::net::SocketAddr>,
    /// The mediator's driver: `io_uring` or `mmsg`.
    pub backend: String,
}

/// `POST /v1/probes`: the right to ask the mediator how it sees a socket, with no match.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Probe {
    /// The tenant, as datagrams name it.
    pub tenant_id: TenantId,
    /// A presence capability that belongs to no session.
    pub capability: Capability,
    /// Where to present it.
    pub mediator: Mediator,
    /// The service's time.
    pub now_ms: Timestamp,
    /// When the capability stops working.
    pub expires_at_ms: Timestamp,
}
