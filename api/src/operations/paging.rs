//! The query parameters that the operator's lists share.

use std::{str::FromStr, sync::Arc};

use muster_shared::{InvalidText, TenantId};

use crate::{
    http::{Params, Refusal},
    identity::Tenant,
};

const USUAL_LIMIT: u64 = 50;
const MOST_LIMIT: u64 = 200;

pub(super) fn limit(params: &Params) -> Result<usize, Refusal> {
    Ok(params.number("limit", 1..=MOST_LIMIT)?.unwrap_or(USUAL_LIMIT) as usize)
}

/// In a list that runs from the newest, the number that every item of the page must be below.
pub(super) fn before(params: &Params) -> Result<u64, Refusal> {
    params.text("cursor").map_or(Ok(u64::MAX), |text| text.trim().parse().map_err(|_| bad_cursor()))
}

/// In a list that runs through the tenants, the tenant and the id of the last item seen.
pub(super) fn place<T: FromStr>(params: &Params) -> Result<Option<(TenantId, T)>, Refusal> {
    let read = |text: &str| {
        let (tenant, id) = text.split_once('.')?;
        Some((tenant.parse().ok()?, id.parse().ok()?))
    };
    params.text("cursor").map(|text| read(text).ok_or_else(bad_cursor)).transpose()
}

/// The tenants from `place` on, each with the id after which its items begin.
pub(super) fn tenants_from<T: Copy>(
    mut tenants: Vec<Arc<Tenant>>,
    place: Option<(TenantId, T)>,
) -> impl Iterator<Item = (Arc<Tenant>, Option<T>)> {
    tenants.retain(|tenant| place.is_none_or(|(first, _)| first <= tenant.id));
    tenants.sort_by_key(|tenant| tenant.id);
    tenants.into_iter().map(move |tenant| {
        let after = place.filter(|&(first, _)| first == tenant.id).map(|(_, id)| id);
        (tenant, after)
    })
}

fn bad_cursor() -> Refusal {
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
