//! Which listings to fetch, and how a URL says so.

use muster_shared::{Outcome, http::Terms};

use crate::{Error, Placement};

/// Which listings to fetch.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Browse {
    /// Only those with this game version.
    pub version: Option<String>,
    /// Only those whose attributes and region meet these.
    pub terms: Terms,
    /// Only those with at least this many free seats.
    pub free: Option<u16>,
    /// `players`, `name`, `created` or `attr.NAME`; after a `-`, in descending order.
    pub sort: Option<String>,
    /// Whose directory to read.
    pub placement: Placement,
    /// The most on the page.
    pub limit: Option<u16>,
    /// The `next` of the page before, whose query must otherwise be the same.
    pub cursor: Option<String>,
}

impl Browse {
    /// Values are written as JSON, so that a string is never taken for the number that it spells.
    pub(crate) fn parameters(&self) -> Result<Vec<(String, String)>, Error> {
        let Terms { attr, ne, one_of, lt, lte, gt, gte, regions, .. } = &self.terms;
        let plain = [
            ("version", self.version.clone()),
            ("free", self.free.map(|seats| seats.to_string())),
            ("sort", self.sort.clone()),
            ("limit", self.limit.map(|limit| limit.to_string())),
            ("cursor", self.cursor.clone()),
        ];
        let plain = plain.into_iter().chain(regions.iter().map(|region| ("region", Some(region.clone()))));
        let mut all: Vec<_> = plain.filter_map(|(key, value)| Some((key.to_owned(), value?))).collect();
        for (test, values) in [("attr", attr), ("ne", ne)] {
            all.extend(values.iter().map(|(name, value)| (format!("{test}.{name}"), value.to_string())));
        }
        for (test, bounds) in [("lt", lt), ("lte", lte), ("gt", gt), ("gte", gte)] {
            all.extend(bounds.iter().map(|(name, bound)| (format!("{test}.{name}"), bound.to_string())));
        }
        for (name, values) in one_of {
            if values.is_empty() {
                let detail = format!("the set for {name:?} is empty; give it a value, or leave it out");
                return Err(Error::new(Outcome::InvalidRequest, detail));
            }
            all.extend(values.iter().map(|value| (format!("in.{name}"), value.to_string())));
        }
        Ok(all)
    }
}
