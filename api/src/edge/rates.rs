//! Rate limits.

/// The `[tenant.rates]` table.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TenantRates {}

impl TenantRates {
    pub(crate) fn validate(&self) -> Result<(), crate::ConfigError> {
        Ok(())
    }
}
