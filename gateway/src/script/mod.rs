//! Game logic in Lua: each tenant's script, the threads that run it, and its way to the studio's backend.

mod backend;
mod config;
mod game;
mod journal;
mod json;
mod program;
mod room;
mod sandbox;

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
    sync::{Arc, OnceLock},
    thread,
};

use arc_swap::ArcSwap;
use bytes::Bytes;
use futures_util::{FutureExt, future::BoxFuture};
use muster_edge::ConfigError;
use muster_shared::{TenantId, Token, control::Sample};
use tokio::runtime::{Builder, Handle, Runtime};

pub use self::config::{BackendConfig, GameConfig};
use self::{backend::Backend, game::Game, journal::Journal, program::Script};
use crate::{
    engine::logic::{Logic, Reply},
    hub::Games,
};

/// Lua nests 200 C calls at most, which take far less than this even unoptimised.
const STACK_BYTES: usize = 8 << 20;

/// Every tenant's game.
#[derive(Default)]
pub(crate) struct Scripts {
    tenants: ArcSwap<HashMap<TenantId, Tenant>>,
    /// Apart from the threads that serve connections, so that a slow script delays none of them.
    pool: OnceLock<Runtime>,
}

#[derive(Clone)]
struct Tenant {
    script: Arc<Script>,
    backend: Option<Arc<Backend>>,
}

impl Scripts {
    /// Reads, compiles and tries every script. Relative paths start at `base`.
    pub(crate) fn load(
        games: &BTreeMap<String, GameConfig>,
        base: &Path,
        secrets: &BTreeMap<String, Token>,
    ) -> Result<Self, ConfigError> {
        let scripts = Self::default();
        scripts.reload(games, base, secrets)?;
        Ok(scripts)
    }

    /// Loads the scripts again, for rooms that open from now on. After an error nothing has changed.
    pub(crate) fn reload(
        &self,
        games: &BTreeMap<String, GameConfig>,
        base: &Path,
        secrets: &BTreeMap<String, Token>,
    ) -> Result<(), ConfigError> {
        GameConfig::validate_all(games)?;
        if !games.is_empty() {
            self.start_pool()?;
        }
        let mut tenants = HashMap::new();
        for (name, config) in games {
            let id = TenantId::of(name);
            let journal = self
                .tenant(id)
                .map_or_else(|| Arc::new(Journal::new(name)), |old| old.script.journal.clone());
            let tenant = Tenant::load(config, base, secrets, &journal);
            tenants.insert(id, tenant.map_err(|error| config::of_tenant(name, error))?);
        }
        self.tenants.store(Arc::new(tenants));
        Ok(())
    }

    pub(crate) fn samples(&self) -> Vec<Sample> {
        self.tenants.load().values().flat_map(|tenant| tenant.script.journal.samples()).collect()
    }

    fn start_pool(&self) -> Result<(), ConfigError> {
        if self.pool.get().is_some() {
            return Ok(());
        }
        // With two at least, one script that runs to its limit holds up no other.
        let threads = thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8));
        let pool = Builder::new_multi_thread()
            .worker_threads(threads)
            .thread_name("muster-script")
            .thread_stack_size(STACK_BYTES)
            .enable_time()
            .build()
            .map_err(|error| ConfigError::new("gateway.games", format!("cannot start threads: {error}")))?;
        if let Err(spare) = self.pool.set(pool) {
            spare.shutdown_background();
        }
        Ok(())
    }

    fn tenant(&self, id: TenantId) -> Option<Tenant> {
        self.tenants.load().get(&id).cloned()
    }
}

impl Tenant {
    fn load(
        config: &GameConfig,
        base: &Path,
        secrets: &BTreeMap<String, Token>,
        journal: &Arc<Journal>,
    ) -> Result<Self, ConfigError> {
        let backend = config.backend.as_ref().map(|backend| Backend::new(backend, secrets, journal.clone()));
        Ok(Self {
            backend: backend.transpose()?.map(Arc::new),
            script: Arc::new(Script::read(config, base, journal.clone())?),
        })
    }
}

impl Games for Scripts {
    fn logic(&self, tenant: TenantId) -> Option<Box<dyn Logic>> {
        self.tenant(tenant).map(|tenant| Box::new(Game::new(tenant.script)) as _)
    }

    fn runtime(&self, tenant: TenantId) -> Option<Handle> {
        let pool = self.pool.get()?;
        self.tenants.load().contains_key(&tenant).then(|| pool.handle().clone())
    }

    fn ask_backend(&self, tenant: TenantId, path: String, body: Bytes) -> BoxFuture<'static, Reply> {
        let backend = self.tenant(tenant).and_then(|tenant| tenant.backend);
        async move { backend.ok_or("no backend is configured")?.ask(&path, &body).await }.boxed()
    }
}

impl Drop for Scripts {
    fn drop(&mut self) {
        // A plain drop would block, which panics inside another runtime.
        if let Some(pool) = self.pool.take() {
            pool.shutdown_background();
        }
    }
}
