//! Join attempts.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};

use super::{Mediator, Terms, whole};
use crate::{
    AttemptId, Capability, InvalidText, Mapping, Outcome, Path, PeerKey, RelayPolicy, Secret, SessionId,
    Subject, TenantId, Timestamp, Token,
};

const GRANT_PREFIX: &str = "mg1.";
/// Holds a usual grant, so that encoding it never has to grow a buffer.
const GRANT_ROOM: usize = 1024;

/// `POST /v1/joins`, with exactly one of `session`, `code`, `match` and `reservation`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct JoinRequest {
    /// The session to join.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionId>,
    /// Its join code, in any letter case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// Asks for a quick join: the fullest public match that meets these terms.
    #[serde(rename = "match", default, skip_serializing_if = "Option::is_none")]
    pub terms: Option<Terms>,
    /// Takes one of the seats that a party's leader reserved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reservation: Option<Token>,
    /// The size of the party, this player included. The others' seats are reserved.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "whole::optional")]
    #[cfg_attr(feature = "openapi", schema(minimum = 1, maximum = 256))]
    pub seats: Option<u16>,
    /// Must equal the listing's version.
    #[serde(default)]
    pub version: String,
    /// The client's static public key.
    pub client_key: PeerKey,
    /// The player that a backend asks for. Needs a publisher key; without it the player is a fresh guest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
}

impl JoinRequest {
    /// A request for one seat, which names no match yet.
    pub fn new(client_key: PeerKey, version: impl Into<String>) -> Self {
        Self {
            session: None,
            code: None,
            terms: None,
            reservation: None,
            seats: None,
            version: version.into(),
            client_key,
            user_id: None,
        }
    }
}

/// The answer to a [`JoinRequest`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct JoinResponse {
    /// The attempt.
    pub attempt: AttemptId,
    /// The session.
    pub session: SessionId,
    /// An encoded [`JoinGrant`]. A backend hands it to the player's SDK as it is.
    pub grant: Token,
    /// When the attempt ends.
    pub expires_at_ms: Timestamp,
    /// With `seats` above 1, what each other member of the party joins with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reservation: Option<Token>,
    /// When the party's unused seats lapse.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reservation_expires_at_ms: Option<Timestamp>,
}

/// What one peer needs to meet the other. It holds no address but the mediator's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Meeting {
    /// The attempt.
    pub attempt: AttemptId,
    /// The tenant, as datagrams name it.
    pub tenant_id: TenantId,
    /// This peer's own punch capability.
    pub capability: Capability,
    /// Where to present it.
    pub mediator: Mediator,
    /// The other peer's static public key.
    pub peer_key: PeerKey,
    /// Seals the peers' signals. Both get it; the mediator does not.
    pub link_secret: Secret,
    /// When the pair uses the relay.
    pub relay: RelayPolicy,
    /// The optional ways through a NAT that the tenant allows.
    pub traversal: Traversal,
    /// The service's time when the attempt was made.
    pub issued_at_ms: Timestamp,
    /// When the attempt ends.
    pub expires_at_ms: Timestamp,
}

/// The ways through a NAT that send many probes, and that a tenant therefore chooses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Traversal {
    /// Probe the ports that a sequential NAT will hand out next.
    pub port_prediction: bool,
    /// Open many sockets behind a random NAT, and probe random ports from the other side.
    pub many_sockets: bool,
}

/// The client's half of an attempt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct JoinGrant {
    /// How to meet the host.
    pub meeting: Meeting,
    /// The bearer credential for reading this attempt and reporting its outcome.
    pub report_token: Token,
}

impl JoinGrant {
    /// The opaque form: a version prefix, then the JSON in unpadded URL-safe Base64.
    pub fn encode(&self) -> Token {
        let mut json = Vec::with_capacity(GRANT_ROOM);
        serde_json::to_writer(&mut json, self).expect("a grant always encodes");
        let mut text = String::with_capacity(GRANT_ROOM);
        text.push_str(GRANT_PREFIX);
        BASE64_URL_SAFE_NO_PAD.encode_string(json, &mut text);
        Token::new(text)
    }

    /// Reads the opaque form.
    pub fn decode(text: &str) -> Result<Self, InvalidText> {
        text.trim()
            .strip_prefix(GRANT_PREFIX)
            .and_then(|text| BASE64_URL_SAFE_NO_PAD.decode(text).ok())
            .and_then(|json| serde_json::from_slice(&json).ok())
            .ok_or(InvalidText("the whole `grant` from POST /v1/joins, which begins with `mg1.`".into()))
    }
}

/// The host's half of an attempt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Offer {
    /// Who is asking.
    pub subject: Subject,
    /// Whether they are a guest, whose subject is new with each token.
    pub guest: bool,
    /// The match has no seat for them but their own. Unless their old connection is dead, decline as `full`.
    #[serde(default)]
    pub replaces: bool,
    /// How to meet them.
    #[serde(flatten)]
    pub meeting: Meeting,
}

/// `POST /v1/joins/{id}/outcome`. From the host, a failure before the introduction declines the attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct OutcomeReport {
    /// How the attempt ended for this peer.
    pub outcome: Outcome,
    /// The path that play started on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<Path>,
    /// The reporter's own NAT.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nat: Option<Mapping>,
}

/// `GET /v1/joins/{id}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct JoinStatus {
    /// The attempt.
    pub attempt: AttemptId,
    /// The session.
    pub session: SessionId,
    /// Whether the mediator introduced the peers.
    pub introduced: bool,
    /// `null` while the attempt is under way. Only the host's report makes it `connected`.
    pub outcome: Option<Outcome>,
    /// The path that play started on.
    pub path: Option<Path>,
}
