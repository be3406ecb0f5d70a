//! The orders of a browse, and places in them.

use std::cmp::Ordering;

use muster_shared::{SessionId, http::Listing};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::scalar::Scalar;

/// Text sorts by this much of its beginning, which keeps the indexes and the cursors small.
const KEY_BYTES: usize = 64;

/// What listings can be sorted by.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub(crate) enum Field {
    Players,
    Free,
    Created,
    Name,
    Attribute(Box<str>),
}

impl Field {
    /// Every field that `listing` has, with its key.
    pub(crate) fn keys(listing: &Listing) -> impl Iterator<Item = (Self, Scalar)> {
        let attributes = listing.attributes.keys().map(|name| Self::Attribute(name.as_str().into()));
        let fields = [Self::Players, Self::Free, Self::Created, Self::Name].into_iter().chain(attributes);
        fields.filter_map(|field| field.key(listing).map(|key| (field, key)))
    }

    fn key(&self, listing: &Listing) -> Option<Scalar> {
        match self {
            Self::Players => Some(Scalar::count(listing.players.into())),
            Self::Free => Some(Scalar::count(listing.free.into())),
            Self::Created => Some(Scalar::count(listing.created_at_ms.0)),
            Self::Name => Some(text_key(listing.name.trim_start())),
            Self::Attribute(name) => match listing.attributes.get(&**name)? {
                Value::String(text) => Some(text_key(text)),
                other => Scalar::of(other),
            },
        }
    }
}

fn text_key(text: &str) -> Scalar {
    Scalar::Text(text[..text.floor_char_boundary(KEY_BYTES)].to_lowercase().into())
}

/// By key and then id, both in one direction. Listings with no key come last, by ascending id.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Order {
    /// With none, no listing has a key.
    pub(crate) field: Option<Field>,
    pub(crate) descending: bool,
}

/// A place in an order. It stays good whatever comes and goes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Position {
    pub(crate) key: Option<Scalar>,
    pub(crate) id: SessionId,
}

impl Order {
    /// Reads a `sort` parameter.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.trim_start();
        let (descending, text) = text.strip_prefix('-').map_or((false, text), |rest| (true, rest));
        let field = match (text.strip_prefix("attr."), text.trim_end().to_ascii_lowercase().as_str()) {
            (Some(name), _) if !name.is_empty() => Field::Attribute(name.into()),
            (_, "players") => Field::Players,
            (_, "free") => Field::Free,
            (_, "created") => Field::Created,
            (_, "name") => Field::Name,
            _ => return None,
        };
        Some(Self { field: Some(field), descending })
    }

    pub(crate) fn position(&self, listing: &Listing) -> Position {
        Position { key: self.field.as_ref().and_then(|field| field.key(listing)), id: listing.id }
    }

    pub(crate) fn compare(&self, a: &Position, b: &Position) -> Ordering {
        match (&a.key, &b.key) {
            (Some(x), Some(y)) if self.descending => (y, b.id).cmp(&(x, a.id)),
            (x, y) => (x.is_none(), x, a.id).cmp(&(y.is_none(), y, b.id)),
        }
    }
}
