//! Regions.

/// The `[api.region]` table.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RegionConfig {}

impl RegionConfig {
    pub(crate) fn validate(&self) -> Result<(), crate::ConfigError> {
        Ok(())
    }
}
