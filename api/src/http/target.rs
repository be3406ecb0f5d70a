//! A request's path and query.

use std::{ops::RangeInclusive, str::FromStr};

use axum::{
    extract::{FromRequestParts, Path, Query},
    http::{Uri, request::Parts},
};
use muster_shared::InvalidText;

use super::Refusal;

/// The `{id}` of a route.
pub(crate) struct Id<T>(pub(crate) T);

impl<S: Send + Sync, T: FromStr<Err = InvalidText>> FromRequestParts<S> for Id<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refusal> {
        let text = Path::<String>::from_request_parts(parts, state).await.map(|path| path.0);
        let parsed = text.unwrap_or_default().parse();
        parsed.map(Self).map_err(|error| Refusal::invalid(format!("the id in the path is invalid: {error}")))
    }
}

/// More than any route takes. It bounds the search for repeats.
const MOST_PARAMETERS: usize = 64;

/// A query string. A parameter with an empty value counts as absent.
pub(crate) struct Params(Vec<(String, String)>);

impl Params {
    /// Refuses names that are not `known`, since a misspelt filter would otherwise match everything.
    pub(crate) fn parse(uri: &Uri, known: &[&str]) -> Result<Self, Refusal> {
        let Query(pairs) = Query::<Vec<(String, String)>>::try_from_uri(uri)
            .map_err(|error| Refusal::invalid(format!("the query is invalid: {error}")))?;
        if pairs.len() > MOST_PARAMETERS {
            return Err(Refusal::invalid(format!("the query may have at most {MOST_PARAMETERS} parameters")));
        }
        for (index, (name, _)) in pairs.iter().enumerate() {
            if !known.contains(&name.as_str()) {
                let known = known.join(", ");
                return Err(Refusal::invalid(format!(
                    "unknown query parameter `{name}`; this route takes {known}"
                )));
            }
            if pairs[..index].iter().any(|(earlier, _)| earlier == name) {
                return Err(Refusal::invalid(format!("the query gives `{name}` twice; give it once")));
            }
        }
        Ok(Self(pairs))
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, value)| key == name && !value.is_empty()).map(|(_, value)| value.as_str())
    }

    pub(crate) fn flag(&self, name: &str) -> Result<Option<bool>, Refusal> {
        let parsed = self.text(name).map(|text| text.trim().to_ascii_lowercase().parse()).transpose();
        parsed.map_err(|_| Refusal::invalid(format!("`{name}` must be true or false")))
    }

    pub(crate) fn number(&self, name: &str, range: RangeInclusive<u64>) -> Result<Option<u64>, Refusal> {
        let parse = |text: &str| {
            without_zero_fraction(text.trim())
                .parse()
                .ok()
                .filter(|number| range.contains(number))
                .ok_or_else(|| {
                    Refusal::invalid(format!(
                        "`{name}` must be a whole number from {} to {}",
                        range.start(),
                        range.end()
                    ))
                })
        };
        self.text(name).map(parse).transpose()
    }
}

/// Engines that read every JSON number as a float print 8 as `8.0`.
fn without_zero_fraction(number: &str) -> &str {
    match number.split_once('.') {
        Some((whole, fraction)) if fraction.bytes().all(|digit| digit == b'0') => whole,
        _ => number,
    }
}
