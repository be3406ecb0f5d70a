//! Conditional requests: a listing's revision as `ETag`, and `If-Match`.

use axum::{
    http::{HeaderMap, HeaderValue, header},
    response::Response,
};
use muster_shared::http::Listing;

use crate::http::Refusal;

pub(super) fn tagged(mut response: Response, listing: &Listing) -> Response {
    let tag = HeaderValue::try_from(format!("\"{}\"", listing.revision)).expect("digits suit any header");
    response.headers_mut().insert(header::ETAG, tag);
    response
}

/// The revision that the request is conditional on. A proxy that compresses marks the tag as weak, and
/// people leave the quotes out; both still name the revision.
pub(super) fn expected(headers: &HeaderMap) -> Result<Option<u64>, Refusal> {
    let invalid = || Refusal::invalid("If-Match must be one ETag of this listing, such as \"3\", or *");
    let mut values = headers.get_all(header::IF_MATCH).iter();
    let Some(value) = values.next() else { return Ok(None) };
    match value.to_str().ok().filter(|_| values.next().is_none()).ok_or_else(invalid)?.trim() {
        "*" => Ok(None),
        tag => tag.trim_start_matches("W/").trim_matches('"').parse().map(Some).map_err(|_| invalid()),
    }
}
