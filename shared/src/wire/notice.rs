//! From the mediator to a peer.

use std::net::SocketAddr;

use arrayvec::ArrayVec;
use rand::CryptoRng;

use super::{
    Cookie, Datagram, Envelope, Kind, Malformed, PeerView, Reader, Rejected, RouteId, RouteKey, codec::Put,
    envelope::Sealer,
};
use crate::{
    Blob, Capability, CapabilityId, Outcome, Secret, Standbys, Timestamp, limits::GRANT_BYTES, ticket::Ticket,
};

/// The mediator's word, sealed with the secret of the capability that it answers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    /// The sequence of the request answered; in a notice that nobody asked for, of the last one accepted.
    pub sequence: u32,
    /// The service's time.
    pub now: Timestamp,
    /// What it says.
    pub body: NoticeBody,
}

/// What a notice says.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "the packet path must not allocate, so nothing is boxed")]
pub enum NoticeBody {
    /// Repeat the request with this cookie, to prove that you receive at this address.
    Challenge {
        /// Good for the capability and the address only.
        cookie: Cookie,
        /// The source that the request came from.
        observed: SocketAddr,
    },
    /// The presence is recorded.
    Present {
        /// The endpoint recorded.
        observed: SocketAddr,
    },
    /// Both peers turned up.
    Introduction(Introduction),
    /// News of the other peer. Once both have reported `Opened` in a round, this is the go signal.
    Peer(PeerView),
    /// The attempt or the route is over.
    Ended(Outcome),
    /// A bind was accepted.
    Bound(Binding),
    /// The advice has changed, or still says to leave.
    Advice(Advice),
}

/// Where else a peer's grant is good.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Advice {
    /// Where to turn when this mediator is silent.
    pub standbys: Standbys,
    /// Whether to move to one of them now. The route here works meanwhile.
    pub leave: bool,
}

/// What each peer gets once both have turned up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Introduction {
    /// The same for both peers.
    pub ticket: Ticket,
    /// The other peer.
    pub peer: PeerView,
    /// This peer's way back to the mediator, if it offers one.
    pub binding: Option<Binding>,
}

/// A peer's standing with the mediator after the introduction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    /// Replaces any earlier grant.
    pub grant: RelayGrant,
    /// Where to send relayed datagrams, if the pair may and can use the relay.
    pub route: Option<Route>,
    /// The other mediators.
    pub advice: Advice,
}

/// One peer's right to one route, good at any mediator that holds the sealing key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RelayGrant {
    /// Seals binds and their notices. It stays the same when the grant is renewed.
    pub capability: Capability,
    /// Opaque to the peer, and sent with each bind.
    pub sealed: Blob<GRANT_BYTES>,
    /// A bind before this time renews it.
    pub expires_at: Timestamp,
}

/// One peer's end of a relay route.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    /// Names this end in relayed datagrams.
    pub id: RouteId,
    /// Authenticates them. The counter starts from zero with each new key.
    pub key: RouteKey,
}

impl Notice {
    /// Seals this for the holder of `capability`.
    pub fn seal(&self, capability: &Capability, rng: &mut impl CryptoRng) -> Datagram {
        let mut out = Sealer::new(Kind::Notice, capability.id.as_bytes(), &[], rng);
        out.put(&self.sequence.to_be_bytes());
        out.put(&self.now.0.to_be_bytes());
        self.body.write(&mut out);
        out.seal(&capability.secret)
    }

    /// Authenticates and reads a notice.
    pub fn open(envelope: &Envelope<'_>, secret: &Secret) -> Result<Self, Rejected> {
        if envelope.kind() != Kind::Notice {
            return Err(Rejected::Malformed);
        }
        envelope.open(secret, |plain| {
            let mut reader = Reader::new(plain);
            let (sequence, now) = (reader.u32()?, Timestamp(reader.u64()?));
            Ok(Self { sequence, now, body: NoticeBody::read(&mut reader)? })
        })
    }
}

impl NoticeBody {
    fn write(&self, out: &mut impl Put) {
        match self {
            Self::Challenge { cookie, observed } => {
                out.put(&[1]);
                out.put(cookie.as_bytes());
                out.put_address(*observed);
            }
            Self::Present { observed } => {
                out.put(&[2]);
                out.put_address(*observed);
            }
            Self::Introduction(Introduction { ticket, peer, binding }) => {
                out.put(&[3]);
                out.put_bytes(ticket);
                peer.write(out);
                out.put(&[binding.is_some().into()]);
                binding.iter().for_each(|binding| binding.write(out));
            }
            Self::Peer(view) => {
                out.put(&[4]);
                view.write(out);
            }
            Self::Ended(outcome) => out.put(&[5, *outcome as u8]),
            Self::Bound(binding) => {
                out.put(&[6]);
                binding.write(out);
            }
            Self::Advice(advice) => {
                out.put(&[7]);
                advice.write(out);
            }
        }
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(match reader.u8()? {
            1 => Self::Challenge { cookie: Cookie::from_bytes(reader.array()?), observed: reader.address()? },
            2 => Self::Present { observed: reader.address()? },
            3 => Self::Introduction(Introduction {
                ticket: reader.blob()?,
                peer: PeerView::read(reader)?,
                binding: reader.flag()?.then(|| Binding::read(reader)).transpose()?,
            }),
            4 => Self::Peer(PeerView::read(reader)?),
            5 => Self::Ended(reader.code(Outcome::from_code)?),
            6 => Self::Bound(Binding::read(reader)?),
            7 => Self::Advice(Advice::read(reader)?),
            _ => return Err(Malformed),
        })
    }
}

impl Binding {
    fn write(&self, out: &mut impl Put) {
        out.put(self.grant.capability.id.as_bytes());
        out.put(self.grant.capability.secret.as_bytes());
        out.put_bytes(&self.grant.sealed);
        out.put(&self.grant.expires_at.0.to_be_bytes());
        out.put(&[self.route.is_some().into()]);
        if let Some(route) = &self.route {
            out.put(&route.id.0.to_be_bytes());
            out.put(route.key.as_bytes());
        }
        self.advice.write(out);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        let (id, secret) = (CapabilityId::from_bytes(reader.array()?), Secret::from_bytes(reader.array()?));
        let capability = Capability { id, secret };
        let grant = RelayGrant { capability, sealed: reader.blob()?, expires_at: Timestamp(reader.u64()?) };
        let route = match reader.flag()? {
            true => Some(Route { id: RouteId(reader.u32()?), key: RouteKey::from_bytes(reader.array()?) }),
            false => None,
        };
        Ok(Self { grant, route, advice: Advice::read(reader)? })
    }
}

impl Advice {
    fn write(&self, out: &mut impl Put) {
        out.put(&[self.leave.into(), self.standbys.iter().count() as u8]);
        self.standbys.iter().for_each(|mediator| out.put_addresses(&mediator.collect::<ArrayVec<_, 2>>()));
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        let (leave, mut mediators) = (reader.flag()?, ArrayVec::<_, { Standbys::MOST }>::new());
        for _ in 0..reader.u8()? {
            // A later release may name more.
            let _ = mediators.try_push(reader.addresses::<2>()?);
        }
        Ok(Self { standbys: Standbys::new(mediators), leave })
    }
}
