//! Filters. A listing is known by its terms, and a filter names terms that it must and must not have.

use muster_shared::{
    http::{Listing, Terms},
    limits::{FILTER_CONDITIONS, FILTER_REGIONS, FILTER_VALUES},
};
use serde::Serialize;
use serde_json::{Number, Value};

use super::scalar::Scalar;
use crate::{fleet::NodeId, http::Refusal};

/// One fact about a listing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub(crate) enum Term {
    Version(Box<str>),
    Region(Box<str>),
    Attribute(Box<str>, Scalar),
    /// The node of a fleet that has the session. No caller can ask for it.
    Home(NodeId),
}

impl Term {
    pub(super) fn region(name: &str) -> Self {
        Self::Region(name.trim().to_ascii_lowercase().into())
    }
}

/// Every term of `listing`, each once.
pub(crate) fn terms(listing: &Listing) -> impl Iterator<Item = Term> {
    let attribute =
        |(name, value): (&String, _)| Some(Term::Attribute(name.as_str().into(), Scalar::of(value)?));
    let own = [Term::Version(listing.version.as_str().into()), Term::region(&listing.region)];
    listing.attributes.iter().filter_map(attribute).chain(own)
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) enum Comparison {
    Below,
    AtMost,
    Above,
    AtLeast,
}

/// Holds for an attribute that is a number, and compares so with the bound.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Range {
    name: Box<str>,
    comparison: Comparison,
    bound: Scalar,
}

impl Range {
    pub(super) fn new(name: &str, comparison: Comparison, bound: &Number) -> Self {
        Self { name: name.into(), comparison, bound: Scalar::number(bound) }
    }

    fn holds(&self, listing: &Listing) -> bool {
        let Some(Value::Number(number)) = listing.attributes.get(&*self.name) else { return false };
        let ordering = Scalar::number(number).cmp(&self.bound);
        match self.comparison {
            Comparison::Below => ordering.is_lt(),
            Comparison::AtMost => ordering.is_le(),
            Comparison::Above => ordering.is_gt(),
            Comparison::AtLeast => ordering.is_ge(),
        }
    }
}

/// All of it must hold.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Filter {
    /// The listing has a term of each of these.
    pub(crate) any_of: Vec<Vec<Term>>,
    pub(crate) none_of: Vec<Term>,
    pub(crate) ranges: Vec<Range>,
    /// At least this many seats are free.
    pub(crate) free: u16,
}

impl Filter {
    pub(crate) fn has_ranges(&self) -> bool {
        self.free > 0 || !self.ranges.is_empty()
    }

    /// Tests what no term can.
    pub(crate) fn ranges_hold(&self, listing: &Listing) -> bool {
        listing.free >= self.free && self.ranges.iter().all(|range| range.holds(listing))
    }

    /// A quick join's filters: one for each region, in the order of preference.
    pub(crate) fn of_terms(terms: &Terms, version: &str) -> Result<Vec<Self>, Refusal> {
        let Terms { attr, ne, one_of, lt, lte, gt, gte, regions, .. } = terms;
        let singles = attr.len() + ne.len() + lt.len() + lte.len() + gt.len() + gte.len();
        check_size(
            singles + one_of.len(),
            singles + one_of.values().map(Vec::len).sum::<usize>(),
            regions.len(),
        )?;
        let mut filter = Self { any_of: vec![vec![Term::Version(version.into())]], ..Self::default() };
        for (name, value) in attr {
            filter.any_of.push(vec![typed("attr", name, value)?]);
        }
        for (name, values) in one_of {
            if values.is_empty() {
                return Err(Refusal::invalid(format!(
                    "`match.in.{name}` is empty; give a value, or leave it out"
                )));
            }
            filter
                .any_of
                .push(values.iter().map(|value| typed("in", name, value)).collect::<Result<_, _>>()?);
        }
        filter.none_of = ne.iter().map(|(name, value)| typed("ne", name, value)).collect::<Result<_, _>>()?;
        for (bounds, comparison) in [
            (lt, Comparison::Below),
            (lte, Comparison::AtMost),
            (gt, Comparison::Above),
            (gte, Comparison::AtLeast),
        ] {
            filter.ranges.extend(bounds.iter().map(|(name, bound)| Range::new(name, comparison, bound)));
        }
        if regions.is_empty() {
            return Ok(vec![filter]);
        }
        Ok(regions.iter().map(|region| filter.clone().within(region)).collect())
    }

    pub(crate) fn at_home(mut self, node: NodeId) -> Self {
        self.any_of.push(vec![Term::Home(node)]);
        self
    }

    pub(crate) fn away_from(mut self, nodes: &[NodeId]) -> Self {
        self.none_of.extend(nodes.iter().copied().map(Term::Home));
        self
    }

    fn within(mut self, region: &str) -> Self {
        self.any_of.push(vec![Term::region(region)]);
        self
    }
}

fn typed(test: &str, name: &str, value: &Value) -> Result<Term, Refusal> {
    let wrong = || Refusal::invalid(format!("`match.{test}.{name}` takes strings, numbers and booleans"));
    Ok(Term::Attribute(name.into(), Scalar::of(value).ok_or_else(wrong)?))
}

pub(super) fn check_size(conditions: usize, values: usize, regions: usize) -> Result<(), Refusal> {
    let sizes = [
        (conditions, FILTER_CONDITIONS, "conditions on attributes"),
        (values, FILTER_VALUES, "values"),
        (regions, FILTER_REGIONS, "regions"),
    ];
    sizes.into_iter().find(|(size, most, _)| size > most).map_or(Ok(()), |(size, most, what)| {
        Err(Refusal::invalid(format!("the filter has {size} {what}; give at most {most}")))
    })
}
