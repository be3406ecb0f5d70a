//! Opening a WebSocket. The HTTP client makes the connection, so the API's CA and proxy settings hold for it.

use muster_shared::Outcome;
use reqwest::{StatusCode, Upgraded, Url, header};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        handshake::{client::generate_key, derive_accept_key},
        protocol::{Role, WebSocketConfig},
    },
};

use crate::{ClientOptions, Error, http::transport};

pub(crate) type WebSocket = WebSocketStream<Upgraded>;

/// Connects to a `ws`, `wss`, `http` or `https` URL. The caller bounds the wait.
pub(crate) async fn connect(
    url: &str,
    options: &ClientOptions,
    config: WebSocketConfig,
) -> Result<WebSocket, Error> {
    let (url, key) = (http_url(url)?, generate_key());
    let origin = url.origin().ascii_serialization();
    let failed = |cause: &str| {
        Error::new(Outcome::Unavailable, format!("cannot open a WebSocket to {origin}: {cause}")).unanswered()
    };
    let request = transport::pool(url.as_str(), options)?
        .get(url)
        .header(header::CONNECTION, "Upgrade")
        .header(header::UPGRADE, "websocket")
        .header(header::SEC_WEBSOCKET_VERSION, "13")
        .header(header::SEC_WEBSOCKET_KEY, &key);
    let response = request.send().await.map_err(|error| failed(&transport::explain(&error)))?;
    if response.status() != StatusCode::SWITCHING_PROTOCOLS {
        return Err(transport::refusal(response).await);
    }
    let accept = response.headers().get(header::SEC_WEBSOCKET_ACCEPT);
    if accept.is_none_or(|accept| *accept != derive_accept_key(key.as_bytes())) {
        return Err(failed("the answer is not a WebSocket's; check the URL and any proxy on the way"));
    }
    let stream = response.upgrade().await.map_err(|error| failed(&transport::explain(&error)))?;
    Ok(WebSocketStream::from_raw_socket(stream, Role::Client, Some(config)).await)
}

fn http_url(url: &str) -> Result<Url, Error> {
    let convert = |mut url: Url| {
        let scheme = match url.scheme() {
            "ws" | "http" => "http",
            "wss" | "https" => "https",
            _ => return None,
        };
        url.set_scheme(scheme).ok().map(|()| url)
    };
    Url::parse(url.trim()).ok().and_then(convert).ok_or_else(|| {
        Error::new(Outcome::InvalidRequest, "a WebSocket's URL must look like ws://HOST:PORT or wss://HOST")
    })
}
