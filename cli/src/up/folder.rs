//! The folder that `up` keeps a service's files in.

use std::{
    fs::{File, TryLockError},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail};
use muster_shared::{Secret, Token};
use ring::digest::{SHA256, digest};

use super::template;
use crate::{
    config::{
        ApiFlags, Config, FILE_NAME, GatewayFlags, MediatorFlags,
        secrets::{self, PUBLISHER_KEY, Provider},
    },
    files::{create_private, replace},
};

/// A folder that is set up, and that no other `up` can use meanwhile.
pub(crate) struct Folder {
    path: PathBuf,
    is_new: bool,
    _lock: File,
}

impl Folder {
    /// Locks the folder. On first use, writes its keys and a muster.toml with the flags' values.
    pub(crate) fn open(
        path: &Path,
        api: &ApiFlags,
        mediator: &MediatorFlags,
        gateway: &GatewayFlags,
    ) -> Result<Self> {
        let unusable =
            |error| anyhow!("cannot use {}: {error}; give --dir a folder that you can write", path.display());
        let lock = create_private(path).and_then(|()| File::open(path)).map_err(unusable)?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(unusable(error)),
            Err(TryLockError::WouldBlock) => {
                bail!("another `muster up` is running in {}; stop it, or give another --dir", path.display())
            }
        }
        let is_new = path.join(FILE_NAME).symlink_metadata().is_err();
        let folder = Self { path: std::path::absolute(path).map_err(unusable)?, is_new, _lock: lock };
        if is_new {
            folder.set_up(api, mediator, gateway)?;
        }
        folder.ensure_grant_key()?;
        Ok(folder)
    }

    pub(super) fn is_new(&self) -> bool {
        self.is_new
    }

    pub(crate) fn config_file(&self) -> PathBuf {
        self.path.join(FILE_NAME)
    }

    pub(crate) fn credentials_file(&self) -> PathBuf {
        self.path.join("credentials.env")
    }

    /// Writes muster.toml last and keeps every key that it finds, so an interrupted run is simply resumed.
    fn set_up(&self, api: &ApiFlags, mediator: &MediatorFlags, gateway: &GatewayFlags) -> Result<()> {
        let settings = template::Settings::new(api, mediator, gateway)?;
        let dir = self.path.join(secrets::DEFAULT_DIR);
        create_private(&dir).with_context(|| format!("cannot create {}", dir.display()))?;
        for name in secrets::OF_API {
            write_once(&dir.join(name), &new_secret())?;
        }
        write_once(&dir.join(PUBLISHER_KEY), muster_api::new_publisher_key().0.expose())?;
        let key = Provider::File(dir).publisher_key()?;
        replace(&self.config_file(), &settings.render(&hash(&key)))
    }

    /// Unlike the other keys this one may be made at any start: no grant outlives a stopped service for long.
    fn ensure_grant_key(&self) -> Result<()> {
        // A missing folder is a mistake in the file, which the roles name.
        match Config::load(&self.config_file())?.secrets().folder().filter(|dir| dir.is_dir()) {
            Some(dir) => write_once(&dir.join(secrets::GRANT_KEY), &new_secret()),
            None => Ok(()),
        }
    }

    /// The tenant that the stored publisher key belongs to, with that key; or else the first tenant.
    pub(crate) fn tenant(&self) -> Result<(String, Option<Token>)> {
        let config = Config::load(&self.config_file())?;
        let key = config.secrets().publisher_key().ok();
        let hash = key.as_ref().map(hash).unwrap_or_default();
        let lists_key = |keys: &[muster_api::PublisherKey]| {
            keys.iter().any(|listed| listed.sha256.trim().eq_ignore_ascii_case(&hash))
        };
        let owner = config.tenants.iter().find(|tenant| lists_key(&tenant.publisher_keys));
        let tenant = owner.or(config.tenants.first()).context("there is no tenant")?;
        Ok((tenant.name.trim().to_owned(), owner.and(key)))
    }

    pub(crate) fn write_credentials(&self, api_url: &str, operator_url: &str) -> Result<()> {
        let (tenant, key) = self.tenant()?;
        let provider = Config::load(&self.config_file())?.secrets();
        let mut text =
            format!("MUSTER_API={api_url}\nMUSTER_TENANT={tenant}\nMUSTER_OPERATOR={operator_url}\n");
        // Secrets that are kept off the disk stay off it.
        if let Some(dir) = provider.folder() {
            match key {
                Some(key) => text += &format!("MUSTER_KEY={}\n", key.expose()),
                None => tracing::warn!(
                    "credentials.env has no MUSTER_KEY; to get one, put a tenant's publisher key in {:?}",
                    dir.join(PUBLISHER_KEY)
                ),
            }
            text += &format!("MUSTER_OPERATOR_KEY={}\n", provider.operator_key()?.expose());
        }
        // An old file goes first, so that the new one is private whatever that had become.
        let _ = std::fs::remove_file(self.credentials_file());
        replace(&self.credentials_file(), &text)
    }
}

fn new_secret() -> String {
    hex::encode(Secret::random(&mut rand::rng()).as_bytes())
}

fn hash(key: &Token) -> String {
    hex::encode(digest(&SHA256, key.expose().as_bytes()))
}

fn write_once(path: &Path, secret: &str) -> Result<()> {
    if path.symlink_metadata().is_ok() { Ok(()) } else { replace(path, &format!("{secret}\n")) }
}
