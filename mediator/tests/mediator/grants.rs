//! The parts of the API and the peers: what is granted, and the datagrams made from it.

use std::time::Duration;

use muster_shared::{
    AttemptId, Blob, Capability, Epoch, Role, Secret, SessionId, Shard, Subject, TenantId, Timestamp,
    control::{AttemptGrant, PresenceGrant, RelayTerms},
    limits,
    ticket::Ticket,
    wire::{
        Binding, Cookie, Envelope, Kind, MAGIC, Notice, NoticeBody, Purpose, RelayGrant, RelayHeader, Report,
        Request, Route,
    },
};
use rand::{SeedableRng, rngs::StdRng};

pub(crate) const GRANT_KEY: Secret = Secret::from_bytes([9; 32]);

pub(crate) fn presence(
    shard: u8,
    expires_at: Timestamp,
    fresh_for: Duration,
    rng: &mut StdRng,
) -> PresenceGrant {
    let (capability, session) = (Capability::random_in(Shard(shard), rng), SessionId::random(rng));
    PresenceGrant { capability, tenant: TenantId::of("demo/dev"), session, fresh_for, expires_at }
}

pub(crate) fn attempt(
    presence: &PresenceGrant,
    epoch: Epoch,
    now: Timestamp,
    rng: &mut StdRng,
) -> AttemptGrant {
    let shard = presence.capability.id.shard();
    AttemptGrant {
        attempt: AttemptId::random_in(shard, rng),
        epoch,
        tenant: presence.tenant,
        presence: presence.capability.id,
        subject: Subject::random(rng),
        host: Capability::random_in(shard, rng),
        client: Capability::random_in(shard, rng),
        ticket: Ticket::new(&[7; limits::TICKET_BYTES]).unwrap(),
        expires_at: now + limits::ATTEMPT,
        relay: RelayTerms::default(),
    }
}

/// Someone who holds a capability.
#[derive(Clone)]
pub(crate) struct Holder {
    pub(crate) capability: Capability,
    pub(crate) request: Request,
    pub(crate) punches: bool,
    /// With a relay grant, requests are binds.
    pub(crate) grant: Option<Blob<{ limits::GRANT_BYTES }>>,
}

impl Holder {
    pub(crate) fn of_presence(grant: &PresenceGrant) -> Self {
        Self::new(&grant.capability, Role::Host, grant.tenant, false)
    }

    /// The host and the client.
    pub(crate) fn of_attempt(grant: &AttemptGrant) -> [Self; 2] {
        [(&grant.host, Role::Host), (&grant.client, Role::Client)]
            .map(|(capability, role)| Self::new(capability, role, grant.tenant, true))
    }

    fn new(capability: &Capability, role: Role, tenant: TenantId, punches: bool) -> Self {
        let (cookie, report) = (Cookie::default(), Report::default());
        let request = Request { sequence: 0, purpose: Purpose::Arrive, role, tenant, cookie, report };
        Self { capability: capability.clone(), request, punches, grant: None }
    }

    /// Seals the request under the next sequence.
    pub(crate) fn seal(&mut self) -> Vec<u8> {
        self.request.sequence += 1;
        let mut rng = StdRng::seed_from_u64(self.request.sequence.into());
        if let Some(sealed) = self.grant.clone() {
            let grant = RelayGrant { capability: self.capability.clone(), sealed, expires_at: Timestamp(0) };
            return self.request.seal_bind(&grant, &mut rng).to_vec();
        }
        let seal = if self.punches { Request::seal_punch } else { Request::seal_presence };
        seal(&self.request, &self.capability, &mut rng).to_vec()
    }

    /// Reads a notice, if it is for this holder.
    pub(crate) fn open(&self, datagram: &[u8]) -> Option<Notice> {
        Notice::open(&Envelope::parse(datagram).unwrap(), &self.capability.secret).ok()
    }

    pub(crate) fn take_cookie(&mut self, challenge: &NoticeBody) {
        let NoticeBody::Challenge { cookie, .. } = challenge else { panic!("no challenge: {challenge:?}") };
        self.request.cookie = *cookie;
    }
}

/// A peer after its introduction.
#[derive(Clone)]
pub(crate) struct Player {
    /// Holds the relay grant.
    pub(crate) holder: Holder,
    pub(crate) route: Option<Route>,
    pub(crate) counter: u32,
}

impl Player {
    pub(crate) fn introduced(puncher: &Holder, body: NoticeBody) -> Self {
        let NoticeBody::Introduction(introduction) = body else { panic!("no introduction: {body:?}") };
        let (binding, Request { role, tenant, .. }) = (introduction.binding.unwrap(), &puncher.request);
        let holder = Holder::new(&binding.grant.capability, *role, *tenant, false);
        let mut player = Self { holder, route: None, counter: 0 };
        player.take_binding(NoticeBody::Bound(binding));
        player
    }

    pub(crate) fn take_binding(&mut self, body: NoticeBody) {
        let NoticeBody::Bound(Binding { grant, route, .. }) = body else { panic!("not bound: {body:?}") };
        assert_eq!(grant.capability, self.holder.capability);
        self.holder.grant = Some(grant.sealed);
        if route != self.route {
            (self.route, self.counter) = (route, 0);
        }
    }

    /// The next relayed datagram, with a payload of `bytes` that differs from the last.
    pub(crate) fn wrap(&mut self, bytes: usize) -> Vec<u8> {
        let mut datagram = [&[0; RelayHeader::BYTES][..], &MAGIC, &[Kind::Data as u8]].concat();
        datagram.resize(RelayHeader::BYTES + bytes, self.counter as u8);
        let route = self.route.as_ref().unwrap();
        RelayHeader::write(&mut datagram, route.id, &route.key, self.counter);
        self.counter += 1;
        datagram
    }
}
