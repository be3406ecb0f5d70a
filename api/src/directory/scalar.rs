//! Attributes' values, as filters and orders compare them.

use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

/// Booleans sort before numbers, and numbers before text. Equal numbers are equal however they were written.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Scalar {
    Flag(bool),
    /// The nearest float, in bits that sort as it does, and what a large whole number differs from it by.
    Number(u64, i16),
    Text(Box<str>),
}

impl Scalar {
    pub(crate) fn of(value: &Value) -> Option<Self> {
        match value {
            Value::String(text) => Some(Self::Text(text.as_str().into())),
            Value::Bool(flag) => Some(Self::Flag(*flag)),
            Value::Number(number) => Some(Self::number(number)),
            _ => None,
        }
    }

    pub(crate) fn count(count: u64) -> Self {
        Self::number(&count.into())
    }

    pub(crate) fn number(number: &Number) -> Self {
        const SIGN: u64 = 1 << 63;
        // Adding zero turns -0 into 0.
        let real = number.as_f64().unwrap_or_default() + 0.0;
        let bits = if real < 0.0 { !real.to_bits() } else { real.to_bits() | SIGN };
        Self::Number(bits, number.as_i128().map_or(0, |whole| (whole - real as i128) as i16))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_sort_by_type_and_then_exactly() {
        let ascending = r#"[false, true, -1e300, -9223372036854775808, -9223372036854775807, -0.5, 0, 1e-300, 2,
            10, 9007199254740992, 9007199254740993, 18446744073709551615, 1e300, "", "10", "2"]"#;
        let values: Vec<Value> = serde_json::from_str(ascending).unwrap();
        for pair in values.windows(2) {
            assert!(Scalar::of(&pair[0]) < Scalar::of(&pair[1]), "{pair:?}");
        }
    }
}
