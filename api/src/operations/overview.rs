//! How busy the service is, as a whole and by tenant.

use std::collections::BTreeMap;

use axum::http::{StatusCode, Uri};
use muster_shared::{
    TenantId,
    control::Sample,
    http::operator::{MediatorCounts, Overview, TenantUsage, Usage},
};

use super::{metrics::JoinTally, operator::Operator};
use crate::{
    app::{App, State, now},
    directory::{self, Census},
    http::{Params, Refusal, Reply, json},
    identity::Tenant,
    rooms::RoomCensus,
};

/// The mediator knows tenants only by their ids, which it gives under this label.
pub(super) const TENANT_ID: &str = "tenant_id";

/// What the directory, the rooms and the mediator hold at one moment.
pub(super) struct Load {
    pub(super) census: BTreeMap<TenantId, Census>,
    pub(super) rooms: BTreeMap<TenantId, RoomCensus>,
    /// Empty while the mediator does not answer.
    pub(super) mediator: Vec<Sample>,
}

impl Load {
    pub(super) async fn measure(app: &App) -> Result<Self, Refusal> {
        let mediator = app.link.stats().await;
        Ok(Self { census: directory::census(app).await?, rooms: app.rooms.registry.census(), mediator })
    }

    /// Sessions and players.
    pub(super) fn total(&self) -> (u64, u64) {
        let add =
            |(sessions, players), of: &Census| (sessions + of.sessions as u64, players + of.players as u64);
        self.census.values().fold((0, 0), add)
    }

    pub(super) fn mediator_sum(&self, metric: &str) -> Option<u64> {
        (!self.mediator.is_empty()).then(|| self.series(metric).map(|sample| sample.value).sum())
    }

    pub(super) fn usage(&self, tenant: &Tenant, joins: &JoinTally) -> TenantUsage {
        let (census, joins, id) = (self.census.get(&tenant.id), joins.of(tenant.id), tenant.id.to_string());
        let relayed = self.series("tenant_relayed_bytes_total").filter(|s| label(s, TENANT_ID) == Some(&id));
        let rooms = self.rooms.get(&tenant.id).copied().unwrap_or_default();
        TenantUsage {
            tenant: tenant.name.clone(),
            sessions: census.map_or(0, |census| census.sessions as u64),
            players: census.map_or(0, |census| census.players as u64),
            joins_granted: joins.granted,
            joins_refused: joins.refused,
            joins_connected: joins.connected,
            relayed_bytes: (!self.mediator.is_empty()).then(|| relayed.map(|sample| sample.value).sum()),
            rooms: rooms.rooms,
            room_players: rooms.players,
            room_tickets: rooms.tickets,
            servers: rooms.servers,
        }
    }

    fn mediator_counts(&self) -> Option<MediatorCounts> {
        let mut drops = BTreeMap::new();
        for sample in self.series("drops_total").filter(|sample| sample.value > 0) {
            *drops.entry(label(sample, "reason").unwrap_or_default().to_owned()).or_default() += sample.value;
        }
        Some(MediatorCounts {
            routes: self.mediator_sum("routes")?,
            datagrams_received: self.mediator_sum("datagrams_received_total")?,
            relayed_datagrams: self.mediator_sum("relayed_datagrams_total")?,
            relayed_bytes: self.mediator_sum("relayed_bytes_total")?,
            drops,
        })
    }

    fn series(&self, metric: &str) -> impl Iterator<Item = &Sample> {
        self.mediator
            .iter()
            .filter(move |sample| sample.name.strip_prefix("muster_mediator_") == Some(metric))
    }
}

fn label<'a>(sample: &'a Sample, name: &str) -> Option<&'a str> {
    sample.labels.iter().find(|(label, _)| label == name).map(|(_, value)| value.as_str())
}

/// Read the whole service's counters
#[utoipa::path(
    get, path = "/v1/ops/overview", operation_id = "get_overview", tag = "usage",
    security(("operator_key" = [])),
    responses((status = 200, description = "The counters", body = Overview)),
)]
pub(super) async fn overview(app: State, operator: Operator) -> Reply {
    operator.require_whole_service()?;
    let load = Load::measure(&app).await?;
    let (sessions, players) = load.total();
    let joins = app.operations.timelines.lock().tally.counts();
    let overview = Overview {
        now_ms: now(),
        started_at_ms: app.operations.started_at,
        version: env!("CARGO_PKG_VERSION").into(),
        sessions,
        players,
        joins,
        mediator: load.mediator_counts(),
        drain: app.operations.drain.status(&load),
    };
    Ok(json(StatusCode::OK, &overview))
}

/// Read what each tenant uses
#[utoipa::path(
    get, path = "/v1/ops/usage", operation_id = "get_usage", tag = "usage", security(("operator_key" = [])),
    params(("tenant" = Option<String>, Query, description = "Only this tenant")),
    responses((status = 200, description = "Usage by tenant", body = Usage)),
)]
pub(super) async fn usage(app: State, operator: Operator, uri: Uri) -> Reply {
    let tenants = operator.tenants(&app, Params::parse(&uri, &["tenant"])?.text("tenant"))?;
    let load = Load::measure(&app).await?;
    let joins = app.operations.timelines.lock().tally.clone();
    let tenants = tenants.iter().map(|tenant| load.usage(tenant, &joins)).collect();
    Ok(json(StatusCode::OK, &Usage { since_ms: app.operations.started_at, tenants }))
}
