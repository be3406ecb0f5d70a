//! Where a request comes from, and how.

use std::net::IpAddr;

use axum::{extract::FromRequestParts, http::request::Parts};
pub(crate) use muster_edge::{Arrival, Transport};

use crate::http::Refusal;

/// The caller's address, as far as it can be trusted. IPv4 is never mapped into IPv6.
#[derive(Clone, Copy)]
pub(crate) struct Source(pub(crate) IpAddr);

impl<S: Send + Sync> FromRequestParts<S> for Source {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        Ok(Self(parts.extensions.get::<Arrival>().expect("the edge records each arrival").source))
    }
}
