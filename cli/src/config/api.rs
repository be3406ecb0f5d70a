//! The API's part of the file, with its secrets.

use std::collections::BTreeMap;

use anyhow::{Error, Result};
use muster_api::{ConfigError, Secrets, Setup, TenantConfig};
use muster_shared::Token;

use super::{Config, secrets};

impl Config {
    /// Checks what needs no secret.
    pub(crate) fn validate_api(&self) -> Result<()> {
        self.api.validate().map_err(|error| self.blame(error.key, error.problem))?;
        if self.tenants.is_empty() {
            return Err(self.blame("tenant", "there is none; add a [[tenant]] table with a name"));
        }
        let check = |count| TenantConfig::validate_all(&self.tenants[..count]);
        check(self.tenants.len()).map_err(|error| self.blame_entry(&error, self.tenants.len(), check))
    }

    /// Validates the API's settings, and reads its secrets.
    pub(crate) fn api_setup(&self) -> Result<Setup> {
        self.validate_api()?;
        let setup = Setup {
            config: self.api.clone(),
            tenants: self.tenants.clone(),
            operators: self.operators.clone(),
            secrets: self.api_secrets()?,
            control_socket: self.control_socket(),
            gateway_socket: Some(self.gateway_socket()),
            control_shared: self.mediator.control_group.is_some(),
            state_dir: self.state_dir(),
            base_dir: self.source.folder().to_owned(),
        };
        setup.validate().map_err(|error| self.blame_api(&setup, &error))?;
        Ok(setup)
    }

    pub(crate) fn blame_api(&self, setup: &Setup, error: &ConfigError) -> Error {
        let (tenants, operators) = (&setup.tenants, &setup.operators);
        match error.key.split('.').next() {
            Some("tenant") => self.blame_entry(error, tenants.len(), |count| {
                Setup { tenants: tenants[..count].to_vec(), ..setup.clone() }.validate()
            }),
            Some("operator") => self.blame_entry(error, operators.len(), |count| {
                Setup { operators: operators[..count].to_vec(), ..setup.clone() }.validate()
            }),
            _ => self.blame(error.key, &error.problem),
        }
    }

    /// Finds the table of an array that an error is about: the last of the fewest that give the same error.
    fn blame_entry(
        &self,
        error: &ConfigError,
        entries: usize,
        check: impl Fn(usize) -> Result<(), ConfigError>,
    ) -> Error {
        let indices: Vec<_> = (0..entries).collect();
        let index = indices.partition_point(|index| check(index + 1).as_ref().err() != Some(error));
        self.blame(&error.key.replacen('.', &format!("[{index}]."), 1), &error.problem)
    }

    /// The secrets that settings name, each with its table.
    pub(crate) fn named_secrets(&self) -> Vec<(String, &str)> {
        let of_api = self.api.secret_names().into_iter().map(|name| ("api".to_owned(), name));
        let of_tenants = self.tenants.iter().enumerate().flat_map(|(index, tenant)| {
            tenant.secret_names().into_iter().map(move |name| (format!("tenant[{index}]"), name))
        });
        of_api.chain(of_tenants).collect()
    }

    fn api_secrets(&self) -> Result<Secrets> {
        let (provider, blame) = (self.secrets(), |error| self.blame_secrets(error));
        Ok(Secrets {
            ticket_seeds: provider.ring(secrets::TICKET_SEED).map_err(blame)?,
            token_keys: provider.ring(secrets::TOKEN_KEY).map_err(blame)?,
            subject_key: provider.subject_key().map_err(blame)?,
            operator_key: provider.operator_key().map_err(blame)?,
            named: self.read_named(self.named_secrets())?,
        })
    }

    pub(super) fn read_named(&self, names: Vec<(String, &str)>) -> Result<BTreeMap<String, Token>> {
        let read = |(table, name): (String, &str)| match self.secrets().named(name) {
            Ok(secret) => Ok((name.to_owned(), secret)),
            Err(error) => Err(self.blame(&self.source.secret_key(&table, name), error)),
        };
        names.into_iter().map(read).collect()
    }
}
