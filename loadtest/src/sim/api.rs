//! A stand-in for the control API. It signs real tickets and makes real grants, and authorises everyone.

use muster_shared::{
    AttemptId, Capability, Epoch, PeerKey, RelayPolicy, Secret, SessionId, Shard, Subject, TenantId,
    Timestamp, Token,
    control::{AttemptGrant, Command, PresenceGrant, RelayTerms},
    http::{Meeting, Offer, PublishedKey, Registration, Renewal, Traversal},
    limits::{ATTEMPT, LEASE, PRESENCE_FRESH},
    ticket::{Claims, TicketSigner},
};
use rand::{RngExt, rngs::StdRng};

use super::mediator;

const ROUTE_BYTES_PER_S: u32 = 1 << 20;

/// What the one tenant allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tenant {
    /// When the relay is used.
    pub relay: RelayPolicy,
    /// The optional ways through a NAT.
    pub traversal: Traversal,
}

impl From<RelayPolicy> for Tenant {
    /// A tenant that allows every method.
    fn from(relay: RelayPolicy) -> Self {
        Self { relay, traversal: Traversal { port_prediction: true, many_sockets: true } }
    }
}

/// The three parts of one attempt.
pub(super) struct Attempt {
    pub(super) grant: AttemptGrant,
    pub(super) offer: Offer,
    pub(super) meeting: Meeting,
}

pub(super) struct Api {
    /// The node that matches are listed at.
    pub(super) home: usize,
    tenant: Tenant,
    id: TenantId,
    signer: TicketSigner,
    rng: StdRng,
}

impl Api {
    pub(super) fn new(tenant: Tenant, mut rng: StdRng) -> Self {
        Self {
            home: 0,
            tenant,
            id: TenantId::of("sim/dev"),
            signer: TicketSigner::new(&Secret::random(&mut rng)),
            rng,
        }
    }

    pub(super) fn register(&mut self, now: Timestamp) -> Registration {
        Registration {
            id: SessionId::random(&mut self.rng),
            code: String::new(),
            lease: Token::new(""),
            tenant_id: self.id,
            epoch: Epoch::random(&mut self.rng),
            presence: Capability::random_in(Shard(self.rng.random()), &mut self.rng),
            presence_interval_ms: (PRESENCE_FRESH / 3).as_millis() as u64,
            renewal: self.renewal(now),
        }
    }

    pub(super) fn renewal(&self, now: Timestamp) -> Renewal {
        let public_key = self.signer.public_key();
        let keys = vec![PublishedKey { id: public_key.id(), public_key }];
        Renewal {
            now_ms: now,
            lease_expires_at_ms: now + LEASE,
            mediator: mediator::addresses(self.home, self.tenant.relay),
            keys,
        }
    }

    pub(super) fn grant_presence(&self, now: Timestamp, session: &Registration) -> Command {
        Command::GrantPresence(PresenceGrant {
            capability: session.presence.clone(),
            tenant: self.id,
            session: session.id,
            fresh_for: PRESENCE_FRESH,
            expires_at: now + LEASE,
        })
    }

    pub(super) fn attempt(
        &mut self,
        now: Timestamp,
        epoch: Epoch,
        session: &Registration,
        [host_key, client_key]: [PeerKey; 2],
    ) -> Attempt {
        let claims = Claims {
            tenant: self.id,
            attempt: AttemptId::random_in(session.presence.id.shard(), &mut self.rng),
            audience: session.id,
            host_epoch: session.epoch,
            subject: Subject::random(&mut self.rng),
            host_key: host_key.digest(),
            client_key: client_key.digest(),
            expires_at: now + ATTEMPT,
        };
        let link_secret = Secret::random(&mut self.rng);
        let host = self.meeting(now, &claims, client_key, &link_secret);
        let client = self.meeting(now, &claims, host_key, &link_secret);
        let grant = AttemptGrant {
            attempt: claims.attempt,
            epoch,
            tenant: self.id,
            presence: session.presence.id,
            subject: claims.subject,
            host: host.capability.clone(),
            client: client.capability.clone(),
            ticket: self.signer.sign(&claims),
            expires_at: claims.expires_at,
            relay: RelayTerms {
                policy: self.tenant.relay,
                route_bytes_per_s: ROUTE_BYTES_PER_S,
                tenant_bytes_per_s: 0,
            },
        };
        Attempt {
            grant,
            offer: Offer { subject: claims.subject, guest: true, replaces: false, meeting: host },
            meeting: client,
        }
    }

    fn meeting(
        &mut self,
        now: Timestamp,
        claims: &Claims,
        peer_key: PeerKey,
        link_secret: &Secret,
    ) -> Meeting {
        Meeting {
            attempt: claims.attempt,
            tenant_id: self.id,
            capability: Capability::random_in(claims.attempt.shard(), &mut self.rng),
            mediator: mediator::addresses(self.home, self.tenant.relay),
            peer_key,
            link_secret: link_secret.clone(),
            relay: self.tenant.relay,
            traversal: self.tenant.traversal,
            issued_at_ms: now,
            expires_at_ms: claims.expires_at,
        }
    }
}
