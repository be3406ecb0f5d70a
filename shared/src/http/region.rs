//! Regions and probes.

use serde::{Deserialize, Serialize};

use super::Mediator;
use crate::{Capability, TenantId, Timestamp};

/// `POST /v1/probes`: the right to ask the mediator how it sees a socket, with no match.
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
