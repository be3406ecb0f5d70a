//! The kinds of request that are counted apart, and the setting that limits each.

use axum::http::Method;

use crate::edge::{AddressRates, TenantRates};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Token,
    Join,
    /// Of a new session or dedicated server, or of a session's new host.
    Registration,
    Renewal,
    Report,
    Other,
}

/// A setting's name and value.
pub(super) type Rate = (&'static str, u32);

impl Kind {
    /// `None` for the health checks, which nothing limits.
    pub(in crate::edge) fn of(method: &Method, path: &str) -> Option<Self> {
        let action = |objects| path.strip_prefix(objects)?.split_once('/').map(|(_id, action)| action);
        Some(match path {
            "/healthz" | "/readyz" => return None,
            _ if method != Method::POST => Self::Other,
            "/v1/tokens" => Self::Token,
            "/v1/joins" | "/v1/rooms/tickets" => Self::Join,
            "/v1/sessions" | "/v1/servers" => Self::Registration,
            _ if action("/v1/servers/") == Some("renew") => Self::Renewal,
            _ => match (action("/v1/sessions/"), action("/v1/joins/")) {
                (Some("host"), _) => Self::Registration,
                (Some("renew"), _) => Self::Renewal,
                (_, Some("outcome")) => Self::Report,
                _ => Self::Other,
            },
        })
    }

    pub(super) fn of_address(self, rates: &AddressRates) -> Rate {
        match self {
            Self::Token => ("api.rates.tokens_per_minute", rates.tokens_per_minute),
            Self::Join => ("api.rates.joins_per_minute", rates.joins_per_minute),
            Self::Registration => ("api.rates.registrations_per_minute", rates.registrations_per_minute),
            _ => ("api.rates.requests_per_minute", rates.requests_per_minute),
        }
    }

    pub(super) fn of_tenant(self, rates: &TenantRates) -> Rate {
        match self {
            Self::Token => ("tenant.rates.tokens_per_minute", rates.tokens_per_minute),
            Self::Join => ("tenant.rates.joins_per_minute", rates.joins_per_minute),
            Self::Registration => ("tenant.rates.registrations_per_minute", rates.registrations_per_minute),
            _ => ("tenant.rates.requests_per_minute", rates.requests_per_minute),
        }
    }

    pub(super) fn of_player(self, rates: &TenantRates) -> Rate {
        match self {
            Self::Join => ("tenant.rates.player_joins_per_minute", rates.player_joins_per_minute),
            Self::Registration => {
                ("tenant.rates.player_registrations_per_minute", rates.player_registrations_per_minute)
            }
            _ => ("tenant.rates.player_requests_per_minute", rates.player_requests_per_minute),
        }
    }

    /// As counted for a lease or a report token: what keeps a match running has a bucket to itself.
    pub(super) fn in_a_match(self) -> Self {
        if matches!(self, Self::Renewal | Self::Report) { self } else { Self::Other }
    }

    /// As counted for anyone else.
    pub(super) fn outside_a_match(self) -> Self {
        if matches!(self, Self::Renewal | Self::Report) { Self::Other } else { self }
    }
}
