//! From a peer to the mediator.

use rand::CryptoRng;

use super::{
    Datagram, Envelope, Kind, Malformed, Reader, Rejected, RelayGrant, Report, codec::Put, envelope::Sealer,
};
use crate::{Capability, Role, Secret, TenantId};

/// Longer than any challenge's plaintext, so that an unproven address gets fewer bytes than it sent.
const MIN_PLAINTEXT_BYTES: usize = 64;

public_bytes!(
    /// The mediator's stateless challenge. Only a peer that receives at an address can learn its cookie.
    #[derive(Default)]
    Cookie,
    16
);

/// What a request asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// Record the source as this peer's endpoint.
    #[default]
    Arrive = 0,
    /// Only say how the source looks, in a challenge. Nothing is recorded or spent.
    Observe = 1,
    /// As `Arrive`, and give the route a new key because its counter is running out.
    Rekey = 2,
    /// Relay nothing more to this peer, until it binds again. It is not answered.
    Leave = 3,
}

/// A presence report, a punch or a bind. The kind of the datagram says which.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// Never lower than in an earlier request under the same capability, and higher if anything changed.
    pub sequence: u32,
    /// What is asked.
    pub purpose: Purpose,
    /// Must be the capability's role.
    pub role: Role,
    /// Must be the capability's tenant.
    pub tenant: TenantId,
    /// From the last challenge; zeroes before the first.
    pub cookie: Cookie,
    /// The sender's claims about itself.
    pub report: Report,
}

impl Request {
    /// Seals this as a presence report.
    pub fn seal_presence(&self, capability: &Capability, rng: &mut impl CryptoRng) -> Datagram {
        self.seal(Kind::Presence, capability, &[], rng)
    }

    /// Seals this as a punch.
    pub fn seal_punch(&self, capability: &Capability, rng: &mut impl CryptoRng) -> Datagram {
        self.seal(Kind::Punch, capability, &[], rng)
    }

    /// Seals this as a bind.
    pub fn seal_bind(&self, grant: &RelayGrant, rng: &mut impl CryptoRng) -> Datagram {
        self.seal(Kind::Bind, &grant.capability, &grant.sealed, rng)
    }

    /// Authenticates and reads a request of any of the three kinds.
    pub fn open(envelope: &Envelope<'_>, secret: &Secret) -> Result<Self, Rejected> {
        match envelope.kind() {
            Kind::Presence | Kind::Punch | Kind::Bind => envelope.open(secret, Self::read),
            _ => Err(Rejected::Malformed),
        }
    }

    fn seal(&self, kind: Kind, capability: &Capability, grant: &[u8], rng: &mut impl CryptoRng) -> Datagram {
        let mut out = Sealer::new(kind, capability.id.as_bytes(), grant, rng);
        out.put(&self.sequence.to_be_bytes());
        out.put(&[self.purpose as u8, self.role as u8]);
        out.put(self.tenant.as_bytes());
        out.put(self.cookie.as_bytes());
        self.report.write(&mut out);
        out.pad_plaintext(MIN_PLAINTEXT_BYTES);
        out.seal(&capability.secret)
    }

    fn read(plain: &[u8]) -> Result<Self, Malformed> {
        const PURPOSES: [Purpose; 4] = [Purpose::Arrive, Purpose::Observe, Purpose::Rekey, Purpose::Leave];
        if plain.len() < MIN_PLAINTEXT_BYTES {
            return Err(Malformed);
        }
        let mut reader = Reader::new(plain);
        Ok(Self {
            sequence: reader.u32()?,
            purpose: reader.code(|code| PURPOSES.get(usize::from(code)).copied())?,
            role: reader.code(Role::from_code)?,
            tenant: TenantId::from_bytes(reader.array()?),
            cookie: Cookie::from_bytes(reader.array()?),
            report: Report::read(&mut reader)?,
        })
    }
}
