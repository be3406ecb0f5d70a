//! The bodies of the operator listener. Tenants are named as in the configuration, and no body holds a
//! credential, a user id or a player's whole address.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use super::node::{NodeEntry, NodeList};
use super::{ListedRoom, Listing};
use crate::{AttemptId, Mapping, Outcome, Path, RelayPolicy, SessionId, Subject, Timestamp};

/// `GET /v1/ops/overview`. Counters run from the start of their process; rates are the reader's to take.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Overview {
    /// The service's time.
    pub now_ms: Timestamp,
    /// When the API started.
    pub started_at_ms: Timestamp,
    /// The API's release.
    pub version: String,
    /// Sessions that hold a lease.
    pub sessions: u64,
    /// The players in them.
    pub players: u64,
    /// How joins went.
    pub joins: JoinCounts,
    /// `null` while the mediator does not answer.
    pub mediator: Option<MediatorCounts>,
    /// Whether the service is draining.
    pub drain: DrainStatus,
}

/// Joins since the API started. A count of zero is left out of the maps and lists.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct JoinCounts {
    /// Requests that opened an attempt.
    pub granted: u64,
    /// Authenticated requests that did not, by outcome.
    #[cfg_attr(feature = "openapi", schema(value_type = BTreeMap<String, u64>))]
    pub refused: BTreeMap<Outcome, u64>,
    /// Attempts, by how they ended.
    #[cfg_attr(feature = "openapi", schema(value_type = BTreeMap<String, u64>))]
    pub by_outcome: BTreeMap<Outcome, u64>,
    /// Connected attempts, by the path that play started on.
    #[cfg_attr(feature = "openapi", schema(value_type = BTreeMap<String, u64>))]
    pub by_path: BTreeMap<Path, u64>,
    /// Attempts that looked for a path, by both peers' NATs.
    pub by_nat_pair: Vec<NatPair>,
}

/// How the attempts between two kinds of NAT went.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct NatPair {
    /// The host's NAT.
    pub host: Mapping,
    /// The client's NAT.
    pub client: Mapping,
    /// Those that connected, by path.
    #[cfg_attr(feature = "openapi", schema(value_type = BTreeMap<String, u64>))]
    pub connected: BTreeMap<Path, u64>,
    /// Those that were introduced, and then found no path or timed out.
    pub failed: u64,
}

/// What the mediator has done since it started.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct MediatorCounts {
    /// Routes held now.
    pub routes: u64,
    /// Datagrams taken from its sockets.
    pub datagrams_received: u64,
    /// Datagrams forwarded.
    pub relayed_datagrams: u64,
    /// Their bytes, without relay headers.
    pub relayed_bytes: u64,
    /// Datagrams dropped, by reason. A count of zero is left out.
    pub drops: BTreeMap<String, u64>,
}

/// `GET /v1/ops/usage`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Usage {
    /// When the API started, and so its counts of joins; in a fleet, the earliest start.
    pub since_ms: Timestamp,
    /// Every tenant that the key reaches, by name.
    pub tenants: Vec<TenantUsage>,
    /// The nodes of the fleet that did not answer, and whose part is missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unanswered: Vec<String>,
}

/// What one tenant uses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TenantUsage {
    /// Its name.
    pub tenant: String,
    /// Sessions that hold a lease.
    pub sessions: u64,
    /// The players in them.
    pub players: u64,
    /// Join requests that opened an attempt.
    pub joins_granted: u64,
    /// Authenticated join requests that did not.
    pub joins_refused: u64,
    /// Attempts that connected.
    pub joins_connected: u64,
    /// Bytes relayed since the mediator started; `null` while it does not answer.
    pub relayed_bytes: Option<u64>,
    /// Rooms, on the gateway and on dedicated servers.
    pub rooms: u64,
    /// Their members.
    pub room_players: u64,
    /// Join tickets issued.
    pub room_tickets: u64,
    /// Dedicated servers that hold a lease.
    pub servers: u64,
}

/// `GET /v1/ops/rooms`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RoomEntryPage {
    /// Those of absent servers too.
    pub rooms: Vec<RoomEntry>,
    /// The `cursor` of the next page; `null` on the last.
    pub next: Option<String>,
    /// The nodes of the fleet that have not been heard, and whose part is missing or out of date.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unanswered: Vec<String>,
}

/// A room as operators see it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RoomEntry {
    /// Its tenant.
    pub tenant: String,
    /// What players see. Its text is their own.
    pub room: ListedRoom,
}

/// `GET /v1/ops/sessions`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SessionPage {
    /// Hidden ones too.
    pub sessions: Vec<SessionEntry>,
    /// The `cursor` of the next page; `null` on the last.
    pub next: Option<String>,
    /// The nodes of the fleet that did not answer, and whose part is missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unanswered: Vec<String>,
}

/// A session as operators see it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SessionEntry {
    /// Its tenant.
    pub tenant: String,
    /// What browsers would see. Its text is the host's own.
    pub listing: Listing,
    /// Whether the mediator has heard from the host lately.
    pub present: bool,
    /// When the pairs of this session use the relay.
    pub relay: RelayPolicy,
    /// When the lease ends without another renewal.
    pub lease_expires_at_ms: Timestamp,
    /// Its home, in a fleet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
}

/// `POST /v1/ops/revocations`, with either `user_id` or `subject`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Revoke {
    /// The player's tenant.
    pub tenant: String,
    /// The studio's own id for the player.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(min_length = 1, max_length = 256))]
    pub user_id: Option<String>,
    /// The player's pseudonym.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<Subject>,
    /// How long the player is also refused new tokens.
    #[serde(
        default,
        skip_serializing_if = "Option::is_none",
        deserialize_with = "super::whole::optional_seconds"
    )]
    #[cfg_attr(feature = "openapi", schema(minimum = 1, maximum = 4_294_967_295_u32, format = Int64))]
    pub seconds: Option<u32>,
}

/// `PUT /v1/ops/drain`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct DrainRequest {
    /// How long running matches may go on, from now.
    #[serde(deserialize_with = "super::whole::seconds")]
    #[cfg_attr(feature = "openapi", schema(maximum = 604_800))]
    pub seconds: u32,
}

impl DrainRequest {
    /// The longest drain: a week.
    pub const MAX_SECONDS: u32 = 604_800;

    /// A drain that closes what is left after `seconds`.
    pub const fn new(seconds: u32) -> Self {
        Self { seconds }
    }
}

/// The answer of every `/v1/ops/drain` route.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct DrainStatus {
    /// Whether new sessions and joins are refused.
    pub draining: bool,
    /// When what is left is closed; `null` unless draining.
    pub deadline_at_ms: Option<Timestamp>,
    /// Sessions that hold a lease.
    pub sessions: u64,
    /// The players in them.
    pub players: u64,
    /// Rooms, on the gateway and on dedicated servers.
    pub rooms: u64,
    /// Routes that the mediator holds; `null` while it does not answer.
    pub routes: Option<u64>,
    /// Peers that the gateway bridges; `null` while it is linked and does not answer.
    pub bridges: Option<u64>,
    /// Whether the service is draining, and stopping it would interrupt nobody.
    pub done: bool,
}

/// `GET /v1/ops/audit`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AuditPage {
    /// Newest first.
    pub entries: Vec<AuditEntry>,
    /// The `cursor` of the next page; `null` on the last.
    pub next: Option<String>,
}

/// Something that was done to the service, or refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AuditEntry {
    /// Counts upwards, across restarts.
    pub number: u64,
    /// When.
    pub at_ms: Timestamp,
    /// `operator:NAME`, `publisher:NAME` or `service`.
    pub actor: String,
    /// `null` for what concerns the whole service.
    pub tenant: Option<String>,
    /// A stable word, such as `close_session`.
    pub action: String,
    /// What it was done to, such as a session's id or a subject.
    pub target: Option<String>,
    /// Why it was refused; `null` if it was done.
    pub refused: Option<Outcome>,
}

/// `GET /v1/ops/joins`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TimelinePage {
    /// Newest first.
    pub joins: Vec<Timeline>,
    /// The `cursor` of the next page; `null` on the last.
    pub next: Option<String>,
    /// The nodes of the fleet that did not answer, and whose part is missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unanswered: Vec<String>,
}

/// `GET /v1/ops/joins/{id}`: all that is known of one attempt, or of one refused request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Timeline {
    /// The attempt. A refused request has an id that only operators see.
    pub id: AttemptId,
    /// Its tenant.
    pub tenant: String,
    /// The session, if one was found.
    pub session: Option<SessionId>,
    /// The player, if the request got far enough to name one.
    pub subject: Option<Subject>,
    /// When the request was answered.
    pub started_at_ms: Timestamp,
    /// From then until the outcome; `null` while there is none, and for a refused request.
    pub duration_ms: Option<u64>,
    /// The network that the request came from, which is the backend's if it asked for the player.
    pub requested_from: String,
    /// When the pair may use the relay; `null` for a refused request.
    pub relay: Option<RelayPolicy>,
    /// `null` while the attempt is under way.
    pub outcome: Option<Outcome>,
    /// The path that play started on.
    pub path: Option<Path>,
    /// Why it ended as it did.
    pub cause: Cause,
    /// The cause and the remedy, for people.
    pub explanation: String,
    /// The host.
    pub host: Side,
    /// The client.
    pub client: Side,
    /// Oldest first.
    pub steps: Vec<Step>,
}

/// One peer of an attempt.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Side {
    /// Its NAT, by its own account.
    pub nat: Mapping,
    /// The IPv4 /24 or IPv6 /48 that the mediator heard it from.
    pub network: Option<String>,
    /// The outcome that it reported.
    pub reported: Option<Outcome>,
}

/// One moment of a [`Timeline`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Step {
    /// When.
    pub at_ms: Timestamp,
    /// Who says so.
    pub source: Witness,
    /// A stable word, such as `offer_read`.
    pub event: String,
    /// The same, for people.
    pub detail: String,
}

words! {
    /// Who tells of a [`Step`].
    #[non_exhaustive]
    Witness else Unknown {
        /// The API.
        Api = 0 "api",
        /// The mediator.
        Mediator = 1 "mediator",
        /// The host, in its report.
        Host = 2 "host",
        /// The client, in its report.
        Client = 3 "client",
        /// A part from a later release.
        Unknown = 255 "unknown",
    }
}

words! {
    /// Why a join ended as it did. It is finer than the [`Outcome`] that the peers are told.
    #[non_exhaustive]
    Cause else Unknown {
        /// The host admitted the client.
        Connected = 0 "connected",
        /// The attempt is under way.
        Pending = 1 "pending",
        /// The API opened no attempt.
        Refused = 2 "refused",
        /// The host never read the offer.
        HostSilent = 3 "host_silent",
        /// The host read the offer, but no datagram of its reached the mediator.
        HostUdpMissing = 4 "host_udp_missing",
        /// No datagram of the client's reached the mediator.
        ClientUdpMissing = 5 "client_udp_missing",
        /// The mediator heard the host, which never answered its challenge.
        HostInboundBlocked = 6 "host_inbound_blocked",
        /// The mediator heard the client, which never answered its challenge.
        ClientInboundBlocked = 7 "client_inbound_blocked",
        /// The host refused the player.
        HostRejected = 8 "host_rejected",
        /// The peers were introduced, but found no path.
        NoPath = 9 "no_path",
        /// The host has banned the player.
        Banned = 10 "banned",
        /// The studio or an operator has revoked the player.
        Revoked = 11 "revoked",
        /// The match closed or moved to another host.
        SessionEnded = 12 "session_ended",
        /// The client gave up.
        ClientLeft = 13 "client_left",
        /// The peers were introduced, but the host never said that it admitted the client.
        Unconfirmed = 14 "unconfirmed",
        /// The mediator never said what it saw of the attempt.
        MediatorSilent = 15 "mediator_silent",
        /// A peer reported another failure.
        PeerFailed = 16 "peer_failed",
        /// A cause from a later release.
        Unknown = 255 "unknown",
    }
}
