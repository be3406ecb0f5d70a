//! What a game asks for.

use std::net::SocketAddr;

use muster_shared::{
    PeerKey, RelayPolicy, SessionId, Token,
    http::{Attributes, JoinRequest, Register, Terms, Visibility},
};

use crate::Identity;

/// Who is calling the service.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Credential {
    /// A player token, or on a studio's own servers a publisher key.
    Token(Token),
    /// A guest of this tenant. The SDK fetches and renews the token. A player who only ever joins with a
    /// backend's grant can use this too, as no token is then fetched.
    Guest {
        /// The tenant's name, such as `demo/dev`.
        tenant: String,
    },
    /// A player whom the studio has signed in. The SDK exchanges the JWT for a player token.
    Jwt {
        /// The tenant's name.
        tenant: String,
        /// The studio's own token for the player.
        jwt: Token,
    },
    /// A player whom a platform vouches for. The SDK exchanges the ticket for a player token.
    Platform {
        /// The tenant's name.
        tenant: String,
        /// As the tenant's verifier knows it, such as `steam`.
        platform: String,
        /// The platform's ticket, as text.
        ticket: Token,
    },
}

/// How to reach the service.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ClientOptions {
    /// The certificates of a private CA, as PEM text. They are trusted in place of the machine's own.
    pub ca_pem: Option<String>,
}

/// Which of the service's regions to use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Placement {
    /// The API whose URL the client was given. Nothing is measured.
    #[default]
    Home,
    /// The region with the shortest UDP round trip, then the next if that has no such match or no room.
    Nearest,
    /// The region with this name.
    Region(String),
}

/// The match to list.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HostOptions {
    /// What browsers see.
    pub name: String,
    /// The game version that clients must have.
    pub version: String,
    /// How many clients may be connected at once.
    pub capacity: Option<u16>,
    /// Strings, numbers and booleans that browsers see.
    pub attributes: Attributes,
    /// Who can find and join the match.
    pub visibility: Visibility,
    /// Where to list it. A fleet keeps the match on a node of that region.
    pub placement: Placement,
    /// When to use the relay, if not as the tenant does by default.
    pub relay: Option<RelayPolicy>,
    /// Where a managed socket is bound; any address and a free port by default.
    pub bind: Option<SocketAddr>,
    pub(crate) succeeds: Option<SessionId>,
}

impl HostOptions {
    /// A match with this name, and defaults for the rest.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            version: String::new(),
            capacity: None,
            attributes: Attributes::new(),
            visibility: Visibility::Public,
            relay: None,
            placement: Placement::Home,
            bind: None,
            succeeds: None,
        }
    }

    /// Takes over a match, with its code, its listing and its bans. The options that describe a listing are
    /// then ignored, but for `relay`, which counts if the match must ever be listed again.
    pub fn take_over(session: SessionId) -> Self {
        Self { succeeds: Some(session), ..Self::new("") }
    }

    pub(crate) fn request(&self, host_key: PeerKey) -> Register {
        let Self { name, version, capacity, attributes, visibility, relay, .. } = self.clone();
        Register {
            name,
            host_key,
            version,
            capacity,
            attributes,
            relay,
            visibility,
            previous_lease: None,
            region: None,
        }
    }
}

/// The match to join.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JoinOptions {
    /// Must equal the listing's game version.
    pub version: String,
    /// The size of the party that this player leads. Above 1, [`Reserved`](crate::Event::Reserved) follows.
    pub seats: u16,
    /// Where to look for the match.
    pub placement: Placement,
    /// Where a managed socket is bound; any address and a free port by default.
    pub bind: Option<SocketAddr>,
    pub(crate) target: Target,
    pub(crate) identity: Identity,
}

#[derive(Clone, Debug)]
pub(crate) enum Target {
    Code(String),
    Session(SessionId),
    Quick(Box<Terms>),
    Reservation(Token),
    Grant(Token),
}

impl JoinOptions {
    /// The match with this join code, in any letter case.
    pub fn code(code: impl Into<String>) -> Self {
        Self::new(Target::Code(code.into()), Identity::generate())
    }

    /// The match with this id.
    pub fn session(id: SessionId) -> Self {
        Self::new(Target::Session(id), Identity::generate())
    }

    /// The fullest public match that meets `terms` and has room.
    pub fn quick(terms: Terms) -> Self {
        Self::new(Target::Quick(Box::new(terms)), Identity::generate())
    }

    /// One of the seats that a party's leader reserved.
    pub fn reservation(reservation: Token) -> Self {
        Self::new(Target::Reservation(reservation), Identity::generate())
    }

    /// The attempt that a backend asked for, giving `identity`'s public key.
    pub fn grant(grant: Token, identity: Identity) -> Self {
        Self::new(Target::Grant(grant), identity)
    }

    fn new(target: Target, identity: Identity) -> Self {
        Self { version: String::new(), seats: 1, placement: Placement::Home, bind: None, target, identity }
    }

    pub(crate) fn request(&self) -> JoinRequest {
        let mut request = JoinRequest::new(self.identity.public_key(), &self.version);
        request.seats = Some(self.seats).filter(|seats| *seats != 1);
        match self.target.clone() {
            Target::Code(code) => request.code = Some(code),
            Target::Session(id) => request.session = Some(id),
            Target::Quick(terms) => request.terms = Some(*terms),
            Target::Reservation(token) => request.reservation = Some(token),
            Target::Grant(_) => {}
        }
        request
    }
}
