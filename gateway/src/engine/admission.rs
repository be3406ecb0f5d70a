//! What a connection's first envelope asks for, and its one answer.

use bytes::Bytes;
use muster_shared::{
    Outcome, Token,
    room::{AuthResult, FromClient, FromGateway, JOIN_TICKET_PREFIX, Person, RECONNECT_TOKEN_PREFIX, kind},
};

use super::host::Pass;

/// Far above any real token. A longer one is not worth the API's time.
const TOKEN_BYTES: usize = 8192;

#[derive(Debug)]
pub(crate) enum Credential {
    Guest,
    /// Only the API can judge it.
    Player(Token),
    /// A join ticket or a reconnect token, which only its room can judge.
    Pass(Pass),
}

impl Credential {
    /// Reads a connection's first reliable envelope.
    pub(crate) fn read(encrypted: bool, first: u16, body: Bytes) -> Result<Self, Denial> {
        if first != if encrypted { kind::AUTH } else { kind::RUDP_JOIN } {
            return Err(Denial::Protocol(Outcome::InvalidRequest));
        }
        if body.len() > TOKEN_BYTES {
            return Err(Denial::Failed);
        }
        match FromClient::decode(first, body) {
            Ok(FromClient::Auth(token)) => Ok(Self::of(token)),
            Ok(FromClient::RudpJoin { ticket, .. }) if ticket.expose().starts_with(JOIN_TICKET_PREFIX) => {
                Ok(Self::Pass(Pass::of(&ticket)))
            }
            _ => Err(Denial::Failed),
        }
    }

    fn of(token: Token) -> Self {
        match token.expose() {
            "" => Self::Guest,
            text if text.starts_with(JOIN_TICKET_PREFIX) || text.starts_with(RECONNECT_TOKEN_PREFIX) => {
                Self::Pass(Pass::of(&token))
            }
            _ => Self::Player(token),
        }
    }
}

/// A refused connection. It holds nothing that would tell one bad credential from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Denial {
    Failed,
    GuestsBarred,
    /// No credential was shown.
    Protocol(Outcome),
    /// The API did not judge the credential in time.
    Unjudged,
}

impl Denial {
    pub(crate) fn answer(self, encrypted: bool) -> FromGateway {
        match self {
            _ if !encrypted => FromGateway::RudpJoinRefused,
            Self::Failed | Self::Unjudged => FromGateway::AuthResult(AuthResult::Failed),
            Self::GuestsBarred => FromGateway::AuthResult(AuthResult::Required),
            Self::Protocol(_) => FromGateway::AuthResult(AuthResult::Protocol),
        }
    }

    /// What the transport closes with.
    pub(crate) fn outcome(self) -> Outcome {
        match self {
            Self::Failed | Self::GuestsBarred => Outcome::Unauthorized,
            Self::Protocol(outcome) => outcome,
            Self::Unjudged => Outcome::Unavailable,
        }
    }
}

pub(crate) fn acceptance(person: &Person) -> FromGateway {
    FromGateway::AuthResult(person.user_id.clone().map_or(AuthResult::Guest, AuthResult::User))
}
