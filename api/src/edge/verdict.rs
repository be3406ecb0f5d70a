//! A request's credential is verified once, at the edge, and the result handed to its route.

use axum::{
    extract::{FromRequestParts, OptionalFromRequestParts},
    http::{HeaderMap, header, request::Parts},
};

use crate::{
    app::App,
    http::Refusal,
    identity::{Caller, bearer, credential::LeaseClaims},
    rooms::ServerKey,
};

#[derive(Clone)]
pub(super) enum Verdict {
    /// There is no `Authorization` header.
    Anonymous,
    Known(Caller),
    /// A lease that this service issued, whose session or server has ended, or has another host.
    EndedLease(Refusal),
    Refused(Refusal),
}

impl Verdict {
    pub(super) async fn reach(app: &App, headers: &HeaderMap) -> Self {
        if !headers.contains_key(header::AUTHORIZATION) {
            return Self::Anonymous;
        }
        let credential = match bearer(headers) {
            Ok(credential) => credential,
            Err(refusal) => return Self::Refused(refusal),
        };
        match Caller::authenticate(app, credential).await {
            Ok(caller) => Self::Known(caller),
            Err(refusal) if leaseholder(app, credential).is_some() => Self::EndedLease(refusal),
            Err(refusal) => Self::Refused(refusal),
        }
    }

    pub(super) fn caller(&self) -> Option<&Caller> {
        if let Self::Known(caller) = self { Some(caller) } else { None }
    }

    /// As [`Self::caller`], but a lease counts if this service issued it: another node may be its home.
    pub(super) fn claimant(&self, app: &App, headers: &HeaderMap) -> Option<Caller> {
        let Self::EndedLease(_) = self else { return self.caller().cloned() };
        leaseholder(app, bearer(headers).ok()?)
    }

    pub(super) fn is_ended_lease(&self) -> bool {
        matches!(self, Self::EndedLease(_))
    }

    fn of(parts: &Parts) -> Result<Option<Caller>, Refusal> {
        match parts.extensions.get::<Self>() {
            None | Some(Self::Anonymous) => Ok(None),
            Some(Self::Known(caller)) => Ok(Some(caller.clone())),
            Some(Self::EndedLease(refusal) | Self::Refused(refusal)) => Err(refusal.clone()),
        }
    }
}

fn leaseholder(app: &App, credential: &str) -> Option<Caller> {
    let issuer = &app.settings().keys.issuer;
    let host = issuer.verify::<LeaseClaims>(credential).map(Caller::Host);
    host.or_else(|| issuer.verify::<ServerKey>(credential).map(Caller::Server))
}

impl<S: Send + Sync> FromRequestParts<S> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        Verdict::of(parts)?
            .ok_or_else(|| bearer(&parts.headers).err().unwrap_or_else(Refusal::bad_credential))
    }
}

/// `None` only without an `Authorization` header: a credential that does not work is refused.
impl<S: Send + Sync> OptionalFromRequestParts<S> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Option<Self>, Refusal> {
        Verdict::of(parts)
    }
}
