//! From a player's first packet to their stream.

use std::sync::Arc;

use muster_edge::Pass;
use muster_shared::{Outcome, TenantId, limits};
use quinn::{Connecting, crypto::rustls::HandshakeData};
use tokio::{
    sync::OwnedSemaphorePermit,
    time::{Instant, timeout_at},
};
use wtransport::endpoint::IncomingSessionFuture;

use super::{RAW, WEBTRANSPORT, connection::Session};
use crate::{
    hub::{
        Hub,
        wire::{Arrival, Transport},
    },
    transport::udp::Shared,
};

/// What bounds a connection during its handshake.
pub(super) enum Standing {
    Counted(Pass),
    Unproved { _permit: OwnedSemaphorePermit },
}

pub(super) async fn serve(incoming: quinn::Incoming, standing: Standing, shared: Arc<Shared>, hub: Hub) {
    let (source, began) = (incoming.remote_address().ip().to_canonical(), Instant::now());
    let deadline = began + limits::HANDSHAKE;
    // Boxed, so that a connection does not carry its handshake's state for life.
    let Ok(Some((session, tenant))) = timeout_at(deadline, Box::pin(negotiate(incoming, &shared))).await
    else {
        return;
    };
    let Some(_pass) = standing.into_pass().or_else(|| shared.admit(source)) else {
        return session.close(Outcome::Overloaded);
    };
    let Ok(Some((reader, writer))) = timeout_at(deadline, session.ends()).await else {
        return session.close(Outcome::TimedOut);
    };
    let transport =
        if matches!(session, Session::Raw(_)) { Transport::Quic } else { Transport::WebTransport };
    hub.serve(Arrival { transport, source, tenant, began }, reader, writer).await;
}

impl Standing {
    fn into_pass(self) -> Option<Pass> {
        if let Self::Counted(pass) = self { Some(pass) } else { None }
    }
}

async fn negotiate(incoming: quinn::Incoming, shared: &Shared) -> Option<(Session, Option<TenantId>)> {
    let mut connecting = incoming.accept().ok()?;
    let hello = connecting.handshake_data().await.ok()?.downcast::<HandshakeData>().ok()?;
    let protocol = String::from_utf8(hello.protocol?).ok()?;
    if protocol == WEBTRANSPORT {
        return web(connecting, shared).await;
    }
    let tenant = protocol.strip_prefix(RAW)?.strip_prefix('/').map(TenantId::of);
    Some((Session::Raw(connecting.await.ok()?), tenant))
}

async fn web(connecting: Connecting, shared: &Shared) -> Option<(Session, Option<TenantId>)> {
    let request = IncomingSessionFuture::with_quic_connecting(connecting).await.ok()?;
    if request.origin().is_some_and(|origin| !shared.allows(origin)) {
        request.forbidden().await;
        return None;
    }
    let Some(tenant) = tenant_of(request.path()) else {
        request.not_found().await;
        return None;
    };
    Some((Session::Web(request.accept().await.ok()?), Some(tenant)))
}

fn tenant_of(target: &str) -> Option<TenantId> {
    let name = target.split('?').next()?.strip_prefix("/v1/rooms/")?.trim_end_matches('/');
    (name.split('/').count() == 2).then(|| TenantId::of(name))
}
