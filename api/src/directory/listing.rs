//! What a listing may hold.

use muster_shared::{
    http::{Listing, Update},
    limits::{LISTING_ATTRIBUTES, LISTING_BYTES, SESSION_PEERS, SESSION_SUCCESSORS},
};
use serde_json::Value;

/// The limit that a listing breaks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum ListingError {
    #[error("`name` is blank; give the match a name")]
    BlankName,
    #[error("`capacity` is {0}; use 1 to {SESSION_PEERS}")]
    Capacity(u16),
    #[error("`players` is {0}; a session holds at most {SESSION_PEERS}")]
    Players(u16),
    #[error("`attributes` has {0} entries; the limit is {LISTING_ATTRIBUTES}")]
    TooManyAttributes(usize),
    #[error("attribute {0:?} must be a string, a number or a boolean")]
    AttributeType(String),
    #[error("`name`, `version` and `attributes` take {0} bytes as JSON; the limit is {LISTING_BYTES}")]
    TooLarge(usize),
    #[error("`successors` has {0} entries; the limit is {SESSION_SUCCESSORS}")]
    TooManySuccessors(usize),
}

pub(super) fn check_successors(update: &Update) -> Result<(), ListingError> {
    match update.successors.as_ref().map_or(0, Vec::len) {
        ..=SESSION_SUCCESSORS => Ok(()),
        count => Err(ListingError::TooManySuccessors(count)),
    }
}

pub(crate) fn updated(current: &Listing, update: Update) -> Result<Listing, ListingError> {
    let mut listing = current.clone();
    listing.name = update.name.unwrap_or(listing.name);
    listing.capacity = update.capacity.unwrap_or(listing.capacity);
    listing.players = update.players.unwrap_or(listing.players);
    listing.attributes = update.attributes.unwrap_or(listing.attributes);
    listing.visibility = update.visibility.unwrap_or(listing.visibility);
    checked(listing)
}

pub(super) fn checked(listing: Listing) -> Result<Listing, ListingError> {
    check(&listing).map(|()| listing)
}

pub(super) fn check(listing: &Listing) -> Result<(), ListingError> {
    let Listing { name, version, capacity, players, attributes, .. } = listing;
    if name.trim().is_empty() {
        return Err(ListingError::BlankName);
    }
    if !(1..=SESSION_PEERS).contains(capacity) {
        return Err(ListingError::Capacity(*capacity));
    }
    if *players > SESSION_PEERS {
        return Err(ListingError::Players(*players));
    }
    if attributes.len() > LISTING_ATTRIBUTES {
        return Err(ListingError::TooManyAttributes(attributes.len()));
    }
    let is_scalar = |value: &Value| matches!(value, Value::String(_) | Value::Number(_) | Value::Bool(_));
    if let Some((key, _)) = attributes.iter().find(|(_, value)| !is_scalar(value)) {
        return Err(ListingError::AttributeType(key.clone()));
    }
    match json_bytes(name) + json_bytes(version) + json_bytes(attributes) {
        ..=LISTING_BYTES => Ok(()),
        bytes => Err(ListingError::TooLarge(bytes)),
    }
}

fn json_bytes(value: &impl serde::Serialize) -> usize {
    serde_json::to_vec(value).expect("a listing always encodes").len()
}
