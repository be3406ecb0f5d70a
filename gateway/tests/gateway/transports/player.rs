//! A player on any of the three transports.

use std::{net::SocketAddr, time::SystemTime};

use bytes::Bytes;
use muster_shared::{
    Outcome, TenantId, Timestamp, Token,
    gateway::{Command, Event, RequestId},
    room::{AuthResult, Delivery, Envelope, FromClient, FromGateway, ParticipantId, RoomId},
};
use quinn::TransportConfig;
use ring::digest::{SHA256, digest};

use super::{
    enet_client::EnetClient,
    quic_client::{self, QuicClient},
};
use crate::fixture::{Rig, TENANT, person, soon};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Transport {
    Quic,
    Web,
    Enet,
}

impl Transport {
    pub(super) fn greeting(self, token: &str) -> FromClient {
        match self {
            Self::Enet => FromClient::RudpJoin { ticket: Token::new(token), nonce: [7; 16] },
            _ => FromClient::Auth(Token::new(token)),
        }
    }

    pub(super) fn refusal(self, result: AuthResult) -> Heard {
        let enet = self == Self::Enet;
        Heard::Reliable(if enet { FromGateway::RudpJoinRefused } else { FromGateway::AuthResult(result) })
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Heard {
    Reliable(FromGateway),
    Datagram(FromGateway),
    End(Outcome),
}

impl Heard {
    pub(super) fn envelope(Envelope { kind, body }: Envelope, delivery: Delivery) -> Self {
        let envelope = FromGateway::decode(kind, body).unwrap();
        if delivery == Delivery::Reliable { Self::Reliable(envelope) } else { Self::Datagram(envelope) }
    }

    pub(super) fn end(code: u64) -> Self {
        Self::End(*Outcome::ALL.iter().find(|outcome| **outcome as u64 == code).unwrap())
    }
}

pub(super) fn quic_address(rig: &Rig) -> SocketAddr {
    rig.gateway.addresses().quic.unwrap().parse().unwrap()
}

pub(super) fn enet_address(rig: &Rig) -> SocketAddr {
    rig.gateway.addresses().enet.unwrap().parse().unwrap()
}

/// Holds a seat in `room` for the user `name`.
pub(super) async fn ticket(rig: &mut Rig, room: RoomId, name: &str) -> String {
    let text = format!("mj1.{:032x}", rand::random::<u128>());
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap();
    rig.api.send(Command::Hold {
        request: RequestId(1),
        tenant: TenantId::of(TENANT),
        room,
        open: None,
        person: person(name),
        ticket: digest(&SHA256, text.as_bytes()).as_ref().try_into().unwrap(),
        expires_at: Timestamp(now.as_millis() as u64 + 30_000),
    });
    rig.api.event(|event| if let Event::Held(_, held) = event { Some(held) } else { None }).await.unwrap();
    text
}

pub(super) enum Player {
    Quic(QuicClient),
    Enet(EnetClient),
}

impl Player {
    pub(super) async fn connect(rig: &Rig, transport: Transport) -> Self {
        let (address, hashes) = (quic_address(rig), rig.gateway.addresses().certificate_hashes);
        match transport {
            Transport::Quic => {
                let tls = quic_client::tls(&hashes, "muster/1");
                Self::on_raw(quic_client::raw(address, tls, TransportConfig::default()).await.unwrap()).await
            }
            Transport::Web => {
                let web =
                    quic_client::web(&format!("https://{address}/v1/rooms/{TENANT}"), &hashes, None).await;
                Self::Quic(QuicClient::on_web(web.unwrap()).await)
            }
            Transport::Enet => Self::Enet(soon(EnetClient::connect(enet_address(rig))).await),
        }
    }

    pub(super) async fn on_raw(quic: quinn::Connection) -> Self {
        Self::Quic(QuicClient::on_raw(quic).await)
    }

    /// The user `name`, ready in `room`.
    pub(super) async fn member(
        rig: &mut Rig,
        transport: Transport,
        room: RoomId,
        name: &str,
    ) -> (Self, ParticipantId) {
        let mut player = Self::connect(rig, transport).await;
        let id = player.enter(rig, room, name).await;
        (player, id)
    }

    /// Returns once the room's traffic has started.
    pub(super) async fn enter(&mut self, rig: &mut Rig, room: RoomId, name: &str) -> ParticipantId {
        let transport = if matches!(self, Self::Enet(_)) { Transport::Enet } else { Transport::Quic };
        self.send(transport.greeting(&ticket(rig, room, name).await)).await;
        let id = loop {
            match self.next().await {
                Heard::Reliable(FromGateway::Seat { participant, .. }) => break participant,
                heard => assert!(matches!(heard, Heard::Reliable(_)), "{heard:?}"),
            }
        };
        self.send(FromClient::RoomMapReady(room)).await;
        self.send(FromClient::Ping(0)).await;
        while self.next().await != Heard::Reliable(FromGateway::Pong(0)) {}
        id
    }

    pub(super) async fn send(&mut self, envelope: FromClient) {
        self.send_bytes(envelope.encode(), Delivery::Reliable).await;
    }

    pub(super) async fn send_bytes(&mut self, framed: Bytes, delivery: Delivery) {
        match self {
            Self::Quic(quic) => soon(quic.send(&framed, delivery)).await,
            Self::Enet(enet) => enet.send(&framed, delivery),
        }
    }

    pub(super) async fn next(&mut self) -> Heard {
        match self {
            Self::Quic(quic) => soon(quic.next()).await,
            Self::Enet(enet) => soon(enet.next()).await,
        }
    }

    /// Keeps the connection going until `future` is done. Nothing may arrive meanwhile.
    pub(super) async fn during<T>(&mut self, future: impl Future<Output = T>) -> T {
        tokio::select! {
            biased;
            done = future => done,
            heard = self.next() => panic!("heard {heard:?}"),
        }
    }

    /// The gateway says why it ends the connection, and then closes it with the same outcome.
    pub(super) async fn is_closed_as(&mut self, why: Outcome) {
        let heard = self.next().await;
        assert!(
            matches!(heard, Heard::Reliable(FromGateway::Close { outcome, .. }) if outcome == why),
            "{heard:?}"
        );
        assert_eq!(self.next().await, Heard::End(why));
    }

    pub(super) fn close(&mut self) {
        match self {
            Self::Quic(quic) => quic.close(),
            Self::Enet(enet) => enet.close(),
        }
    }
}
