//! Join codes: what one player reads out and another types.

use std::fmt::{self, Write};

use rand::{CryptoRng, RngExt};
use serde::{Deserialize, Serialize};

/// Without 0, O, 1, I and L, which people confuse.
const ALPHABET: &[u8] = b"23456789ABCDEFGHJKMNPQRSTUVWXYZ";
const LENGTH: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Code([u8; LENGTH]);

impl Code {
    pub(crate) fn random(rng: &mut impl CryptoRng) -> Self {
        Self(std::array::from_fn(|_| ALPHABET[rng.random_range(..ALPHABET.len())]))
    }

    /// Reads a code in any letter case, ignoring spaces and dashes, those of chat programs included.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let is_filler =
            |c: char| c.is_whitespace() || matches!(c, '-' | '\u{200b}' | '\u{2010}'..='\u{2015}');
        let mut symbols = text.chars().filter(|&c| !is_filler(c));
        let mut code = [0; LENGTH];
        for slot in &mut code {
            let symbol = u8::try_from(symbols.next()?.to_ascii_uppercase()).ok()?;
            *slot = ALPHABET.contains(&symbol).then_some(symbol)?;
        }
        symbols.next().is_none().then_some(Self(code))
    }
}

/// A code lets anyone into an unlisted match, so no log may show it.
impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Code(..)")
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|&symbol| f.write_char(symbol.into()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rand::{SeedableRng, rngs::StdRng};

    use super::Code;

    #[test]
    fn a_code_survives_any_letter_case_spaces_and_dashes() {
        let typing = prop::array::uniform8((any::<bool>(), "[ \t\u{a0}\u{2013}-]{0,2}"));
        let checked = crate::seeded_runner().run(&(any::<u64>(), typing), |(seed, typing)| {
            let code = Code::random(&mut StdRng::seed_from_u64(seed));
            let typed: String = (code.to_string().chars().zip(typing))
                .map(|(c, (lower, filler))| {
                    format!("{}{filler}", if lower { c.to_ascii_lowercase() } else { c })
                })
                .collect();
            prop_assert!(Code::parse(&typed) == Some(code), "{typed}");
            Ok(())
        });
        checked.unwrap();
    }

    #[test]
    fn only_eight_unambiguous_symbols_are_a_code() {
        let checked = crate::seeded_runner().run(&"[0-9A-Z]{7,9}|[2-9]{7}[\u{80}-\u{1fff}&&\\pL]", |text| {
            let valid = text.len() == 8 && text.is_ascii() && !text.contains(['0', 'O', '1', 'I', 'L']);
            prop_assert_eq!(Code::parse(&text).map(|code| code.to_string()), valid.then_some(text));
            Ok(())
        });
        checked.unwrap();
    }
}
