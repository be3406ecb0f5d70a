//! How the store's errors are told to callers.

use muster_shared::Outcome;

use super::listing::ListingError;
use crate::{http::Refusal, store::StoreError};

impl Refusal {
    /// To a host, a session that has gone is a lease that no longer works.
    pub(crate) fn for_host(error: StoreError) -> Self {
        if error == StoreError::NoSession { Self::bad_credential() } else { error.into() }
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        let refusal = |code| Self::new(code, error.to_string());
        match error {
            StoreError::NoSession | StoreError::NoAttempt | StoreError::NoCode => refusal(Outcome::NotFound),
            StoreError::Listing(_) | StoreError::EventAhead(_) => refusal(Outcome::InvalidRequest),
            StoreError::Incompatible(_) => refusal(Outcome::Incompatible),
            StoreError::HostAbsent => refusal(Outcome::HostUnreachable),
            StoreError::NoSeat(_) => refusal(Outcome::Full),
            StoreError::Limited { retry_after, .. } => refusal(Outcome::RateLimited).retry_after(retry_after),
            StoreError::CodeTaken | StoreError::Full(_) => refusal(Outcome::Overloaded),
        }
    }
}

impl From<ListingError> for Refusal {
    fn from(error: ListingError) -> Self {
        Self::invalid(error.to_string())
    }
}
