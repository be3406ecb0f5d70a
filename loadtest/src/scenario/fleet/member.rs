//! One listing, with its lease and its presence.

use std::time::{Duration, Instant};

use muster_sdk::http::Api;
use muster_shared::{
    SessionId, Token,
    http::{Register, Registration},
};

use super::beacon::{Beacon, SharedSocket};
use crate::harness::Failure;

pub(in crate::scenario) struct Member {
    pub(in crate::scenario) session: SessionId,
    pub(in crate::scenario) lease: Token,
    /// How often it needs a heartbeat.
    pub(in crate::scenario) period: Duration,
    api: Api,
    request: Register,
    socket: SharedSocket,
    beacon: Beacon,
    renew_every: Duration,
    renew_at: Instant,
}

impl Member {
    /// Registers, and reports its presence.
    pub(super) async fn list(api: Api, request: Register, socket: SharedSocket) -> Result<Self, Failure> {
        let registration = api.register(&request).await?;
        let mut beacon = Beacon::new(socket.clone(), &registration);
        Box::pin(beacon.report()).await?;
        let Registration { id: session, lease, presence_interval_ms, renewal, .. } = registration;
        let renew_every = renewal.lease_expires_at_ms.since(renewal.now_ms) / 3;
        let period =
            renew_every.min(Duration::from_millis(presence_interval_ms)).max(Duration::from_millis(100));
        // Hosts that were listed together would otherwise renew together.
        let renew_at = Instant::now() + renew_every.mul_f64(rand::random());
        Ok(Self { session, lease, period, api, request, socket, beacon, renew_every, renew_at })
    }

    /// Reports its presence, and first renews its lease if this is the heartbeat nearest to when that is due.
    pub(in crate::scenario) async fn beat(&mut self) -> Result<(), Failure> {
        let now = Instant::now();
        if self.renew_at <= now + self.period / 2 {
            self.lease = self.api.renew(self.session, &self.lease).await?.lease;
            self.renew_at = now + self.renew_every;
        }
        self.beacon.report().await
    }

    /// Ends its match, and lists the next.
    pub(in crate::scenario) async fn start_over(&mut self) -> Result<(), Failure> {
        self.remove().await?;
        *self = Self::list(self.api.clone(), self.request.clone(), self.socket.clone()).await?;
        Ok(())
    }

    pub(super) async fn remove(&self) -> Result<(), Failure> {
        Ok(self.api.remove(self.session, &self.lease).await?)
    }
}
