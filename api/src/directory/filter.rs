//! Browse filters. A listing is known by its terms, and a filter names terms that it must have.

use muster_shared::http::Listing;
use serde_json::{Number, Value};

/// One fact about a listing.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Term {
    Version(Box<str>),
    Attribute(Box<str>, Scalar),
}

/// An attribute's value. Equal numbers are equal here, however they were written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scalar {
    Text(Box<str>),
    Flag(bool),
    /// A sign and a magnitude, to hold both `i64` and `u64`.
    Whole(bool, u64),
    /// The bits of any other number.
    Real(u64),
}

impl Scalar {
    fn of(value: &Value) -> Option<Self> {
        match value {
            Value::String(text) => Some(Self::Text(text.as_str().into())),
            Value::Bool(flag) => Some(Self::Flag(*flag)),
            Value::Number(number) => Self::of_number(number),
            _ => None,
        }
    }

    fn of_number(number: &Number) -> Option<Self> {
        let real = number.as_f64()?;
        let is_whole = real.fract() == 0.0 && real.abs() < u64::MAX as f64;
        Some(match number.as_i128().or(is_whole.then_some(real as i128)) {
            Some(whole) => Self::Whole(whole < 0, whole.unsigned_abs() as u64),
            None => Self::Real(real.to_bits()),
        })
    }
}

/// Every term of `listing`, each once.
pub(crate) fn terms(listing: &Listing) -> impl Iterator<Item = Term> {
    let attribute =
        |(name, value): (&String, _)| Some(Term::Attribute(name.as_str().into(), Scalar::of(value)?));
    let version = Term::Version(listing.version.as_str().into());
    listing.attributes.iter().filter_map(attribute).chain([version])
}

/// Holds for a listing that has any of these terms.
#[derive(Clone, Debug)]
pub(crate) struct Condition(pub(crate) Vec<Term>);

/// Why a parameter is no condition. The text follows the parameter's name.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum FilterError {
    #[error("looks like a comparison; attributes are filtered by equality, as in `attr.mode=ctf`")]
    Comparison,
    #[error("has a value that begins with a quote but is no JSON string; close it, or escape the quote")]
    Quoting,
}

impl Condition {
    pub(crate) fn version(version: &str) -> Self {
        Self(vec![Term::Version(version.into())])
    }

    /// A query has no types, so bare `text` matches both that string and the number or boolean that it spells.
    /// Empty text sets no condition.
    pub(crate) fn attribute(name: &str, text: &str) -> Result<Option<Self>, FilterError> {
        // `attr.level>=3` and `attr.level[gte]=3` would otherwise match nothing, in silence.
        if name.contains(['<', '>', '!', '[']) {
            return Err(FilterError::Comparison);
        }
        if text.is_empty() {
            return Ok(None);
        }
        let values = if text.starts_with('"') {
            [Some(Scalar::Text(serde_json::from_str(text).map_err(|_| FilterError::Quoting)?)), None]
        } else {
            let spelt = serde_json::from_str(&text.to_ascii_lowercase()).ok();
            let spelt = spelt.filter(|value: &Value| !value.is_string());
            [Some(Scalar::Text(text.into())), spelt.as_ref().and_then(Scalar::of)]
        };
        let terms = values.into_iter().flatten().map(|value| Term::Attribute(name.into(), value));
        Ok(Some(Self(terms.collect())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(text: &str, json: &str) -> bool {
        let value = Scalar::of(&serde_json::from_str(json).unwrap()).unwrap();
        Condition::attribute("a", text).unwrap().unwrap().0.contains(&Term::Attribute("a".into(), value))
    }

    #[test]
    fn bare_text_matches_the_string_and_what_it_spells() {
        for (text, json) in [
            ("ctf", r#""ctf""#),
            ("3", r#""3""#),
            ("3", "3.0"),
            (" 3.0", "3"),
            ("-0.0", "0"),
            ("1E3", "1000"),
            ("0.50", "0.5"),
            ("True", "true"),
            ("18446744073709551615", "18446744073709551615"),
            (r#""3""#, r#""3""#),
            (r#""""#, r#""""#),
        ] {
            assert!(matches(text, json), "{text} misses {json}");
        }
    }

    #[test]
    fn nothing_else_matches() {
        for (text, json) in [
            ("CTF", r#""ctf""#),
            ("3.0", r#""3""#),
            ("-3", "3"),
            ("1", "true"),
            ("1e300", "1e301"),
            ("9007199254740993", "9007199254740992"),
            (r#""3""#, "3"),
            (r#""true""#, "true"),
        ] {
            assert!(!matches(text, json), "{text} matches {json}");
        }
    }
}
