//! What a game asks for.

use std::net::SocketAddr;

use muster_shared::{
    PeerKey, RelayPolicy, SessionId, Token,
    http::{Attributes, JoinRequest, Register},
};

use crate::Identity;

/// Who is calling the service.
#[derive(Clone, Debug)]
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
}

/// Which listings to fetch.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Browse {
    /// Only those with this game version.
    pub version: Option<String>,
    /// Only those that have all these attributes. A string matches that string; a number or a boolean
    /// matches an equal one, and the string that spells it.
    #[serde(flatten, serialize_with = "as_filters")]
    pub attributes: Attributes,
    /// The most on the page.
    pub limit: Option<u16>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

fn as_filters<S: serde::Serializer>(attributes: &Attributes, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(attributes.iter().map(|(name, value)| (format!("attr.{name}"), value.to_string())))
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
    /// When to use the relay, if not as the tenant does by default.
    pub relay: Option<RelayPolicy>,
    /// Where a managed socket is bound; any address and a free port by default.
    pub bind: Option<SocketAddr>,
}

impl HostOptions {
    /// A match with this name, and defaults for the rest.
    pub fn new(name: impl Into<String>) -> Self {
        let (version, attributes) = Default::default();
        Self { name: name.into(), version, capacity: None, attributes, relay: None, bind: None }
    }

    pub(crate) fn into_request(self, host_key: PeerKey) -> Register {
        let Self { name, version, capacity, attributes, relay, bind: _ } = self;
        Register { visibility: Default::default(), name, host_key, version, capacity, attributes, relay }
    }
}

/// The match to join.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JoinOptions {
    /// Must equal the listing's game version.
    pub version: String,
    /// Where a managed socket is bound; any address and a free port by default.
    pub bind: Option<SocketAddr>,
    pub(crate) target: Target,
    pub(crate) identity: Identity,
}

#[derive(Clone, Debug)]
pub(crate) enum Target {
    Code(String),
    Session(SessionId),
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

    /// The attempt that a backend asked for, giving `identity`'s public key.
    pub fn grant(grant: Token, identity: Identity) -> Self {
        Self::new(Target::Grant(grant), identity)
    }

    fn new(target: Target, identity: Identity) -> Self {
        Self { version: String::new(), bind: None, target, identity }
    }

    pub(crate) fn request(&self, session: Option<SessionId>, code: Option<String>) -> JoinRequest {
        let (version, client_key) = (self.version.clone(), self.identity.public_key());
        JoinRequest {
            terms: None,
            reservation: None,
            seats: None,
            session,
            code,
            version,
            client_key,
            user_id: None,
        }
    }
}
