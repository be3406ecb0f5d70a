//! Browse cursors. Listings are ordered by id, so a cursor stays good whatever comes and goes.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use muster_shared::SessionId;

const PREFIX: &str = "c1.";

/// The cursor of the page that follows the listing `last`.
pub(crate) fn encode(last: SessionId) -> String {
    format!("{PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(last.as_bytes()))
}

pub(crate) fn decode(text: &str) -> Option<SessionId> {
    let bytes = BASE64_URL_SAFE_NO_PAD.decode(text.strip_prefix(PREFIX)?).ok()?;
    bytes.try_into().ok().map(SessionId::from_bytes)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_cursor_names_the_listing_that_it_was_made_from() {
        let checked = crate::seeded_runner().run(&any::<[u8; 16]>().prop_map(SessionId::from_bytes), |id| {
            prop_assert_eq!(decode(&encode(id)), Some(id));
            Ok(())
        });
        checked.unwrap();
    }

    #[test]
    fn no_other_text_is_a_cursor() {
        let checked = crate::seeded_runner().run(&"(c[12]\\.)?([A-Za-z0-9_=-]{21,23}|.{0,30})", |text| {
            prop_assert!(decode(&text).is_none_or(|id| encode(id) == text));
            Ok(())
        });
        checked.unwrap();
    }
}
