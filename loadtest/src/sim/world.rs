//! One simulated world, and the clock that jumps from each deadline to the next.

mod fleet;
mod outages;

use std::{
    net::IpAddr,
    ops::{Index, IndexMut},
    time::{Duration, Instant},
};

use muster_sdk::{Event, node::Mode};
use muster_shared::{
    SessionId, Timestamp,
    control::{self, Command},
    http::{Meeting, Offer, Renewal},
    limits::LEASE,
};
use rand::{SeedableRng, rngs::StdRng};

use super::{
    Packet, Peer, Site, SiteId, Tenant, Weather,
    agenda::Agenda,
    api::{Api, Attempt},
    gateway::{Bridges, Crossed, GATEWAY, Gateway},
    mediator::{Mediator, node_at},
    network::Network,
};

/// The service's time when a world begins, unless it is given another.
const DAWN: Timestamp = Timestamp(1_800_000_000_000);
const FIRST_MACHINE: u8 = 10;

/// One of a world's players. The world, indexed by it, gives their machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Player(usize);

/// An HTTP message, as it arrives. It is delayed as datagrams are, and never lost.
enum Message {
    Renew,
    Relist,
    Renewed(Renewal),
    Join { host: Player },
    Offer(Box<Offer>),
    Granted(Box<Meeting>),
    Refused(muster_shared::Outcome),
}

/// A service, a network and players. The same seed and the same calls give the same run.
pub struct World {
    now: Duration,
    origin: Instant,
    dawn: Timestamp,
    rng: StdRng,
    network: Network,
    mediators: Vec<Mediator>,
    gateway: Gateway,
    api: Api,
    http: Agenda<(Player, Message)>,
    peers: Vec<Peer>,
    api_is_down: bool,
    /// The hosts that wait for the API to return.
    unlisted: Vec<Player>,
}

impl World {
    /// A world with a service and nobody in it.
    pub fn new(seed: u64, tenant: impl Into<Tenant>) -> Self {
        Self::beginning_at(DAWN, seed, tenant)
    }

    /// As [`World::new`], with the service's clock at `dawn`.
    pub fn beginning_at(dawn: Timestamp, seed: u64, tenant: impl Into<Tenant>) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        Self {
            now: Duration::ZERO,
            origin: Instant::now(),
            dawn,
            network: Network::new(StdRng::from_rng(&mut rng)),
            mediators: vec![Mediator::new(&mut rng)],
            api: Api::new(tenant.into(), StdRng::from_rng(&mut rng)),
            gateway: Gateway::default(),
            http: Agenda::new(),
            peers: Vec::new(),
            api_is_down: false,
            unlisted: Vec::new(),
            rng,
        }
    }

    /// The time since the world began.
    pub fn now(&self) -> Duration {
        self.now
    }

    /// The same moment, as nodes are told it.
    pub fn instant(&self) -> Instant {
        self.origin + self.now
    }

    /// Connects a site to the backbone.
    pub fn add_site(&mut self, site: impl Into<Site>) -> SiteId {
        self.network.add(site.into())
    }

    /// The site that a public address belongs to.
    pub fn site_of(&self, address: IpAddr) -> Option<SiteId> {
        self.network.owner(address)
    }

    /// Puts a player's machine at a site.
    pub fn add_player(&mut self, site: SiteId, mode: Mode) -> Player {
        let machine = u8::try_from(self.peers.len()).ok().and_then(|count| count.checked_add(FIRST_MACHINE));
        let machine = machine.expect("a world has at most 246 players");
        let mut peer = Peer::new(self.origin, mode, machine, site, &mut self.rng);
        peer.plug_in(site, &self.network);
        peer.tell_addresses();
        self.peers.push(peer);
        Player(self.peers.len() - 1)
    }

    /// Lists a match, and runs until it can be joined. Says whether it could be within a lease.
    pub fn host(&mut self, host: Player) -> bool {
        let session = self.register(host);
        self.hear(host, Message::Renew);
        self.run_until(LEASE, |world| world.mediators[world.api.home].has_seen(session))
    }

    /// Sends a client's request to join.
    pub fn join(&mut self, client: Player, host: Player) {
        self.post(client, Message::Join { host });
    }

    /// Runs for a span of simulated time.
    pub fn run(&mut self, span: Duration) {
        self.run_until(span, |_| false);
    }

    /// Runs until `done`, and says whether that came within `limit`.
    pub fn run_until(&mut self, limit: Duration, mut done: impl FnMut(&Self) -> bool) -> bool {
        let end = self.now + limit;
        self.peers.iter_mut().for_each(|peer| peer.settle(self.now, &mut self.network));
        self.work_bridges();
        while !done(self) {
            let Some(next) = self.next_deadline().filter(|next| *next <= end) else {
                self.now = end;
                return false;
            };
            self.now = self.now.max(next);
            self.step();
        }
        true
    }

    fn service_now(&self) -> Timestamp {
        self.dawn + self.now
    }

    fn next_deadline(&self) -> Option<Duration> {
        let mediator = self
            .mediators
            .iter()
            .filter_map(Mediator::next_deadline)
            .min()
            .map(|deadline| deadline.since(self.dawn));
        let others =
            [mediator, self.network.next_deadline(), self.http.next_deadline(), self.gateway.next_deadline()];
        self.peers.iter().map(Peer::next_deadline).chain(others).flatten().min()
    }

    fn step(&mut self) {
        let (now, service_now) = (self.now, self.service_now());
        while let Some(packet) = self.network.poll(now) {
            self.deliver(&packet);
        }
        while let Some((player, message)) = self.http.pop_due(now) {
            self.hear(player, message);
        }
        for peer in self.peers.iter_mut().filter(|peer| peer.next_deadline().is_some_and(|at| at <= now)) {
            peer.advance(now);
            peer.settle(now, &mut self.network);
        }
        self.mediators.iter_mut().for_each(|mediator| mediator.expire(service_now));
        self.work_bridges();
        while let Some(crossed) = self.gateway.poll(now) {
            self.cross(crossed);
        }
        for packet in self.mediators.iter_mut().flat_map(Mediator::take_packets) {
            if packet.to.ip() != GATEWAY {
                self.network.send(now, None, packet);
            } else if self.network.passes_inside(now, &packet) {
                self.gateway.receive(now, packet);
            }
        }
    }

    fn work_bridges(&mut self) {
        for (index, peer) in self.peers.iter_mut().enumerate() {
            let delay = self.network.site(peer.site).delay + self.network.detour;
            while let Some((id, order)) = peer.node.poll_bridge() {
                self.gateway.obey(self.now, (Player(index), id), delay, order);
            }
        }
    }

    fn cross(&mut self, crossed: Crossed) {
        let instant = self.instant();
        match crossed {
            Crossed::ToMediator(packet) if self.network.passes_inside(self.now, &packet) => {
                self.deliver(&packet)
            }
            Crossed::ToPlayer((player, id), news) if !self[player].addresses.is_empty() => {
                self[player].node.bridge(instant, id, news);
                self.peers[player.0].settle(self.now, &mut self.network);
                self.work_bridges();
            }
            _ => {}
        }
    }

    fn deliver(&mut self, packet: &Packet) {
        if let Some(node) = node_at(packet.to) {
            let now = self.service_now();
            if let Some(mediator) = self.mediators.get_mut(node).filter(|mediator| !mediator.is_down) {
                mediator.receive(now, packet);
            }
        } else if let Some(peer) = self.peers.iter_mut().find(|peer| peer.addresses.contains(&packet.to.ip()))
        {
            peer.receive(self.now, packet);
            peer.settle(self.now, &mut self.network);
        }
    }

    fn post(&mut self, player: Player, message: Message) {
        self.http.add(self.now + self.network.site(self[player].site).delay, (player, message));
    }

    fn hear(&mut self, player: Player, message: Message) {
        let (instant, peer) = (self.instant(), &mut self.peers[player.0]);
        match message {
            _ if peer.addresses.is_empty() => return,
            Message::Renew => self.renew(player),
            Message::Relist => self.relist(player),
            Message::Join { .. } if self.api_is_down || self.mediators[self.api.home].is_down => {
                self.post(player, Message::Refused(muster_shared::Outcome::Unavailable))
            }
            Message::Join { host } => self.open_attempt(player, host),
            Message::Renewed(renewal) => {
                peer.tell_addresses();
                peer.node.renewed(instant, &renewal);
            }
            Message::Offer(offer) => {
                peer.meetings.push(offer.meeting.clone());
                peer.node.offer(instant, *offer);
            }
            Message::Granted(meeting) => {
                peer.meetings.push((*meeting).clone());
                peer.node.join(instant, *meeting);
            }
            Message::Refused(outcome) => {
                peer.hear(self.now, Event::Failed(outcome.into()), &mut self.network)
            }
        }
        self.peers[player.0].settle(self.now, &mut self.network);
    }

    fn register(&mut self, host: Player) -> SessionId {
        let (registration, instant) = (self.api.register(self.service_now()), self.instant());
        self[host].node.host(instant, &registration);
        self[host].registration.insert(registration).id
    }

    fn renew(&mut self, host: Player) {
        if self[host].registration.is_some() {
            self.grant_presence(host);
            self.post(host, Message::Renewed(self.api.renewal(self.service_now())));
        }
        self.http.add(self.now + LEASE / 3, (host, Message::Renew));
    }

    fn grant_presence(&mut self, host: Player) {
        let now = self.service_now();
        if let Some(registration) = &self.peers[host.0].registration {
            self.mediators[self.api.home].apply(now, self.api.grant_presence(now, registration));
        }
    }

    fn open_attempt(&mut self, client: Player, host: Player) {
        let (now, keys) = (self.service_now(), [self[host].key, self[client].key]);
        let Some(session) = &self.peers[host.0].registration else {
            return self.post(client, Message::Refused(muster_shared::Outcome::NotFound));
        };
        let mediator = &mut self.mediators[self.api.home];
        let Attempt { grant, offer, meeting } = self.api.attempt(now, mediator.epoch(), session, keys);
        if let Some(control::Event::AttemptRefused { outcome, .. }) =
            mediator.apply(now, Command::OpenAttempt(grant))
        {
            return self.post(client, Message::Refused(outcome));
        }
        self.post(host, Message::Offer(Box::new(offer)));
        self.post(client, Message::Granted(Box::new(meeting)));
    }
}

/// What can go wrong.
impl World {
    /// Sets what the backbone does to datagrams from now on.
    pub fn set_weather(&mut self, weather: Weather) {
        self.network.weather = weather;
    }

    /// Puts the mediator this far off the backbone, so that word through it is slower than a direct path.
    pub fn set_detour(&mut self, delay: Duration) {
        self.network.detour = delay;
    }

    /// Has the backbone drop the datagrams that `block` picks, in place of those of any earlier call.
    pub fn block(&mut self, block: impl FnMut(&Packet) -> bool + 'static) {
        self.network.block = Some(Box::new(block));
    }

    /// Puts a datagram on the backbone, with whatever source it claims.
    pub fn inject(&mut self, packet: Packet) {
        self.network.send(self.now, None, packet);
    }

    /// Changes the largest UDP payload that a site's access link carries.
    pub fn set_datagram_bytes(&mut self, site: SiteId, bytes: usize) {
        self.network.set_datagram_bytes(site, bytes);
    }

    /// Has a site's access link drop all UDP, or pass it again.
    pub fn set_udp_blocked(&mut self, site: SiteId, blocked: bool) {
        self.network.set_udp_blocked(site, blocked);
    }

    /// Ends every WebSocket, and says how the bridges behave from now on.
    pub fn restart_gateway(&mut self, bridges: Bridges) {
        self.gateway.restart(self.now, bridges);
    }

    /// Has a site's NATs forget their flows, so that each socket behind them gets another port.
    pub fn reset_nats(&mut self, site: SiteId) {
        self.network.reset_nats(site);
    }

    /// Moves a player's machine to another site. Its node is not told.
    pub fn relocate(&mut self, player: Player, site: SiteId) {
        self.peers[player.0].plug_in(site, &self.network);
    }

    /// Switches a player's machine off, without a word to anyone.
    pub fn vanish(&mut self, player: Player) {
        self[player].addresses.clear();
    }

    /// Has the mediators cut every pair of a host's match, with no word to the host.
    pub fn cut(&mut self, host: Player, outcome: muster_shared::Outcome) {
        let Some(listed) = &self[host].registration else { return };
        let (tenant, session, at) = (listed.tenant_id, Some(listed.id), self.service_now());
        for mediator in &mut self.mediators {
            mediator.apply(at, Command::Cut(control::Cutoff { tenant, session, subject: None, at, outcome }));
        }
    }
}

/// What can be seen.
impl World {
    /// Starts a new capture of all that is sent, as it looks once it has left its sender's NATs.
    pub fn start_capture(&mut self) {
        self.network.trace.capture = Some(Vec::new());
    }

    /// The capture, with the time that each datagram was sent.
    pub fn capture(&self) -> &[(Duration, Packet)] {
        self.network.trace.capture.as_deref().unwrap_or_default()
    }

    /// When each WebSocket to a bridge was asked for.
    pub fn bridges_dialled(&self) -> &[Duration] {
        &self.gateway.dialled
    }

    /// How many WebSockets are open.
    pub fn bridges_open(&self) -> usize {
        self.gateway.open_connections()
    }

    /// Starts keeping a line for each datagram's fate and each event.
    pub fn start_trace(&mut self) {
        self.network.trace.lines = Some(Vec::new());
    }

    /// The lines kept.
    pub fn trace(&self) -> &[String] {
        self.network.trace.lines.as_deref().unwrap_or_default()
    }

    /// A hash of all that has been sent, and when.
    pub fn trace_hash(&self) -> u64 {
        self.network.trace.hash()
    }
}

impl Index<Player> for World {
    type Output = Peer;

    fn index(&self, player: Player) -> &Peer {
        &self.peers[player.0]
    }
}

impl IndexMut<Player> for World {
    fn index_mut(&mut self, player: Player) -> &mut Peer {
        &mut self.peers[player.0]
    }
}
