//! What a quick join asks of a match.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

use super::Attributes;

/// Conditions on attributes, by the attribute's name, all of which must hold. The fields are spelt as the
/// filters of `GET /v1/sessions` are. Types are strict: `3` does not equal `"3"`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Terms {
    /// The attribute has this value.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[cfg_attr(feature = "openapi", schema(schema_with = schema::scalars))]
    pub attr: Attributes,
    /// The attribute is absent, or has another value.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[cfg_attr(feature = "openapi", schema(schema_with = schema::scalars))]
    pub ne: Attributes,
    /// The attribute has one of these values.
    #[serde(rename = "in", default, skip_serializing_if = "BTreeMap::is_empty")]
    #[cfg_attr(feature = "openapi", schema(schema_with = schema::sets))]
    pub one_of: BTreeMap<String, Vec<Value>>,
    /// The attribute is a number below this.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[cfg_attr(feature = "openapi", schema(schema_with = schema::numbers))]
    pub lt: BTreeMap<String, Number>,
    /// The attribute is a number no greater than this.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[cfg_attr(feature = "openapi", schema(schema_with = schema::numbers))]
    pub lte: BTreeMap<String, Number>,
    /// The attribute is a number above this.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[cfg_attr(feature = "openapi", schema(schema_with = schema::numbers))]
    pub gt: BTreeMap<String, Number>,
    /// The attribute is a number no less than this.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[cfg_attr(feature = "openapi", schema(schema_with = schema::numbers))]
    pub gte: BTreeMap<String, Number>,
    /// The acceptable regions, the most wanted first; any if empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "openapi", schema(max_items = 16))]
    pub regions: Vec<String>,
}

/// The maps whose keys are attributes' names.
#[cfg(feature = "openapi")]
pub(super) mod schema {
    use utoipa::openapi::{ArrayBuilder, ObjectBuilder, RefOr, Schema, Type, schema::SchemaType};

    use crate::limits::{FILTER_VALUES, LISTING_ATTRIBUTES};

    pub(in crate::http) fn scalars() -> ObjectBuilder {
        by_name(scalar())
    }

    pub(in crate::http) fn optional_scalars() -> ObjectBuilder {
        scalars().schema_type(SchemaType::from_iter([Type::Object, Type::Null]))
    }

    pub(super) fn numbers() -> ObjectBuilder {
        by_name(ObjectBuilder::new().schema_type(Type::Number))
    }

    pub(super) fn sets() -> ObjectBuilder {
        by_name(ArrayBuilder::new().items(scalar()).min_items(Some(1)).max_items(Some(FILTER_VALUES)))
    }

    fn scalar() -> ObjectBuilder {
        ObjectBuilder::new().schema_type(SchemaType::from_iter([Type::String, Type::Number, Type::Boolean]))
    }

    fn by_name(value: impl Into<RefOr<Schema>>) -> ObjectBuilder {
        let value: RefOr<Schema> = value.into();
        ObjectBuilder::new().additional_properties(Some(value)).max_properties(Some(LISTING_ATTRIBUTES))
    }
}
