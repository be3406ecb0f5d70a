//! The query string of a browse. A parameter with an empty value counts as absent.

use std::{collections::BTreeMap, ops::RangeInclusive};

use axum::{extract, http::Uri};
use muster_shared::limits::{PAGE_LISTINGS, SESSION_PEERS};
use serde_json::{Number, Value};

use super::{
    filter::{self, Comparison, Filter, Range, Term},
    order::Order,
    scalar::Scalar,
};
use crate::http::Refusal;

const DEFAULT_LIMIT: usize = 50;
const KNOWN: &str = "limit, cursor, sort, version, region, free, attr.NAME, ne.NAME, in.NAME, lt.NAME, \
                     lte.NAME, gt.NAME and gte.NAME";

/// Queries that differ only in the order of their parameters are read alike, so a cursor suits them all.
pub(crate) struct Query {
    pub(crate) filter: Filter,
    pub(crate) order: Order,
    pub(crate) limit: usize,
    pub(crate) cursor: Option<String>,
}

impl Query {
    pub(crate) fn parse(uri: &Uri) -> Result<Self, Refusal> {
        let extract::Query(pairs) = extract::Query::<Vec<(String, String)>>::try_from_uri(uri)
            .map_err(|error| Refusal::invalid(format!("the query is invalid: {error}")))?;
        let mut parameters = BTreeMap::<_, Vec<&str>>::new();
        for (name, value) in &pairs {
            parameters
                .entry(name.as_str())
                .or_default()
                .extend((!value.is_empty()).then_some(value.as_str()));
        }
        let conditions = || parameters.iter().filter(|(name, _)| name.contains('.'));
        let regions = parameters.get("region").map_or(0, Vec::len);
        filter::check_size(
            conditions().count(),
            conditions().map(|(_, values)| values.len()).sum(),
            regions,
        )?;
        let mut query =
            Self { filter: Filter::default(), order: Order::default(), limit: DEFAULT_LIMIT, cursor: None };
        for (name, mut values) in parameters {
            values.sort_unstable();
            match name.split_once('.') {
                Some((test, attribute)) => query.add_condition(name, test, attribute, &values)?,
                None => query.set(name, &values)?,
            }
        }
        Ok(query)
    }

    fn set(&mut self, name: &str, values: &[&str]) -> Result<(), Refusal> {
        if name == "region" {
            self.require(values.iter().map(|region| Term::region(region)).collect());
            return Ok(());
        }
        match (name, single(name, values)?) {
            ("limit", Some(text)) => self.limit = whole(name, text, 1..=PAGE_LISTINGS as u16)?.into(),
            ("free", Some(text)) => self.filter.free = whole(name, text, 0..=SESSION_PEERS)?,
            ("version", Some(text)) => self.require(vec![Term::Version(text.into())]),
            ("cursor", Some(text)) => self.cursor = Some(text.trim().to_owned()),
            ("sort", Some(text)) => {
                self.order = Order::parse(text).ok_or_else(|| {
                    Refusal::invalid("`sort` must be players, free, name, created or attr.NAME; a `-` before it reverses it")
                })?;
            }
            ("limit" | "free" | "version" | "cursor" | "sort", None) => {}
            _ => return Err(unknown(name)),
        }
        Ok(())
    }

    fn add_condition(
        &mut self,
        name: &str,
        test: &str,
        attribute: &str,
        values: &[&str],
    ) -> Result<(), Refusal> {
        if attribute.is_empty() {
            return Err(Refusal::invalid(format!("`{name}` names no attribute; write `{name}NAME=VALUE`")));
        }
        // `attr.level>=3` and `attr.level[gte]=3` would otherwise match nothing, in silence.
        if attribute.contains(['<', '>', '!', '[']) {
            return Err(Refusal::invalid(format!(
                "`{name}` looks like a comparison; write one as in `gte.level=3`"
            )));
        }
        let comparison = match test {
            "attr" => {
                return terms(name, attribute, single(name, values)?.as_slice())
                    .map(|terms| self.require(terms));
            }
            "in" => return terms(name, attribute, values).map(|terms| self.require(terms)),
            "ne" => return terms(name, attribute, values).map(|terms| self.filter.none_of.extend(terms)),
            "lt" => Comparison::Below,
            "lte" => Comparison::AtMost,
            "gt" => Comparison::Above,
            "gte" => Comparison::AtLeast,
            _ => return Err(unknown(name)),
        };
        if let Some(text) = single(name, values)? {
            let bound = number(text)
                .ok_or_else(|| Refusal::invalid(format!("`{name}` must be a number, such as 3 or 0.5")))?;
            self.filter.ranges.push(Range::new(attribute, comparison, &bound));
        }
        Ok(())
    }

    fn require(&mut self, any_of: Vec<Term>) {
        self.filter.any_of.extend((!any_of.is_empty()).then_some(any_of));
    }
}

/// A misspelt filter would otherwise match everything.
fn unknown(name: &str) -> Refusal {
    Refusal::invalid(format!("unknown query parameter `{name}`; this route takes {KNOWN}"))
}

fn single<'a>(name: &str, values: &[&'a str]) -> Result<Option<&'a str>, Refusal> {
    if values.len() < 2 {
        return Ok(values.first().copied());
    }
    let remedy =
        if name.starts_with("attr.") { ", or repeat `in.NAME` for any of several values" } else { "" };
    Err(Refusal::invalid(format!("the query gives `{name}` twice; give it once{remedy}")))
}

fn number(text: &str) -> Option<Number> {
    serde_json::from_str(text).ok()
}

/// Engines that read every JSON number as a float print 8 as `8.0`.
fn whole(name: &str, text: &str, range: RangeInclusive<u16>) -> Result<u16, Refusal> {
    let real = text.trim().parse::<f64>().ok().filter(|&real| real == f64::from(real as u16));
    real.map(|real| real as u16).filter(|whole| range.contains(whole)).ok_or_else(|| {
        Refusal::invalid(format!("`{name}` must be a whole number from {} to {}", range.start(), range.end()))
    })
}

/// A query has no types, so bare text matches both that string and the number or boolean that it spells.
fn terms(name: &str, attribute: &str, values: &[&str]) -> Result<Vec<Term>, Refusal> {
    let mut scalars = Vec::new();
    for &text in values {
        if text.starts_with('"') {
            scalars.push(Scalar::Text(serde_json::from_str(text).map_err(|_| {
                Refusal::invalid(format!(
                    "`{name}` begins with a quote but is no JSON string; close it, or escape the quote"
                ))
            })?));
        } else {
            let spelt = serde_json::from_str(&text.to_ascii_lowercase()).ok();
            scalars.extend(spelt.filter(|value: &Value| !value.is_string()).as_ref().and_then(Scalar::of));
            scalars.push(Scalar::Text(text.into()));
        }
    }
    Ok(scalars.into_iter().map(|scalar| Term::Attribute(attribute.into(), scalar)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(text: &str, json: &str) -> bool {
        let value = Scalar::of(&serde_json::from_str(json).unwrap()).unwrap();
        terms("attr.a", "a", &[text]).unwrap().contains(&Term::Attribute("a".into(), value))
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
