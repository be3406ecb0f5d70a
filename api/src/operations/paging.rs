//! The query parameters that the operator's lists share.

use std::str::FromStr;

use muster_shared::InvalidText;

use crate::http::{Params, Refusal};

const USUAL_LIMIT: u64 = 50;
const MOST_LIMIT: u64 = 200;

pub(super) fn limit(params: &Params) -> Result<usize, Refusal> {
    Ok(params.number("limit", 1..=MOST_LIMIT)?.unwrap_or(USUAL_LIMIT) as usize)
}

/// In a list that runs from the newest, the number that every item of the page must be below.
pub(super) fn before(params: &Params) -> Result<u64, Refusal> {
    params.text("cursor").map_or(Ok(u64::MAX), |text| text.trim().parse().map_err(|_| bad_cursor()))
}

pub(super) fn bad_cursor() -> Refusal {
    Refusal::invalid("`cursor` must be the `next` of an earlier page of this list")
}

pub(super) fn parsed<T: FromStr<Err = InvalidText>>(
    params: &Params,
    name: &str,
) -> Result<Option<T>, Refusal> {
    let parsed = params.text(name).map(str::parse).transpose();
    parsed.map_err(|error| Refusal::invalid(format!("`{name}` is invalid: {error}")))
}

/// Trims `items`, of which one more than `limit` was sought. Returns the next page's cursor if it was found.
pub(super) fn trim<T>(items: &mut Vec<T>, limit: usize, cursor: impl FnOnce(&T) -> String) -> Option<String> {
    let more = items.len() > limit;
    items.truncate(limit);
    items.last().filter(|_| more).map(cursor)
}
