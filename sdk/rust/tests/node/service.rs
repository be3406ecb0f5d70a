//! Stands in for the API and the mediator. It passes on whatever ticket a test gives it.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use muster_shared::{
    AttemptId, Capability, Epoch, Outcome, PeerKey, RelayPolicy, Role, Secret, SessionId, Shard, Subject,
    TenantId, Timestamp, Token,
    http::{Mediator, Meeting, Offer, PublishedKey, Registration, Renewal, Traversal},
    limits::{ATTEMPT, LEASE},
    ticket::{Claims, Ticket, TicketSigner},
    wire::{Cookie, Envelope, Introduction, Notice, NoticeBody, PeerView, Purpose, Report, Request, Stage},
};
use rand::{SeedableRng, rngs::StdRng};

use crate::world::Packet;

pub(crate) const MEDIATOR: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(198, 51, 100, 1)), 7350);
const COOKIE: Cookie = Cookie::from_bytes([7; 16]);
const SHARD: Shard = Shard(16);

/// What the API hands out for one join.
#[derive(Clone)]
pub(crate) struct Attempt {
    pub(crate) offer: Offer,
    pub(crate) meeting: Meeting,
    pub(crate) claims: Claims,
    pub(crate) ticket: Ticket,
}

/// One peer's punch capability, and what was heard under it.
struct Seat {
    attempt: AttemptId,
    capability: Capability,
    ticket: Ticket,
    arrival: Option<(SocketAddr, Request)>,
    ended: Option<Outcome>,
}

pub(crate) struct Service {
    pub(crate) registration: Registration,
    pub(crate) signer: TicketSigner,
    pub(crate) rng: StdRng,
    pub(crate) now: Timestamp,
    pub(crate) outbox: Vec<Packet>,
    /// In pairs: the host's, then the client's.
    seats: Vec<Seat>,
}

impl Service {
    pub(crate) fn new() -> Self {
        let (mut rng, now) = (StdRng::seed_from_u64(1), Timestamp(1_800_000_000_000));
        let signer = TicketSigner::new(&Secret::random(&mut rng));
        let public_key = signer.public_key();
        let registration = Registration {
            id: SessionId::random(&mut rng),
            code: "7KQ2M9XD".into(),
            lease: Token::new("lease"),
            tenant_id: TenantId::of("demo/dev"),
            epoch: Epoch::random(&mut rng),
            presence: Capability::random_in(SHARD, &mut rng),
            presence_interval_ms: 5000,
            renewal: Renewal {
                now_ms: now,
                lease_expires_at_ms: now + LEASE,
                mediator: Mediator { addresses: vec![MEDIATOR], ..Mediator::default() },
                keys: vec![PublishedKey { id: public_key.id(), public_key }],
            },
        };
        Self { registration, signer, rng, now, outbox: Vec::new(), seats: Vec::new() }
    }

    pub(crate) fn attempt(&mut self, host_key: PeerKey, client_key: PeerKey) -> Attempt {
        let Self { registration, rng, now, .. } = self;
        let claims = Claims {
            tenant: registration.tenant_id,
            attempt: AttemptId::random_in(SHARD, rng),
            audience: registration.id,
            host_epoch: registration.epoch,
            subject: Subject::random(rng),
            host_key: host_key.digest(),
            client_key: client_key.digest(),
            expires_at: *now + ATTEMPT,
        };
        let link_secret = Secret::random(rng);
        let [to_client, meeting] = [client_key, host_key].map(|peer_key| Meeting {
            attempt: claims.attempt,
            tenant_id: claims.tenant,
            capability: Capability::random_in(SHARD, rng),
            mediator: registration.renewal.mediator.clone(),
            peer_key,
            link_secret: link_secret.clone(),
            relay: RelayPolicy::Never,
            traversal: Traversal::default(),
            issued_at_ms: *now,
            expires_at_ms: claims.expires_at,
        });
        let offer = Offer { subject: claims.subject, guest: true, replaces: false, meeting: to_client };
        Attempt { offer, meeting, claims, ticket: self.signer.sign(&claims) }
    }

    /// Unlike the real mediator, this revives an attempt that it has seen before.
    pub(crate) fn open(&mut self, attempt: &Attempt) {
        self.seats.retain(|seat| seat.attempt != attempt.meeting.attempt);
        self.seats.extend([&attempt.offer.meeting, &attempt.meeting].map(|meeting| Seat {
            attempt: meeting.attempt,
            capability: meeting.capability.clone(),
            ticket: attempt.ticket.clone(),
            arrival: None,
            ended: None,
        }));
    }

    pub(crate) fn end(&mut self, attempt: AttemptId, outcome: Outcome) {
        for index in 0..self.seats.len() {
            if self.seats[index].attempt == attempt {
                self.seats[index].ended = Some(outcome);
                self.update(index);
            }
        }
    }

    pub(crate) fn receive(&mut self, from: SocketAddr, datagram: &[u8]) {
        let envelope = Envelope::parse(datagram).expect("a node sends the mediator only requests");
        let seat = self.seats.iter().position(|seat| seat.capability.id == envelope.capability());
        let capability =
            seat.map_or(&self.registration.presence, |seat| &self.seats[seat].capability).clone();
        let request = Request::open(&envelope, &capability.secret).expect("a node seals its requests");
        let body = match seat {
            _ if request.cookie != COOKIE || request.purpose == Purpose::Observe => {
                NoticeBody::Challenge { cookie: COOKIE, observed: from }
            }
            None => NoticeBody::Present { observed: from },
            Some(seat) => return self.arrive(seat, from, request),
        };
        self.notify(&capability, from, request.sequence, body);
    }

    fn arrive(&mut self, seat: usize, from: SocketAddr, request: Request) {
        assert_eq!(request.role, Role::ALL[seat % 2]);
        let progress = |request: &Request| (request.report.round, request.report.stage);
        let (now, before) = (progress(&request), self.seats[seat].arrival.replace((from, request)));
        self.update(seat);
        if before.is_none_or(|(_, before)| progress(&before) != now) {
            self.update(seat ^ 1);
        }
    }

    /// Tells the holder of `seat` all that it may know by now.
    fn update(&mut self, seat: usize) {
        let Seat { capability, ticket, arrival: Some((to, request)), ended, .. } = &self.seats[seat] else {
            return;
        };
        let view = |(endpoint, other): &(SocketAddr, Request)| PeerView {
            endpoints: [*endpoint].into_iter().collect(),
            report: other.report.clone(),
        };
        let opened = |report: &Report| report.stage >= Stage::Opened;
        let body = match (ended, self.seats[seat ^ 1].arrival.as_ref().map(view)) {
            (Some(outcome), _) => NoticeBody::Ended(*outcome),
            (None, Some(peer)) if !opened(&request.report) => {
                NoticeBody::Introduction(Introduction { ticket: ticket.clone(), peer, binding: None })
            }
            (None, Some(peer)) if opened(&peer.report) => NoticeBody::Peer(peer),
            _ => return,
        };
        self.notify(&capability.clone(), *to, request.sequence, body);
    }

    fn notify(&mut self, capability: &Capability, to: SocketAddr, sequence: u32, body: NoticeBody) {
        let bytes = Notice { sequence, now: self.now, body }.seal(capability, &mut self.rng).to_vec();
        self.outbox.push(Packet { from: MEDIATOR, to, bytes });
    }
}
