//! The roles, each of which runs as a process of its own.

pub(crate) mod api;
pub(crate) mod gateway;
pub(crate) mod mediator;
mod process;
mod upgrade;

use std::fmt;

use anyhow::Result;

pub(crate) use self::process::{Args, run};
use crate::config::{Config, secrets};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Api,
    Mediator,
    Gateway,
}

impl Role {
    /// In the order in which they are best reloaded: the API relies on the others.
    pub(crate) const ALL: [Self; 3] = [Self::Mediator, Self::Gateway, Self::Api];

    /// Also its command.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Api => "api",
            Self::Mediator => "mediator",
            Self::Gateway => "gateway",
        }
    }

    /// Every secret that it reads.
    pub(crate) fn secret_names(self, config: &Config) -> Vec<&str> {
        match self {
            Self::Api => {
                config.named_secrets().into_iter().map(|(_, name)| name).chain(secrets::OF_API).collect()
            }
            Self::Mediator => vec![secrets::GRANT_KEY],
            Self::Gateway => config.gateway.secret_names(),
        }
    }

    /// Checks all that its start would, short of listening.
    pub(crate) fn check(self, config: &Config) -> Result<()> {
        match self {
            Self::Api => config.api_setup().map(drop),
            Self::Mediator => config.mediator_setup().map(drop),
            Self::Gateway => config.gateway_setup().map(drop),
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
