//! Why the fleet could not do something.

use muster_shared::Outcome;

use crate::http::Refusal;

/// After `StoreDown`, `NodeGone` and `TimedOut`, a write or a call may have taken effect all the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum FleetError {
    #[error("this node cannot use its fleet's store; try again shortly")]
    StoreDown,
    /// It does not listen. Only `Fleet::is_gone` says that it is fenced.
    #[error("the node that holds this cannot be reached; try again shortly")]
    NodeGone,
    #[error("the node that holds this did not answer in time; try again shortly")]
    TimedOut,
    /// The peer does not know the call, or one side cannot read what the other wrote.
    #[error("the node that holds this runs a release that cannot do it; try again after the upgrade")]
    Unsupported,
    #[error("the fleet has too much to do; try again shortly")]
    Overloaded,
}

impl From<FleetError> for Refusal {
    fn from(error: FleetError) -> Self {
        let code = if error == FleetError::Overloaded { Outcome::Overloaded } else { Outcome::Unavailable };
        Self::new(code, error.to_string())
    }
}
