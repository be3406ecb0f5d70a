//! Limits and default lifetimes that more than one process relies on.

use std::{ops::RangeInclusive, time::Duration};

/// How long a listing is kept without a renewal. Hosts renew three times per lease.
pub const LEASE: Duration = Duration::from_secs(30);
/// How long a presence stays fresh. Hosts report three times as often, which also keeps NAT mappings open.
pub const PRESENCE_FRESH: Duration = Duration::from_secs(15);
/// The life of an attempt, its capabilities and its ticket.
pub const ATTEMPT: Duration = Duration::from_secs(20);
/// The values that an operator may give [`ATTEMPT`].
pub const ATTEMPT_RANGE: RangeInclusive<Duration> = Duration::from_secs(10)..=Duration::from_secs(30);
/// How long a handshake may take on any connection.
pub const HANDSHAKE: Duration = Duration::from_secs(5);
/// The life of a relay grant, and so how long a cut must be remembered. It outlasts an outage of the
/// mediator, and bounds how long a silent peer may come back.
pub const GRANT: Duration = Duration::from_secs(600);
/// How long the mediator keeps a route that carries nothing.
pub const ROUTE_IDLE: Duration = Duration::from_secs(60);

/// The largest ticket.
pub const TICKET_BYTES: usize = 256;
/// The largest sealed relay grant.
pub const GRANT_BYTES: usize = 255;
/// The UDP payload that every path is taken to carry.
pub const DATAGRAM_BYTES: usize = 1200;
/// The largest UDP payload, on a path that was probed for it.
pub const PROBED_DATAGRAM_BYTES: usize = 1472;
/// The largest datagram that a game can send through the SDK.
pub const GAME_DATAGRAM_BYTES: usize = 2048;
/// How many local addresses a peer may offer.
pub const LOCAL_CANDIDATES: usize = 4;
/// How many peers a session may hold.
pub const SESSION_PEERS: u16 = 256;

/// How many attributes a listing may have.
pub const LISTING_ATTRIBUTES: usize = 32;
/// The size of a listing's name, version and attributes together, as JSON.
pub const LISTING_BYTES: usize = 4096;
/// How many conditions on attributes a browse or a quick join may set.
pub const FILTER_CONDITIONS: usize = 32;
/// How many values those conditions may name together.
pub const FILTER_VALUES: usize = 64;
/// How many regions a browse or a quick join may name.
pub const FILTER_REGIONS: usize = 16;
/// How many players a session may ban.
pub const SESSION_BANS: usize = 1024;
/// How many successors a host may name.
pub const SESSION_SUCCESSORS: usize = 16;
/// The most listings on one page.
pub const PAGE_LISTINGS: usize = 200;
/// The largest HTTP request body.
pub const HTTP_BODY_BYTES: usize = 16 * 1024;

/// The largest room envelope, counting its kind and body, in either direction.
pub const ENVELOPE_BYTES: usize = 64 * 1024;
/// The largest position, game message or RPC answer. It leaves room for what the gateway puts in front.
pub const ROOM_PAYLOAD_BYTES: usize = ENVELOPE_BYTES - 16;
/// How many RPCs a connection may have open.
pub const OPEN_RPCS: usize = 64;
/// The longest name, map or mode of a room, and the longest method of an RPC.
pub const ROOM_TEXT_BYTES: usize = 128;
/// How long a lost connection keeps its seat in a room.
pub const ROOM_GRACE: Duration = Duration::from_secs(30);
