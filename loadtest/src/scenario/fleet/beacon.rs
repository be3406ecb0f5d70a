//! One host's presence reports, on a socket that it shares with others.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use muster_shared::{
    Capability, Outcome, Role, TenantId,
    http::{Mediator, Registration},
    limits::{HANDSHAKE, PROBED_DATAGRAM_BYTES},
    wire::{Cookie, Envelope, Notice, NoticeBody, Purpose, Report, Request},
};
use tokio::{net::UdpSocket, sync::Mutex, time::timeout};

use crate::{harness::Failure, scenario::peer::local_ip};

/// The SDK's pauses. A first report can reach the mediator before the API's grant does.
const FIRST_RETRY: Duration = Duration::from_millis(25);
const RETRY: Duration = Duration::from_millis(400);

/// Carries one exchange at a time, and is opened by the first.
#[derive(Clone, Default)]
pub(super) struct SharedSocket(Arc<Mutex<Option<UdpSocket>>>);

pub(super) struct Beacon {
    socket: SharedSocket,
    mediator: Mediator,
    capability: Capability,
    tenant: TenantId,
    sequence: u32,
    cookie: Cookie,
}

impl Beacon {
    pub(super) fn new(socket: SharedSocket, registration: &Registration) -> Self {
        Self {
            socket,
            mediator: registration.renewal.mediator.clone(),
            capability: registration.presence.clone(),
            tenant: registration.tenant_id,
            sequence: 0,
            cookie: Cookie::default(),
        }
    }

    /// Returns once the mediator has confirmed the presence.
    pub(super) async fn report(&mut self) -> Result<(), Failure> {
        let shared = self.socket.clone();
        let mut turn = shared.0.lock().await;
        let socket = match &mut *turn {
            Some(socket) => socket,
            unopened => unopened.insert(connect(&self.mediator).await?),
        };
        timeout(HANDSHAKE, self.exchange(socket)).await.map_err(|_| Outcome::MediatorUnreachable.into())
    }

    async fn exchange(&mut self, socket: &UdpSocket) {
        let first = self.sequence + 1;
        loop {
            let patience = if self.sequence < 2 { FIRST_RETRY } else { RETRY };
            let datagram = self.next_request().seal_presence(&self.capability, &mut rand::rng());
            // A datagram that cannot be sent is lost, as on any network.
            let _ = socket.send(&datagram).await;
            match timeout(patience, self.answer(socket, first)).await {
                Ok(NoticeBody::Challenge { cookie, .. }) => self.cookie = cookie,
                Ok(NoticeBody::Present { .. }) => return,
                _ => {}
            }
        }
    }

    fn next_request(&mut self) -> Request {
        self.sequence += 1;
        let Self { sequence, tenant, cookie, .. } = *self;
        Request {
            sequence,
            purpose: Purpose::Arrive,
            role: Role::Host,
            tenant,
            cookie,
            report: Report::default(),
        }
    }

    /// Skips late answers to earlier exchanges, its own or another host's.
    async fn answer(&self, socket: &UdpSocket, first: u32) -> NoticeBody {
        let mut buffer = vec![0; PROBED_DATAGRAM_BYTES];
        loop {
            if let Ok(length) = socket.recv(&mut buffer).await
                && let Ok(envelope) = Envelope::parse(&buffer[..length])
                && let Ok(notice) = Notice::open(&envelope, &self.capability.secret)
                && notice.sequence >= first
            {
                return notice.body;
            }
        }
    }
}

async fn connect(mediator: &Mediator) -> io::Result<UdpSocket> {
    let ip = local_ip(mediator)?;
    let socket = UdpSocket::bind((ip, 0)).await?;
    let same_family = |address: &&SocketAddr| address.is_ipv4() == ip.is_ipv4();
    let address = mediator.addresses.iter().find(same_family).ok_or(io::ErrorKind::AddrNotAvailable)?;
    socket.connect(address).await.map(|()| socket)
}
