//! Browse cursors: a place in an order, and a digest of the query that it is a place in.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use muster_shared::TenantId;
use ring::digest::{SHA256, digest};

use super::{order::Position, query::Query};
use crate::http::Refusal;

const PREFIX: &str = "c1.";

/// It catches mistakes and is no defence: a made-up cursor shows only what its maker may browse.
type Binding = [u8; 8];

/// The cursor of the page that follows `last`.
pub(super) fn encode(tenant: TenantId, query: &Query, last: &Position) -> String {
    let mut text = PREFIX.to_owned();
    BASE64_URL_SAFE_NO_PAD.encode_string(bytes(&(binding(tenant, query), last)), &mut text);
    text
}

pub(super) fn decode(tenant: TenantId, query: &Query, text: &str) -> Result<Position, Refusal> {
    let bytes = text.strip_prefix(PREFIX).and_then(|text| BASE64_URL_SAFE_NO_PAD.decode(text).ok());
    match postcard::take_from_bytes::<(Binding, Position)>(&bytes.unwrap_or_default()) {
        Ok(((bound_to, position), [])) if bound_to == binding(tenant, query) => Ok(position),
        Ok((_, [])) => Err(Refusal::invalid(
            "`cursor` belongs to another query; keep the filters and `sort`, or start again without it",
        )),
        _ => Err(Refusal::invalid("`cursor` must be the `next` of an earlier page, unchanged")),
    }
}

fn binding(tenant: TenantId, query: &Query) -> Binding {
    let hash = digest(&SHA256, &bytes(&(tenant, &query.filter, &query.order)));
    std::array::from_fn(|index| hash.as_ref()[index])
}

fn bytes(value: &impl serde::Serialize) -> Vec<u8> {
    postcard::to_io(value, Vec::new()).expect("queries and positions always encode")
}

#[cfg(test)]
mod tests {
    use muster_shared::SessionId;
    use proptest::prelude::*;

    use super::*;
    use crate::directory::scalar::Scalar;

    #[test]
    fn a_cursor_names_its_place_whole_and_only_in_its_own_query() {
        let query = |text: &str| Query::parse(&format!("/?{text}").parse().unwrap()).unwrap();
        let (own, tenant) = (query("sort=name&in.a=1&in.a=2&free=1"), TenantId::of("a/b"));
        let reordered = query("limit=3&free=1&in.a=2&sort=name&in.a=1");
        let others =
            ["sort=-name&in.a=1&in.a=2&free=1", "sort=name&in.a=1&free=1", "sort=name&in.a=1&in.a=2"]
                .map(query);
        let key = prop::option::of(prop_oneof![
            any::<u64>().prop_map(Scalar::count),
            ".{0,20}".prop_map(|text| Scalar::Text(text.into()))
        ]);
        let checked = crate::seeded_runner().run(&(key, any::<[u8; 16]>(), 1..30_usize), |(key, id, cut)| {
            let position = Position { key, id: SessionId::from_bytes(id) };
            let text = encode(tenant, &own, &position);
            prop_assert_eq!(decode(tenant, &reordered, &text).ok(), Some(position));
            prop_assert!(others.iter().all(|other| decode(tenant, other, &text).is_err()));
            prop_assert!(decode(TenantId::of("a/c"), &own, &text).is_err());
            prop_assert!(decode(tenant, &own, &text[..text.len() - cut]).is_err());
            let longer = text + "AAAA";
            prop_assert!(decode(tenant, &own, &longer).is_err());
            Ok(())
        });
        checked.unwrap();
    }
}
