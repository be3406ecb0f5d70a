//! Attributes, conditions on them and regions, as a command line writes them.

use muster_sdk::{Placement, Terms};
use serde_json::{Number, Value};

/// Which matches will do.
#[derive(clap::Args)]
#[group(id = "terms")]
pub(super) struct Args {
    /// A condition on an attribute, with =, !=, <, <=, > or >=. Several with = on one name accept any of
    /// their values
    #[arg(long = "where", id = "where", value_name = "NAME=VALUE", value_parser = condition)]
    conditions: Vec<Condition>,
}

#[derive(Clone)]
struct Condition {
    name: String,
    test: Test,
}

#[derive(Clone)]
enum Test {
    Is(Value),
    IsNot(Value),
    Below(Number),
    AtMost(Number),
    Above(Number),
    AtLeast(Number),
}

impl Args {
    pub(super) fn into_terms(self) -> anyhow::Result<Terms> {
        let mut terms = Terms::default();
        for Condition { name, test } in self.conditions {
            let key = name.clone();
            let repeated = match test {
                Test::Is(value) => {
                    terms.one_of.entry(key).or_default().push(value);
                    false
                }
                Test::IsNot(value) => terms.ne.insert(key, value).is_some(),
                Test::Below(bound) => terms.lt.insert(key, bound).is_some(),
                Test::AtMost(bound) => terms.lte.insert(key, bound).is_some(),
                Test::Above(bound) => terms.gt.insert(key, bound).is_some(),
                Test::AtLeast(bound) => terms.gte.insert(key, bound).is_some(),
            };
            anyhow::ensure!(!repeated, "--where compares {name:?} twice in the same way; keep one");
        }
        Ok(terms)
    }
}

fn condition(text: &str) -> Result<Condition, &'static str> {
    const FORM: &str = "write a name, a comparison and a value, such as mode=ctf or 'level>=3'";
    let (name, rest) = text.split_at(text.find(['=', '!', '<', '>']).ok_or(FORM)?);
    let (sign, value) = rest.split_at(if rest[1..].starts_with('=') { 2 } else { 1 });
    let bound = || value.trim().parse().map_err(|_| "only a number can follow <, <=, > or >=");
    let test = match sign {
        "=" | "==" => Test::Is(scalar(value)),
        "!=" => Test::IsNot(scalar(value)),
        "<" => Test::Below(bound()?),
        "<=" => Test::AtMost(bound()?),
        ">" => Test::Above(bound()?),
        ">=" => Test::AtLeast(bound()?),
        _ => return Err(FORM),
    };
    if name.trim().is_empty() { Err(FORM) } else { Ok(Condition { name: name.trim().to_owned(), test }) }
}

pub(super) fn attribute(text: &str) -> Result<(String, Value), &'static str> {
    let parts = text.split_once('=').filter(|(name, _)| !name.trim().is_empty());
    let (name, value) = parts.ok_or("write a name and a value, such as mode=ctf")?;
    Ok((name.trim().to_owned(), scalar(value)))
}

/// A number must read back as it was written, so that the build `1.10` stays text and is not 1.1.
fn scalar(text: &str) -> Value {
    let text = text.trim();
    match (serde_json::from_str(text), text.to_ascii_lowercase().parse()) {
        (Ok(Value::Number(number)), _) if number.to_string() == text => number.into(),
        (Ok(Value::String(quoted)), _) => quoted.into(),
        (_, Ok(flag)) => Value::Bool(flag),
        _ => text.into(),
    }
}

pub(super) fn placement(region: Option<String>) -> Placement {
    match region {
        Some(name) if name.trim().eq_ignore_ascii_case("nearest") => Placement::Nearest,
        Some(name) => Placement::Region(name),
        None => Placement::Home,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn terms(texts: &[&str]) -> anyhow::Result<Value> {
        let conditions = texts.iter().map(|text| condition(text).unwrap()).collect();
        Ok(json!(Args { conditions }.into_terms()?))
    }

    #[test]
    fn conditions_keep_their_types() {
        let read = terms(&["map=dust", "map = 1.10", "map=\"7\"", "map==7", "ranked!=True", "level >= 3"]);
        let wanted =
            json!({"in": {"map": ["dust", "1.10", "7", 7]}, "ne": {"ranked": true}, "gte": {"level": 3}});
        assert_eq!(read.unwrap(), wanted);
    }

    #[test]
    fn what_is_no_condition_is_refused() {
        for text in ["", "mode", "=ctf", "mode!ctf", "level>high", "level<"] {
            assert!(condition(text).is_err(), "{text}");
        }
        assert!(terms(&["map!=a", "map!=b"]).is_err());
    }
}
