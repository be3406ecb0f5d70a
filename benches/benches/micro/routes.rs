//! The mediator's engine forwarding among few routes and among many, with every check on.

use std::{
    fs,
    net::{Ipv4Addr, SocketAddr},
    time::Duration,
};

use divan::Bencher;
use muster_mediator::engine::{Collected, Engine, Link, Settings, Verdict};
use muster_shared::{
    AttemptId, Capability, Epoch, RelayPolicy, Role, Secret, SessionId, Shard, Subject, TenantId, Timestamp,
    control::{AttemptGrant, Command, PresenceGrant, RelayTerms},
    limits,
    ticket::{TICKET_LEN, Ticket},
    wire::{Cookie, Datagram, Envelope, Notice, NoticeBody, RelayHeader, Request, Route},
};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::datagrams::{blank, request};

const EPOCH: Epoch = Epoch::from_bytes([1; 8]);
/// The clock then moves on, so that finished introductions are forgotten as they would be in service.
const PAIRS_PER_SECOND: usize = 25_000;

type Seal = fn(&Request, &Capability, &mut StdRng) -> Datagram;

struct Sender {
    route: Route,
    number: u32,
    counter: u32,
}

struct Relay {
    engine: Engine,
    now: Timestamp,
    rng: StdRng,
}

impl Relay {
    fn new(routes: usize) -> Self {
        let settings =
            Settings::new(EPOCH, Secret::from_bytes([9; 32]), PAIRS_PER_SECOND, PAIRS_PER_SECOND, routes);
        Self {
            engine: Engine::new(settings, [3; 32]),
            now: Timestamp(1_800_000_000_000),
            rng: StdRng::seed_from_u64(1),
        }
    }

    /// Introduces a host and a client, and returns the client, whose route leads to the host.
    fn open_route(&mut self, pair: u32) -> Sender {
        let (presence, attempt) = self.grants(Shard(pair as u8));
        let (host, client) = (link(2 * pair), link(2 * pair + 1));
        self.engine.apply(self.now, Command::GrantPresence(presence.clone()), &mut Collected::default());
        self.prove(Request::seal_presence, &presence.capability, Role::Host, host);
        self.engine.apply(self.now, Command::OpenAttempt(attempt.clone()), &mut Collected::default());
        self.prove(Request::seal_punch, &attempt.host, Role::Host, host);
        let Some(NoticeBody::Introduction(introduction)) =
            self.prove(Request::seal_punch, &attempt.client, Role::Client, client)
        else {
            panic!("pair {pair} was not introduced");
        };
        let route = introduction.binding.and_then(|binding| binding.route).expect("the policy opens a route");
        Sender { route, number: 2 * pair + 1, counter: 0 }
    }

    fn grants(&mut self, shard: Shard) -> (PresenceGrant, AttemptGrant) {
        let (rng, tenant) = (&mut self.rng, TenantId::of("demo/dev"));
        let expires_at = self.now + Duration::from_millis(500);
        let (capability, session) = (Capability::random_in(shard, rng), SessionId::random(rng));
        let attempt = AttemptGrant {
            attempt: AttemptId::random_in(shard, rng),
            epoch: EPOCH,
            tenant,
            presence: capability.id,
            subject: Subject::random(rng),
            host: Capability::random_in(shard, rng),
            client: Capability::random_in(shard, rng),
            ticket: Ticket::new(&[7; TICKET_LEN]).unwrap(),
            expires_at,
            relay: RelayTerms {
                policy: RelayPolicy::Always,
                tenant_bytes_per_s: 1 << 30,
                ..RelayTerms::default()
            },
        };
        (
            PresenceGrant { capability, tenant, session, fresh_for: limits::PRESENCE_FRESH, expires_at },
            attempt,
        )
    }

    /// Answers the challenge to a request, and returns the notice that follows.
    fn prove(&mut self, seal: Seal, capability: &Capability, role: Role, link: Link) -> Option<NoticeBody> {
        let mut exchange = |request| {
            let mut out = Collected::default();
            self.engine.receive(self.now, link, &seal(&request, capability, &mut self.rng), &mut out);
            let open = |bytes| Notice::open(&Envelope::parse(bytes).ok()?, &capability.secret).ok();
            out.datagrams.iter().find_map(|(_, bytes)| open(bytes)).map(|notice| notice.body)
        };
        let Some(NoticeBody::Challenge { cookie, .. }) = exchange(request(role, 1, Cookie::default())) else {
            panic!("the request was not challenged");
        };
        exchange(request(role, 2, cookie))
    }

    fn pass_a_second(&mut self) {
        self.now = self.now + Duration::from_secs(1);
        while self.engine.next_deadline().is_some_and(|deadline| deadline <= self.now) {
            self.engine.expire(self.now, &mut Collected::default());
        }
    }
}

/// Addresses from the benchmarking range. Nothing is sent to them: the engine does no I/O.
fn link(peer: u32) -> Link {
    let ip = Ipv4Addr::new(198, 18, (peer >> 22) as u8, (peer >> 14) as u8);
    let local = SocketAddr::from(([192, 0, 2, 1], 7701));
    Link { peer: (ip, 1024 + (peer & 0x3fff) as u16).into(), local }
}

fn resident_bytes() -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let kib = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB"));
    kib.unwrap().parse::<usize>().unwrap() << 10
}

/// Each datagram is for a route drawn at random, so that among many it misses the caches.
#[divan::bench(args = [1_000, 100_000, 1_000_000], sample_size = 256, sample_count = 2000)]
fn forward(bencher: Bencher, routes: usize) {
    let before = resident_bytes();
    let (mut relay, mut senders) = (Relay::new(routes), Vec::with_capacity(routes));
    for pair in 0..routes {
        senders.push(relay.open_route(pair as u32));
        if (pair + 1) % PAIRS_PER_SECOND == 0 {
            relay.pass_a_second();
        }
    }
    let bytes = resident_bytes().saturating_sub(before + size_of_val(&senders[..]));
    if routes == 1_000_000 {
        eprintln!("\n{routes} routes take {} MiB of resident memory", bytes >> 20);
    }
    let Relay { mut engine, now, mut rng } = relay;
    let mut out = Collected::default();
    bencher
        .with_inputs(|| {
            let (sender, mut datagram) = (&mut senders[rng.random_range(..routes)], blank(100));
            RelayHeader::write(&mut datagram, sender.route.id, &sender.route.key, sender.counter);
            sender.counter += 1;
            (link(sender.number), datagram)
        })
        .bench_local_refs(|(link, datagram)| {
            let verdict = engine.receive(now, *link, datagram, &mut out);
            assert!(matches!(verdict, Verdict::Forward(_)), "{verdict:?}");
        });
}
