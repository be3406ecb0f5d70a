//! Muster's control API: it decides who may do what, and carries no gameplay. `docs/api.md` in the
//! repository describes it as its callers see it.

#![forbid(unsafe_code)]

mod config;
mod server;
mod tenants;

pub use config::{Config, ConfigError, Secrets, TenantConfig};
pub use server::{Api, StartError};
pub use tenants::new_publisher_key;
