//! Raw QUIC and WebTransport, on one port and told apart by ALPN.

mod certificates;
mod connection;
mod handshake;

use std::{io, sync::Arc};

use quinn::{
    Endpoint, EndpointConfig, ServerConfig, TokioRuntime, TransportConfig, crypto::rustls::QuicServerConfig,
};
use tokio::{sync::Semaphore, task::JoinSet};

pub(super) use self::certificates::Certificates;
use self::handshake::Standing;
use super::{IDLE, KEEP_ALIVE, Shared, WINDOW_BYTES};
use crate::hub::Hub;

const WEBTRANSPORT: &str = "h3";
const RAW: &str = "muster/1";
/// Handshakes under way with addresses that may be forged. Past these, a newcomer must first answer a Retry.
const UNPROVED_HANDSHAKES: usize = 64;
/// First packets that wait to be looked at, and what may be kept for them all.
const BACKLOG: (usize, u64) = (4096, 16 << 20);
const DATAGRAM_BUFFER_BYTES: usize = 64 * 1024;

#[derive(Clone)]
pub(super) struct Listener {
    endpoint: Endpoint,
    /// Kept for its key, so that a Retry outlasts a change of tenants.
    config: ServerConfig,
    shared: Arc<Shared>,
}

impl Listener {
    pub(super) fn new(socket: std::net::UdpSocket, shared: Arc<Shared>) -> io::Result<Self> {
        let mut config = ServerConfig::with_crypto(tls(&shared, &[]));
        config.transport_config(transport().into());
        config.max_incoming(BACKLOG.0).incoming_buffer_size_total(BACKLOG.1);
        let endpoint =
            Endpoint::new(EndpointConfig::default(), Some(config.clone()), socket, Arc::new(TokioRuntime))?;
        Ok(Self { endpoint, config, shared })
    }

    pub(super) fn set_tenants(&self, tenants: &[String]) {
        let mut config = self.config.clone();
        config.crypto = tls(&self.shared, tenants);
        self.endpoint.set_server_config(Some(config));
    }

    pub(super) async fn serve(self, hub: Hub) {
        let (unproved, mut players) = (Arc::new(Semaphore::new(UNPROVED_HANDSHAKES)), JoinSet::new());
        loop {
            tokio::select! {
                incoming = self.endpoint.accept() => {
                    let Some(incoming) = incoming else { return };
                    if let Some((incoming, standing)) = self.vet(incoming, &unproved) {
                        players.spawn(handshake::serve(incoming, standing, self.shared.clone(), hub.clone()));
                    }
                }
                Some(_) = players.join_next() => {}
            }
        }
    }

    /// An address counts against its cap only once it is proved, so that nobody can use up another's.
    fn vet(
        &self,
        incoming: quinn::Incoming,
        unproved: &Arc<Semaphore>,
    ) -> Option<(quinn::Incoming, Standing)> {
        if incoming.remote_address_validated() {
            match self.shared.admit(incoming.remote_address().ip().to_canonical()) {
                Some(pass) => return Some((incoming, Standing::Counted(pass))),
                None => incoming.refuse(),
            }
        } else if let Ok(permit) = unproved.clone().try_acquire_owned() {
            return Some((incoming, Standing::Unproved { _permit: permit }));
        } else {
            let _ = incoming.retry();
        }
        None
    }
}

/// TLS picks a protocol only from a list, so each tenant's is named.
fn tls(shared: &Shared, tenants: &[String]) -> Arc<QuicServerConfig> {
    let mut tls = rustls::ServerConfig::builder_with_provider(certificates::provider().into())
        .with_protocol_versions(&[&rustls::version::TLS13])
        .expect("ring has TLS 1.3")
        .with_no_client_auth()
        .with_cert_resolver(shared.certificates.clone());
    let named = tenants.iter().map(|tenant| format!("{RAW}/{tenant}"));
    tls.alpn_protocols = named.chain([RAW, WEBTRANSPORT].map(String::from)).map(String::into_bytes).collect();
    // A resumed session would skip the certificate, and players connect once a match.
    tls.send_tls13_tickets = 0;
    Arc::new(tls.try_into().expect("ring has QUIC's first cipher"))
}

fn transport() -> TransportConfig {
    let mut transport = TransportConfig::default();
    transport
        // WebTransport's request, and the player's stream.
        .max_concurrent_bidi_streams(2u8.into())
        // HTTP/3 needs three, and may open others to be ignored.
        .max_concurrent_uni_streams(6u8.into())
        .stream_receive_window((WINDOW_BYTES as u32 / 2).into())
        .receive_window((WINDOW_BYTES as u32).into())
        .send_window(WINDOW_BYTES as u64)
        .datagram_receive_buffer_size(Some(DATAGRAM_BUFFER_BYTES))
        .datagram_send_buffer_size(DATAGRAM_BUFFER_BYTES)
        .keep_alive_interval(Some(KEEP_ALIVE))
        .max_idle_timeout(IDLE.try_into().ok());
    transport
}
