//! Signed notices of sessions and joins, posted to a tenant's own servers.

mod config;
mod event;
mod queue;

use std::sync::Arc;

use ahash::AHashMap;
use muster_shared::{TenantId, control::Sample};
use parking_lot::RwLock;
use tokio::task::{AbortHandle, JoinSet};

pub(crate) use self::config::Endpoint;
use self::{event::Event, queue::Queue};
use crate::{app::App, identity::Tenant, operations::Happening};

pub(crate) mod public {
    pub use super::{config::WebhookConfig, event::WebhookEvent};
    pub use crate::outbound::new_webhook_secret;
}

/// Each tenant's queues.
#[derive(Default)]
pub(crate) struct Webhooks(RwLock<AHashMap<TenantId, Vec<Arc<Queue>>>>);

impl Webhooks {
    /// Made on first use, so that no event is lost between a reload and the start of a new endpoint's task.
    fn queue(&self, tenant: &Tenant, endpoint: &Endpoint) -> Arc<Queue> {
        let find =
            |queues: &Vec<Arc<Queue>>| queues.iter().find(|it| it.name == endpoint.config.name).cloned();
        if let Some(queue) = self.0.read().get(&tenant.id).and_then(find) {
            return queue;
        }
        let mut tenants = self.0.write();
        let queues = tenants.entry(tenant.id).or_default();
        find(queues).unwrap_or_else(|| {
            let queue = Arc::new(Queue::new(tenant, endpoint));
            queues.push(queue.clone());
            queue
        })
    }

    /// Forgets the queues of endpoints that are gone, and returns those of all others.
    fn follow_settings(&self, app: &App) -> Vec<Arc<Queue>> {
        let mut tenants = self.0.write();
        let settings = app.settings();
        tenants.retain(|&id, queues| {
            let tenant = settings.tenants.find(id);
            queues.retain(|queue| tenant.is_some_and(|tenant| queue.endpoint_in(tenant).is_some()));
            !queues.is_empty()
        });
        drop(tenants);
        let tenants = settings.tenants.all();
        tenants
            .flat_map(|tenant| tenant.webhooks.iter().map(|endpoint| self.queue(tenant, endpoint)))
            .collect()
    }

    pub(crate) fn samples(&self) -> Vec<Sample> {
        self.0.read().values().flatten().flat_map(|queue| queue.samples()).collect()
    }
}

/// Queues `happening` for each webhook that wants it. It never waits.
pub(crate) fn note(app: &App, happening: &Happening<'_>) {
    let Some(event) = Event::of(happening) else { return };
    let settings = app.settings();
    let Some(tenant) = settings.tenants.find(event.tenant) else { return };
    for endpoint in tenant.webhooks.iter().filter(|endpoint| endpoint.wants(event.kind())) {
        app.identity.webhooks.queue(tenant, endpoint).push(event, endpoint.config.max_pending);
    }
}

/// Keeps one task for each endpoint in the settings.
pub(crate) async fn run(app: &Arc<App>) {
    let (mut reloads, mut tasks) = (app.reloads(), JoinSet::new());
    let mut working: Vec<(Arc<Queue>, AbortHandle)> = Vec::new();
    loop {
        let wanted = app.identity.webhooks.follow_settings(app);
        let gone = working.extract_if(.., |(queue, _)| !wanted.iter().any(|it| Arc::ptr_eq(it, queue)));
        gone.for_each(|(_, task)| task.abort());
        while tasks.try_join_next().is_some() {}
        for queue in wanted {
            if !working.iter().any(|(it, _)| Arc::ptr_eq(it, &queue)) {
                working.push((queue.clone(), tasks.spawn(queue.work(app.clone()))));
            }
        }
        if reloads.changed().await.is_err() {
            return;
        }
    }
}
