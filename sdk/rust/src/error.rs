use std::time::Duration;

use muster_shared::Outcome;

/// Why something did not work: a typed [`Outcome`] for the program, and the cause for people.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct Error {
    outcome: Outcome,
    detail: String,
    pub(crate) retry_after: Option<Duration>,
    /// No answer came, so the request may or may not have taken effect.
    pub(crate) unanswered: bool,
}

impl Error {
    pub(crate) fn new(outcome: Outcome, detail: impl Into<String>) -> Self {
        Self { outcome, detail: detail.into(), retry_after: None, unanswered: false }
    }

    pub(crate) fn unanswered(self) -> Self {
        Self { unanswered: true, ..self }
    }

    /// Whether the same request may well work later.
    pub(crate) fn is_passing(&self) -> bool {
        use Outcome::{Overloaded, RateLimited, TimedOut, Unavailable};
        matches!(self.outcome, Overloaded | RateLimited | TimedOut | Unavailable)
    }

    /// What a program should act on.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// How long the service asked to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }
}

/// Explains an outcome that came over UDP, where it has no text of its own.
impl From<Outcome> for Error {
    fn from(outcome: Outcome) -> Self {
        let detail = match outcome {
            Outcome::Incompatible => "the host plays on its own socket, so join in the shared-socket mode",
            Outcome::Full => "the match is full",
            Outcome::HostUnreachable => "the host did not answer; it may have quit or lost its connection",
            Outcome::HostRejected => "the host refused this player",
            Outcome::NoPath => {
                "no path to the other peer works; if the relay is off, turning it on would give one"
            }
            Outcome::TimedOut => "the other peer did not answer in time",
            Outcome::InvalidTicket => "the host did not accept the ticket; ask to join again",
            Outcome::MediatorUnreachable => {
                "the mediator does not answer; check that UDP or a bridge can reach it, and use a grant while it is fresh"
            }
            Outcome::Closed => "the other peer left",
            Outcome::Banned => "the host has banned this player from the match",
            Outcome::Revoked => "this player's access has been revoked",
            Outcome::Replaced => {
                "the match has moved to another host, or this player has joined anew; join again by the same code"
            }
            other => other.as_str(),
        };
        Self::new(outcome, detail)
    }
}
