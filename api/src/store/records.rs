//! What a store is given and gives back.

use std::{
    net::{IpAddr, Ipv6Addr},
    sync::Arc,
    time::Duration,
};

use muster_shared::{
    AttemptId, Capability, Epoch, KeyHash, Outcome, PeerKey, RelayPolicy, SessionId, Subject, TenantId,
    Timestamp,
    control::{Command, PresenceGrant},
    http::Listing,
};
use serde::{Deserialize, Serialize};

use crate::directory::code::Code;

/// Sessions are only ever named together with their tenant, so no look-up can cross tenants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct SessionKey {
    pub(crate) tenant: TenantId,
    pub(crate) id: SessionId,
}

/// What is fixed when a host registers.
pub(crate) struct Host {
    pub(crate) session: SessionKey,
    pub(crate) code: Code,
    pub(crate) epoch: Epoch,
    pub(crate) key: PeerKey,
    pub(crate) key_hash: KeyHash,
    pub(crate) presence: Capability,
    pub(crate) relay: RelayPolicy,
    /// The player who hosts, unless it is one of the studio's servers.
    pub(crate) subject: Option<Subject>,
}

/// What one tenant holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Census {
    pub(crate) sessions: usize,
    pub(crate) players: usize,
}

/// A session at one moment; cheap to clone.
#[derive(Clone)]
pub(crate) struct Session {
    pub(crate) host: Arc<Host>,
    pub(crate) listing: Arc<Listing>,
    pub(crate) leased_until: Timestamp,
    pub(crate) fresh_until: Timestamp,
}

impl Session {
    pub(crate) fn is_visible(&self, now: Timestamp) -> bool {
        now < self.leased_until.min(self.fresh_until)
    }

    /// Lets the host report its presence for as long as the lease now runs.
    pub(crate) fn presence_grant(&self, fresh_for: Duration) -> Command {
        Command::GrantPresence(PresenceGrant {
            capability: self.host.presence.clone(),
            tenant: self.host.session.tenant,
            session: self.host.session.id,
            fresh_for,
            expires_at: self.leased_until,
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct NewAttempt {
    pub(crate) id: AttemptId,
    pub(crate) session: SessionKey,
    pub(crate) subject: Subject,
    pub(crate) expires_at: Timestamp,
}

/// What the mediator saw of an attempt.
#[derive(Clone, Copy)]
pub(crate) enum Observation {
    Introduced,
    /// It ran out before an introduction, for this reason.
    Expired(Outcome),
}

/// How things stood when a report decided an attempt's outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Settled {
    pub(crate) introduced: bool,
    /// The attempt had already been returned by `expire`.
    pub(crate) late: bool,
}

/// Someone whose wrong codes are counted.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Guesser {
    Player(Subject),
    Network(IpAddr),
}

impl Guesser {
    pub(crate) fn at(address: IpAddr) -> Self {
        Self::Network(network(address))
    }
}

/// What limits by address count. One IPv6 subscriber has a whole /64 to choose addresses from.
pub(crate) fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(v6) => Ipv6Addr::from_bits(v6.to_bits() >> 64 << 64).into(),
        v4 => v4,
    }
}
