//! The directory as players see it.

use axum::http::{StatusCode, Uri};
use muster_shared::{
    SessionId,
    http::Listing,
    limits::{LISTING_ATTRIBUTES, PAGE_LISTINGS},
};
use serde::Serialize;

use crate::app::State;
use crate::{
    Scope,
    app::now,
    directory::cursor,
    directory::filter::Condition,
    http::{Id, Params, Refusal, Reply, json},
    identity::Caller,
    store::{Browse, SessionKey, Store, StoreError},
};

const DEFAULT_LIMIT: usize = 50;

/// [`muster_shared::http::Page`], without copying the listings.
#[derive(Serialize)]
struct Page<'a> {
    sessions: Vec<&'a Listing>,
    next: Option<String>,
}

pub(super) async fn page(app: State, caller: Caller, uri: Uri) -> Reply {
    let tenant = caller.visitor(Scope::Browse)?.id;
    let params = Params::parse(&uri, &["limit", "cursor", "version", "attr.NAME"])?;
    let limit =
        params.number("limit", 1..=PAGE_LISTINGS as u64)?.map_or(DEFAULT_LIMIT, |limit| limit as usize);
    let after = params.text("cursor").map(read_cursor).transpose()?;
    // One more than the page holds tells whether another page follows.
    let query = Browse { tenant, filter: &read_filter(&params)?, after, limit: limit + 1 };
    let found = app.store.browse(query, now()).await?;
    let next = (found.len() > limit).then(|| cursor::encode(found[limit - 1].id));
    Ok(json(StatusCode::OK, &Page { sessions: found.iter().take(limit).map(AsRef::as_ref).collect(), next }))
}

fn read_filter(params: &Params) -> Result<Vec<Condition>, Refusal> {
    let attributes = params.family("attr.");
    if attributes.len() > LISTING_ATTRIBUTES {
        let detail = format!("a listing has at most {LISTING_ATTRIBUTES} attributes; filter by no more");
        return Err(Refusal::invalid(detail));
    }
    let mut filter = Vec::from_iter(params.text("version").map(Condition::version));
    for (name, text) in attributes {
        if name.is_empty() {
            return Err(Refusal::invalid("`attr.` names no attribute; write `attr.NAME=VALUE`"));
        }
        let condition = Condition::attribute(name, text);
        filter.extend(condition.map_err(|error| Refusal::invalid(format!("`attr.{name}` {error}")))?);
    }
    Ok(filter)
}

fn read_cursor(text: &str) -> Result<SessionId, Refusal> {
    cursor::decode(text.trim())
        .ok_or_else(|| Refusal::invalid("`cursor` must be the `next` of an earlier page, unchanged"))
}

pub(super) async fn one(app: State, caller: Caller, Id(id): Id<SessionId>) -> Reply {
    let now = now();
    let session =
        app.store.session(SessionKey { tenant: caller.visitor(Scope::Browse)?.id, id }, now).await?;
    if !session.is_visible(now) {
        return Err(StoreError::NoSession.into());
    }
    Ok(json(StatusCode::OK, &*session.listing))
}
