//! What webhooks are told. An event has no room for an address, a join code or a credential.

use muster_shared::{AttemptId, Outcome, Path, SessionId, Subject, TenantId, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    operations::{Ending, Happening},
    outbound::Message,
};

/// A kind of event that a webhook can be sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum WebhookEvent {
    /// A match was registered.
    #[serde(rename = "session.created")]
    SessionCreated,
    /// A match moved to another host.
    #[serde(rename = "session.host_changed")]
    SessionHostChanged,
    /// A match is gone.
    #[serde(rename = "session.ended")]
    SessionEnded,
    /// A player was granted an attempt to join.
    #[serde(rename = "join.granted")]
    JoinGranted,
    /// A granted attempt has its outcome.
    #[serde(rename = "join.ended")]
    JoinEnded,
}

/// Plain data, so that a request only copies it and the endpoint's task does the formatting.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Event {
    #[serde(skip)]
    pub(super) tenant: TenantId,
    session: SessionId,
    #[serde(flatten)]
    details: Details,
}

#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
enum Details {
    Created {},
    HostChanged {},
    Ended { reason: &'static str },
    Granted { attempt: AttemptId, subject: Subject, guest: bool },
    Decided { attempt: AttemptId, subject: Subject, outcome: Outcome, path: Option<Path>, late: bool },
}

impl Event {
    pub(super) fn of(happening: &Happening<'_>) -> Option<Self> {
        let (session, details) = match *happening {
            Happening::SessionOpened(session) => (session.host.session, Details::Created {}),
            Happening::HostReplaced(session) => (session.host.session, Details::HostChanged {}),
            Happening::SessionEnded(session, ending) => {
                (session.host.session, Details::Ended { reason: reason(ending) })
            }
            Happening::JoinGranted { attempt, session, player, .. } => {
                (session, Details::Granted { attempt, subject: player.subject, guest: player.guest })
            }
            Happening::JoinEnded { attempt, session, subject, outcome, path, late } => {
                (session, Details::Decided { attempt, subject, outcome, path, late })
            }
            _ => return None,
        };
        Some(Self { tenant: session.tenant, session: session.id, details })
    }

    pub(super) fn kind(&self) -> WebhookEvent {
        match self.details {
            Details::Created {} => WebhookEvent::SessionCreated,
            Details::HostChanged {} => WebhookEvent::SessionHostChanged,
            Details::Ended { .. } => WebhookEvent::SessionEnded,
            Details::Granted { .. } => WebhookEvent::JoinGranted,
            Details::Decided { .. } => WebhookEvent::JoinEnded,
        }
    }

    pub(super) fn message(&self, tenant: &str, at: Timestamp) -> Message {
        let mut data = json!(self);
        data["tenant"] = tenant.into();
        Message::new(self.kind(), at, &data)
    }
}

fn reason(ending: Ending) -> &'static str {
    match ending {
        Ending::Removed => "removed",
        Ending::Lapsed => "lapsed",
        Ending::Closed => "closed",
        Ending::Revoked => "revoked",
    }
}
