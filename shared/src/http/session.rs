//! Listings, and what their hosts are told.

use std::{collections::BTreeMap, net::SocketAddr};

use serde::{Deserialize, Serialize};

use super::{Offer, PublishedKey, whole};
use crate::{Capability, Epoch, PeerKey, RelayPolicy, SessionId, TenantId, Timestamp, Token};

/// A listing's attributes by name: strings, numbers and booleans.
pub type Attributes = BTreeMap<String, serde_json::Value>;

/// What browsers see of a match. It holds no address and no credential.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Listing {
    /// The session.
    pub id: SessionId,
    /// Chosen by the host.
    pub name: String,
    /// The game version that clients must have.
    pub version: String,
    /// How many clients may be connected at once.
    pub capacity: u16,
    /// How many the host last said there are.
    pub players: u16,
    /// Chosen by the host.
    #[cfg_attr(feature = "openapi", schema(value_type = Object))]
    pub attributes: Attributes,
}

impl Listing {
    /// The listing that `registration` asks for.
    pub fn new(id: SessionId, registration: &Register) -> Self {
        Self {
            id,
            name: registration.name.clone(),
            version: registration.version.clone(),
            capacity: registration.capacity.unwrap_or(crate::limits::SESSION_PEERS),
            players: 0,
            attributes: registration.attributes.clone(),
        }
    }
}

/// `GET /v1/sessions`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Page {
    /// The visible listings.
    pub sessions: Vec<Listing>,
    /// The `cursor` of the next page; `null` on the last.
    pub next: Option<String>,
}

/// `POST /v1/sessions`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Register {
    /// The listing's name.
    pub name: String,
    /// The host's static public key.
    pub host_key: PeerKey,
    /// The game version that clients must have.
    #[serde(default)]
    pub version: String,
    /// How many clients may be connected at once; the limit if absent.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "whole::optional")]
    pub capacity: Option<u16>,
    /// The listing's attributes.
    #[serde(default)]
    #[cfg_attr(feature = "openapi", schema(value_type = Object))]
    pub attributes: Attributes,
    /// The tenant's policy if absent. Only a tenant with `fallback` leaves the choice to the host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub relay: Option<RelayPolicy>,
}

/// `PATCH /v1/sessions/{id}`. What is absent stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Update {
    /// A new name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// A new capacity.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "whole::optional")]
    pub capacity: Option<u16>,
    /// How many clients are connected.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "whole::optional")]
    pub players: Option<u16>,
    /// Replaces all the attributes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Object>))]
    pub attributes: Option<Attributes>,
}

/// The answer to [`Register`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Registration {
    /// The session.
    pub id: SessionId,
    /// What players type to join.
    pub code: String,
    /// The bearer credential for all that a host does with this session.
    pub lease: Token,
    /// The tenant, as tickets and datagrams name it.
    pub tenant_id: TenantId,
    /// This registration, as tickets name it.
    pub epoch: Epoch,
    /// The presence capability.
    pub presence: Capability,
    /// How often to report presence.
    pub presence_interval_ms: u64,
    /// What a renewal also returns.
    #[serde(flatten)]
    pub renewal: Renewal,
}

/// `POST /v1/sessions/{id}/renew`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Renewal {
    /// The service's time.
    pub now_ms: Timestamp,
    /// When the lease ends without another renewal.
    pub lease_expires_at_ms: Timestamp,
    /// Where to report presence.
    pub mediator: Mediator,
    /// The keys that verify tickets.
    pub keys: Vec<PublishedKey>,
}

/// Where a mediator listens.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Mediator {
    /// At most one address per family.
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub addresses: Vec<SocketAddr>,
    /// Further ports and addresses, which only tell a peer how it is seen from there.
    #[serde(default)]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub observers: Vec<SocketAddr>,
}

/// What `GET /v1/sessions/{id}/events` delivers: each as a server-sent event's data, or in [`HostEvents`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum HostEvent {
    /// The presence became fresh: the listing is visible and can be joined.
    Listed,
    /// A client wants to join.
    Attempt(Box<Offer>),
    /// An event from a later release, to be ignored.
    #[serde(other)]
    Unknown,
}

/// The answer to a long poll.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct HostEvents {
    /// Oldest first; empty if the wait ran out.
    pub events: Vec<HostEvent>,
    /// The `after` of the next poll.
    pub next: u64,
}
