//! Peers with no SDK behind them: real grants, and datagrams built by hand.

use std::{
    io::{Read, Write},
    net::{SocketAddr, TcpStream, UdpSocket},
};

use muster_load::service::{DEADLINE, Service};
use muster_sdk::{Identity, http::Api};
use muster_shared::{
    Capability, PeerKey, RelayPolicy, Role, SessionId, TenantId, Token,
    http::{HostEvent, HostEvents, JoinGrant, JoinRequest, Meeting, Register, Registration},
    wire::{Cookie, Envelope, Kind, Notice, NoticeBody, Purpose, Report, Request},
};

use crate::rig;

/// Calls the API with the publisher key.
pub(crate) fn call<T>(service: &Service, call: impl AsyncFnOnce(Api) -> T) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(call(Api::new(&service.api, rig::key(service)).unwrap()))
}

/// The body of a successful GET, as it was sent.
pub(crate) fn get(service: &Service, path: &str, token: &str) -> String {
    send(&service.api, &format!("GET {path}"), token, "")
}

/// The body of the answer to `request`, a method and a path, which must succeed.
pub(crate) fn send(url: &str, request: &str, token: &str, json: &str) -> String {
    let (host, mut response) = (url.trim_start_matches("http://"), String::new());
    let mut stream = TcpStream::connect(host).unwrap();
    stream.set_read_timeout(Some(DEADLINE)).unwrap();
    let head = format!("{request} HTTP/1.0\r\nHost: {host}\r\nAuthorization: Bearer {token}\r\n");
    let body = format!("Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{json}", json.len());
    stream.write_all((head + &body).as_bytes()).unwrap();
    stream.read_to_string(&mut response).unwrap();
    assert!(response.split(' ').nth(1).is_some_and(|status| status.starts_with('2')), "{response}");
    response.split_once("\r\n\r\n").unwrap().1.to_owned()
}

/// What a backend asks for on a player's behalf.
pub(crate) fn grant(service: &Service, session: SessionId, user: &str, client_key: PeerKey) -> Token {
    let (session, user_id) = (Some(session), Some(user.to_owned()));
    let request = JoinRequest { session, user_id, ..JoinRequest::new(client_key, "") };
    call(service, async |api| api.join(&request).await).unwrap().grant
}

pub(crate) fn meeting(service: &Service, session: SessionId) -> Meeting {
    let grant = grant(service, session, "player", Identity::generate().public_key());
    JoinGrant::decode(grant.expose()).unwrap().meeting
}

/// Seals requests under one capability, each with the next sequence.
#[derive(Clone)]
pub(crate) struct Bearer {
    pub(crate) capability: Capability,
    pub(crate) kind: Kind,
    pub(crate) request: Request,
}

impl Bearer {
    pub(crate) fn punch(meeting: &Meeting, role: Role) -> Self {
        Self::new(Kind::Punch, &meeting.capability, role, meeting.tenant_id)
    }

    pub(crate) fn new(kind: Kind, capability: &Capability, role: Role, tenant: TenantId) -> Self {
        let (purpose, cookie, report) = (Purpose::Arrive, Cookie::default(), Report::default());
        let request = Request { sequence: 0, purpose, role, tenant, cookie, report };
        Self { capability: capability.clone(), kind, request }
    }

    pub(crate) fn seal(&mut self) -> Vec<u8> {
        self.request.sequence += 1;
        let seal = if self.kind == Kind::Presence { Request::seal_presence } else { Request::seal_punch };
        seal(&self.request, &self.capability, &mut rand::rng()).to_vec()
    }

    pub(crate) fn open(&self, datagram: &[u8]) -> Option<Notice> {
        Notice::open(&Envelope::parse(datagram).ok()?, &self.capability.secret).ok()
    }
}

/// A socket that talks to the mediator.
pub(crate) struct Socket {
    udp: UdpSocket,
    mediator: SocketAddr,
    /// Asks for the answer that ends [`Self::drain`].
    marker: Bearer,
}

impl Socket {
    /// `marker` must be live, and in the shard of all that this socket sends.
    pub(crate) fn new(service: &Service, mut marker: Bearer) -> Self {
        let udp = UdpSocket::bind((service.udp.ip(), 0)).unwrap();
        udp.set_read_timeout(Some(DEADLINE)).unwrap();
        (marker.request.purpose, marker.request.sequence) = (Purpose::Observe, 1 << 30);
        Self { udp, mediator: service.udp, marker }
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.udp.local_addr().unwrap()
    }

    pub(crate) fn send(&self, datagram: &[u8]) {
        self.udp.send_to(datagram, self.mediator).unwrap();
    }

    pub(crate) fn receive(&self) -> Vec<u8> {
        let mut buffer = [0; 2048];
        let length = self.udp.recv(&mut buffer).expect("no datagram came");
        buffer[..length].to_vec()
    }

    /// All that has been sent to this socket. A shard answers in order, so silence needs no waiting out.
    pub(crate) fn drain(&mut self) -> Vec<Vec<u8>> {
        let request = self.marker.seal();
        self.send(&request);
        let is_marker = |notice: Notice| notice.sequence == self.marker.request.sequence;
        let received = std::iter::repeat_with(|| self.receive());
        received.take_while(|datagram| !self.marker.open(datagram).is_some_and(is_marker)).collect()
    }

    #[track_caller]
    pub(crate) fn assert_ignored(&mut self, datagram: &[u8]) {
        self.send(datagram);
        self.assert_silent();
    }

    #[track_caller]
    pub(crate) fn assert_silent(&mut self) {
        assert_eq!(self.drain().len(), 0, "the mediator sent something");
    }

    /// Gets `bearer` the cookie for this socket's address.
    pub(crate) fn take_challenge(&self, bearer: &mut Bearer) {
        self.send(&bearer.seal());
        match bearer.open(&self.receive()).unwrap().body {
            NoticeBody::Challenge { cookie, .. } => bearer.request.cookie = cookie,
            other => panic!("expected a challenge, got {other:?}"),
        }
    }

    /// The endpoints in the introduction that must come next.
    #[track_caller]
    pub(crate) fn introduction(&self, bearer: &Bearer) -> Vec<SocketAddr> {
        match bearer.open(&self.receive()).unwrap().body {
            NoticeBody::Introduction(introduction) => introduction.peer.endpoints.to_vec(),
            other => panic!("expected an introduction, got {other:?}"),
        }
    }
}

/// A host that does only what a test tells it to.
pub(crate) struct Host<'a> {
    service: &'a Service,
    pub(crate) registration: Registration,
    pub(crate) presence: Bearer,
    pub(crate) socket: Socket,
    events_read: u64,
}

impl<'a> Host<'a> {
    pub(crate) fn registered(service: &'a Service) -> Self {
        Self::relaying(service, RelayPolicy::Never)
    }

    pub(crate) fn relaying(service: &'a Service, relay: RelayPolicy) -> Self {
        let (host_key, (version, attributes)) = (Identity::generate().public_key(), Default::default());
        let request = Register {
            visibility: Default::default(),
            name: "raw".into(),
            host_key,
            version,
            capacity: None,
            attributes,
            relay: Some(relay),
            previous_lease: None,
            region: None,
        };
        let registration = call(service, async |api| api.register(&request).await).unwrap();
        let presence =
            Bearer::new(Kind::Presence, &registration.presence, Role::Host, registration.tenant_id);
        // The grant may still be on its way to the mediator.
        let held = || service.metric("muster_mediator_presences").unwrap() > 0;
        rig::eventually("the mediator holds the presence", held);
        Self {
            service,
            socket: Socket::new(service, presence.clone()),
            registration,
            presence,
            events_read: 0,
        }
    }

    pub(crate) fn listed(service: &'a Service) -> Self {
        let mut host = Self::registered(service);
        host.appear();
        host
    }

    /// Proves its presence for the first time, and waits to be listed.
    pub(crate) fn appear(&mut self) {
        self.socket.take_challenge(&mut self.presence);
        self.report_presence();
        assert_eq!(self.events(), [HostEvent::Listed]);
    }

    pub(crate) fn report_presence(&mut self) {
        self.socket.send(&self.presence.seal());
        let observed = self.socket.address();
        assert_eq!(
            self.presence.open(&self.socket.receive()).unwrap().body,
            NoticeBody::Present { observed }
        );
    }

    /// Another socket, from which to send in this session's shard.
    pub(crate) fn stranger(&self) -> Socket {
        Socket::new(self.service, self.presence.clone())
    }

    /// Opens an attempt and turns up for it. Returns the host's bearer, and the client's half.
    pub(crate) fn await_client(&mut self) -> (Bearer, Meeting) {
        let meeting = meeting(self.service, self.registration.id);
        let Some(HostEvent::Attempt(offer)) = self.events().pop() else { panic!("no attempt was offered") };
        let mut bearer = Bearer::punch(&offer.meeting, Role::Host);
        self.socket.take_challenge(&mut bearer);
        self.socket.assert_ignored(&bearer.seal());
        (bearer, meeting)
    }

    fn events(&mut self) -> Vec<HostEvent> {
        let path = format!("/v1/sessions/{}/events?after={}&wait=20", self.registration.id, self.events_read);
        let body = get(self.service, &path, self.registration.lease.expose());
        let HostEvents { events, next } = serde_json::from_str(&body).unwrap();
        self.events_read = next;
        events
    }
}
