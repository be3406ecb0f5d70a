//! What a JWT must say, once its signature is good.

use std::time::Duration;

use muster_shared::Timestamp;
use serde_json::{Map, Value};

use super::JwtConfig;
use crate::identity::{denial::Denial, revocations::LONGEST_CREDENTIAL, tokens::is_user_id};

pub(super) type Claims = Map<String, Value>;

/// The user that a JWT vouches for.
pub(crate) struct Login {
    pub(crate) user_id: String,
    /// The beginning of time if the JWT does not say, so that any revocation voids it.
    pub(crate) issued_at: Timestamp,
    pub(crate) expires_at: Timestamp,
}

pub(super) fn judge(claims: &Claims, config: &JwtConfig, now: Timestamp) -> Result<Login, Denial> {
    if !claims.get("iss").is_some_and(|issuer| *issuer == config.issuer) {
        return Err(Denial::JwtIssuer);
    }
    let addressed = match claims.get("aud") {
        Some(Value::Array(all)) => all.iter().any(|audience| *audience == config.audience),
        one => one.is_some_and(|audience| *audience == config.audience),
    };
    if !addressed {
        return Err(Denial::JwtAudience);
    }
    let expires_at = time(claims, "exp")?.ok_or(Denial::JwtTimes)?;
    let (issued_at, starts_at) = (time(claims, "iat")?, time(claims, "nbf")?);
    // No leeway here: the player token would have expired before it was issued.
    if expires_at <= now {
        return Err(Denial::JwtExpired);
    }
    if issued_at.max(starts_at) > Some(now + Duration::from_secs(config.leeway_seconds)) {
        return Err(Denial::JwtEarly);
    }
    if expires_at.since(issued_at.unwrap_or(now)) > LONGEST_CREDENTIAL {
        return Err(Denial::JwtTimes);
    }
    let user_id = user(claims, &config.user_claim).ok_or(Denial::JwtUser)?;
    Ok(Login { user_id, issued_at: issued_at.unwrap_or_default().min(now), expires_at })
}

/// RFC 7519's NumericDate: seconds, perhaps with a fraction.
fn time(claims: &Claims, name: &str) -> Result<Option<Timestamp>, Denial> {
    let parse = |value: &Value| value.as_f64().map(|seconds| Timestamp((seconds * 1000.0) as u64));
    claims.get(name).map(|value| parse(value).ok_or(Denial::JwtTimes)).transpose()
}

fn user(claims: &Claims, name: &str) -> Option<String> {
    match claims.get(name)? {
        Value::String(id) if is_user_id(id) => Some(id.clone()),
        // RFC 7519 makes `sub` a string. A float is refused, since rounding could merge two users.
        Value::Number(id) if name != "sub" && !id.is_f64() => Some(id.to_string()),
        _ => None,
    }
}
