//! From an HTTP request to a lobby connection.

use std::{
    net::IpAddr,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use axum::{
    Extension,
    body::Body,
    extract::Request,
    http::{HeaderMap, header},
};
use hyper::upgrade::OnUpgrade;
use muster_edge::{Arrival, Transport};
use muster_shared::{Outcome, limits::HANDSHAKE};
use tokio::time::{Instant, timeout};
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;

use super::{conversation, socket::Socket};
use crate::{
    app::{App, State},
    edge::Meter,
    http::{Refusal, Reply},
};

/// Open the lobby's WebSocket
///
/// The player authenticates in its second message, never in a header or the URL.
#[utoipa::path(
    get, path = "/v1/lobby", operation_id = "open_lobby", tag = "rooms",
    responses(
        (status = 101, description = "JSON text messages follow, beginning with the client's `HELLO`"),
        (status = 403, description = "The page's origin is not allowed, or the connection is not encrypted", body = muster_shared::http::Problem, content_type = "application/problem+json"),
    ),
    security(()),
)]
pub(super) async fn accept(
    app: State,
    Extension(arrival): Extension<Arrival>,
    mut request: Request,
) -> Reply {
    check_transport(arrival.transport, app.settings().config.insecure_http)?;
    let headers = request.headers();
    if !is_own_origin(headers) && !app.settings().edge.allows_origin(headers) {
        let detail =
            "this page's origin may not open the lobby; have the operator add it to `api.cors_origins`";
        return Err(Refusal::new(Outcome::Forbidden, detail));
    }
    let response = create_response_with_body(&request, Body::empty).map_err(|error| {
        Refusal::invalid(format!(
            "this route takes only a WebSocket, and a proxy must pass `Upgrade` and `Connection` on: {error}"
        ))
    })?;
    tokio::spawn(attend(app.0, hyper::upgrade::on(&mut request), arrival.source));
    Ok(response)
}

fn check_transport(transport: Transport, insecure_http: bool) -> Result<(), Refusal> {
    if transport != Transport::Plain || insecure_http {
        return Ok(());
    }
    let detail =
        "the lobby carries credentials, so it needs wss://, a proxy in `api.trusted_proxies` or loopback";
    Err(Refusal::new(Outcome::Forbidden, detail))
}

/// As over HTTP, only other origins need listing. Some native clients send the server's own.
fn is_own_origin(headers: &HeaderMap) -> bool {
    let Some(origin) = headers.get(header::ORIGIN) else { return true };
    let authority = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
    authority.zip(host).is_some_and(|((_, authority), host)| authority.eq_ignore_ascii_case(host))
}

async fn attend(app: Arc<App>, upgrade: OnUpgrade, source: IpAddr) {
    let deadline = Instant::now() + HANDSHAKE;
    let Ok(Ok(stream)) = timeout(HANDSHAKE, upgrade).await else { return };
    app.lobby.open.fetch_add(1, Relaxed);
    let config = app.settings().config.lobby.clone();
    let (mut socket, meter) = (Socket::new(stream, &config).await, Meter { app: &app, source });
    let Err(end) = tokio::select! {
        ended = conversation::hold(&app, &meter, &mut socket, deadline) => ended,
        () = app.stopping() => Err(Refusal::new(Outcome::Unavailable, "the API is stopping; connect again").into()),
    };
    socket.close(end).await;
    app.lobby.open.fetch_sub(1, Relaxed);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_text_from_another_machine_needs_the_setting() {
        assert!(
            check_transport(Transport::Plain, false)
                .is_err_and(|refusal| refusal.code() == Outcome::Forbidden)
        );
        assert!(check_transport(Transport::Plain, true).is_ok());
        for transport in [Transport::Tls, Transport::Proxy, Transport::Loopback] {
            assert!(check_transport(transport, false).is_ok());
        }
    }
}
