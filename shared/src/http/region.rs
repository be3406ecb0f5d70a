//! Regions and probes.

use serde::{Deserialize, Serialize};

use super::Mediator;
use crate::{Capability, TenantId, Timestamp};

/// `GET /v1/regions`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Regions {
    /// Those served here, then the others by name.
    pub regions: Vec<Region>,
}

/// A place where the studio runs Muster.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Region {
    /// As listings name it.
    pub name: String,
    /// The URL of its API, which takes the same credentials; `null` if it is served here.
    pub api: Option<String>,
}

/// `POST /v1/probes`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct ProbeRequest {
    /// A region that is served here; this service's own if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
}

/// The answer to a [`ProbeRequest`]: the right to ask the mediator how it sees a socket, with no match.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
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
