//! The control link between the API and the mediator.
//!
//! A frame is a big-endian `u32` length and one postcard-encoded message. The API opens with [`Hello`]
//! and the mediator answers with [`Welcome`]; after that [`Command`]s flow one way and [`Event`]s the
//! other, many frames to a write. Postcard encodes by position, so variants and fields are only ever
//! appended, and a reader skips a frame that it cannot decode.

use std::{net::SocketAddr, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    AttemptId, Capability, CapabilityId, Epoch, Mapping, Network, Outcome, RelayPolicy, SessionId, Shard,
    Standbys, Subject, TenantId, Timestamp,
    ticket::{ServerId, Ticket},
};

/// The version that this release speaks.
pub const VERSION: u16 = 1;
/// The largest message.
pub const MAX_FRAME_BYTES: usize = 1 << 20;
/// The most tenants of one service. Their metrics fit in one frame.
pub const MAX_TENANTS: u16 = 4096;

/// The API's first message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hello {
    /// The oldest version that the API speaks.
    pub min_version: u16,
    /// The newest version that the API speaks.
    pub max_version: u16,
}

/// The mediator's first message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Welcome {
    /// The version chosen. If it is outside the API's range, the link closes next.
    pub version: u16,
    /// Changes when the mediator has lost its tables.
    pub epoch: Epoch,
    /// Where peers reach the mediator: at most one address per family.
    pub addresses: Vec<SocketAddr>,
    /// Further ports and addresses, which only tell a peer how it is seen from there.
    pub observers: Vec<SocketAddr>,
    /// The driver in use: `io_uring` or `mmsg`.
    pub backend: String,
    /// Where its own machine reaches it, which behind a 1:1 NAT is not where peers do. The bridge sends here.
    pub local: Vec<SocketAddr>,
}

/// From the API to the mediator. Each is idempotent, and none holds heap memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "a worker must not free memory, so nothing is boxed")]
pub enum Command {
    /// Accept a host's presence reports until a time; repeated to extend it.
    GrantPresence(PresenceGrant),
    /// Forget a presence.
    RevokePresence(CapabilityId),
    /// Introduce two peers once both turn up. Answered by `AttemptOpened` or `AttemptRefused`.
    OpenAttempt(AttemptGrant),
    /// Introduce nobody, and tell each peer that turns up why.
    EndAttempt {
        /// The attempt.
        attempt: AttemptId,
        /// What the peers are told.
        outcome: Outcome,
    },
    /// Answered by `Stats`.
    QueryStats,
    /// End the attempts and routes that match, and refuse their grants from now on.
    Cut(Cutoff),
    /// A tenant's terms from now on, for running routes too.
    SetTerms {
        /// The tenant.
        tenant: TenantId,
        /// Its own policy and quotas.
        terms: RelayTerms,
    },
    /// As `GrantPresence`, for a dedicated server, whose id stands for the session. Its reports are told as
    /// `ServerSeen`.
    GrantServerPresence(PresenceGrant),
    /// The other mediators that pairs are told of from now on, running ones too.
    SetStandbys(Standbys),
    /// Whether to send every pair to a standby. Without one, they stay.
    Evacuate(bool),
}

impl Command {
    /// The shard that acts on this command, unless it concerns the whole mediator.
    pub const fn shard(&self) -> Option<Shard> {
        match self {
            Self::GrantPresence(grant) | Self::GrantServerPresence(grant) => {
                Some(grant.capability.id.shard())
            }
            Self::RevokePresence(id) => Some(id.shard()),
            Self::OpenAttempt(AttemptGrant { attempt, .. }) | Self::EndAttempt { attempt, .. } => {
                Some(attempt.shard())
            }
            Self::QueryStats
            | Self::Cut(_)
            | Self::SetTerms { .. }
            | Self::SetStandbys(_)
            | Self::Evacuate(_) => None,
        }
    }
}

/// A host's right to report where it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PresenceGrant {
    /// Its shard is the session's.
    pub capability: Capability,
    /// The session's tenant.
    pub tenant: TenantId,
    /// The session.
    pub session: SessionId,
    /// How long one report keeps the presence fresh.
    pub fresh_for: Duration,
    /// When the lease ends.
    pub expires_at: Timestamp,
}

/// Two peers' right to one introduction. All its ids are in one shard.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AttemptGrant {
    /// The attempt.
    pub attempt: AttemptId,
    /// The mediator's epoch when the attempt was made. Any other epoch refuses it.
    pub epoch: Epoch,
    /// Must be the presence's tenant.
    pub tenant: TenantId,
    /// The presence that must be fresh.
    pub presence: CapabilityId,
    /// The client's pseudonym.
    pub subject: Subject,
    /// The host's punch capability.
    pub host: Capability,
    /// The client's punch capability.
    pub client: Capability,
    /// Handed to both peers at the introduction.
    pub ticket: Ticket,
    /// When the attempt, its capabilities and its ticket end.
    pub expires_at: Timestamp,
    /// What the relay may do for this pair.
    pub relay: RelayTerms,
}

/// What the relay may do for one pair of peers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RelayTerms {
    /// When the pair may use it.
    pub policy: RelayPolicy,
    /// What each of the two peers may send.
    pub route_bytes_per_s: u32,
    /// What all of the tenant's routes on one mediator may send together; zero for no limit.
    pub tenant_bytes_per_s: u64,
}

/// Which pairs of peers lose the service.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cutoff {
    /// Their tenant.
    pub tenant: TenantId,
    /// Their session, or any.
    pub session: Option<SessionId>,
    /// Their client, or any.
    pub subject: Option<Subject>,
    /// Attempts that the mediator opened later than this are spared.
    pub at: Timestamp,
    /// What the peers are told.
    pub outcome: Outcome,
}

/// What the mediator saw of one peer of an attempt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arrival {
    /// When its first authentic datagram came, if one did.
    pub heard_at: Option<Timestamp>,
    /// When it answered the challenge, and so showed that it receives.
    pub proven_at: Option<Timestamp>,
    /// Where it was heard from.
    pub network: Option<Network>,
    /// What it said of its NAT.
    pub mapping: Mapping,
}

/// From the mediator to the API.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    /// A host reported in. Sent for every report, and for each fresh presence that is granted again.
    PresenceSeen {
        /// The session's tenant.
        tenant: TenantId,
        /// The session.
        session: SessionId,
        /// When the presence goes stale without another report.
        fresh_until: Timestamp,
    },
    /// The attempt's capabilities now work.
    AttemptOpened(AttemptId),
    /// The attempt was not opened.
    AttemptRefused {
        /// The attempt.
        attempt: AttemptId,
        /// Why.
        outcome: Outcome,
    },
    /// Both capabilities were spent, and the peers were told of each other.
    Introduced(AttemptId),
    /// The attempt ran out before an introduction.
    AttemptExpired {
        /// The attempt.
        attempt: AttemptId,
        /// Whether the host proved an endpoint.
        host_arrived: bool,
        /// Whether the client proved an endpoint.
        client_arrived: bool,
    },
    /// The mediator's metrics.
    Stats(Vec<Sample>),
    /// Sent once for an attempt: before `Introduced` or `AttemptExpired`, or when it is ended before either.
    Arrivals {
        /// The attempt.
        attempt: AttemptId,
        /// Its host.
        host: Arrival,
        /// Its client.
        client: Arrival,
    },
    /// A dedicated server reported in. No other peer's whole address leaves the mediator.
    ServerSeen {
        /// The server's tenant.
        tenant: TenantId,
        /// The server.
        server: ServerId,
        /// The proven source of its latest report.
        endpoint: SocketAddr,
        /// When that goes stale without another report.
        fresh_until: Timestamp,
    },
    /// A worker is saturated, or has no room for a presence. Repeated for as long as that lasts.
    Overloaded {
        /// Its shards, which should be given no new session.
        shards: Shards,
        /// When this word lapses.
        until: Timestamp,
    },
}

/// A set of shards. Shard `n` is bit `n % 8` of byte `n / 8`, from the least significant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shards([u8; Shard::COUNT / 8]);

impl Shards {
    /// Whether `shard` is in the set.
    pub const fn contains(&self, Shard(number): Shard) -> bool {
        self.0[number as usize / 8] >> (number % 8) & 1 == 1
    }
}

impl FromIterator<Shard> for Shards {
    fn from_iter<I: IntoIterator<Item = Shard>>(shards: I) -> Self {
        let mut set = Self::default();
        shards.into_iter().for_each(|Shard(number)| set.0[usize::from(number / 8)] |= 1 << (number % 8));
        set
    }
}

/// One value of a metric. A name that ends in `_total` is a counter, and any other a gauge.
/// Time is in a unit that the name gives, such as `_microseconds`, and the API shows it in seconds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    /// The metric, such as `muster_mediator_drops_total`.
    pub name: String,
    /// What it measures.
    pub help: String,
    /// Label names and values.
    pub labels: Vec<(String, String)>,
    /// The value.
    pub value: u64,
}

/// A frame that cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FrameError {
    /// The stream cannot be followed past this point.
    #[error("a control frame claims {0} bytes, over the limit of {MAX_FRAME_BYTES}")]
    TooLarge(usize),
    /// The next frame can still be read.
    #[error("a control frame holds no message of this version")]
    Undecodable,
}

/// Appends `message` to `out` as one frame.
pub fn encode(message: &impl Serialize, out: &mut Vec<u8>) {
    let start = out.len();
    out.extend([0; 4]);
    postcard::to_io(message, &mut *out).expect("control messages always encode");
    let length = (out.len() - start - 4) as u32;
    out[start..start + 4].copy_from_slice(&length.to_be_bytes());
}

/// Takes the first frame's body off the front of `stream`, or returns `None` if it is not all there yet.
pub fn next_frame<'a>(stream: &mut &'a [u8]) -> Result<Option<&'a [u8]>, FrameError> {
    let Some((length, rest)) = stream.split_first_chunk() else { return Ok(None) };
    let length = u32::from_be_bytes(*length) as usize;
    if length > MAX_FRAME_BYTES {
        return Err(FrameError::TooLarge(length));
    }
    let Some((body, rest)) = rest.split_at_checked(length) else { return Ok(None) };
    *stream = rest;
    Ok(Some(body))
}

/// Reads the message in a frame's body.
pub fn decode<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, FrameError> {
    postcard::from_bytes(body).map_err(|_| FrameError::Undecodable)
}
