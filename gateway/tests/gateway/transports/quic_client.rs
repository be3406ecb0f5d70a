//! A player on raw QUIC or WebTransport.

use std::{net::SocketAddr, sync::Arc};

use bytes::Bytes;
use muster_shared::room::{Delivery, Envelope, Splitter};
use quinn::{ConnectionError, TransportConfig, crypto::rustls::QuicClientConfig};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use wtransport::{
    endpoint::ConnectOptions,
    error::ConnectingError,
    tls::{Sha256Digest, client::ServerHashVerification},
};

use super::player::Heard;

pub(super) const ANY_PORT: &str = "127.0.0.1:0";

/// Trusts these hashes, as a browser would.
pub(super) fn tls(hashes: &[[u8; 32]], protocol: &str) -> rustls::ClientConfig {
    let verifier = ServerHashVerification::new(hashes.iter().copied().map(Sha256Digest::new));
    #[allow(deprecated, reason = "the gateway's own provider")]
    let provider = rustls::crypto::ring::default_provider();
    let builder = rustls::ClientConfig::builder_with_provider(provider.into());
    let builder = builder.with_protocol_versions(&[&rustls::version::TLS13]).unwrap().dangerous();
    let mut tls = builder.with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth();
    tls.alpn_protocols = vec![protocol.into()];
    tls
}

pub(super) async fn raw(
    address: SocketAddr,
    tls: rustls::ClientConfig,
    transport: TransportConfig,
) -> Result<quinn::Connection, ConnectionError> {
    let mut config = quinn::ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls).unwrap()));
    config.transport_config(transport.into());
    let endpoint = quinn::Endpoint::client(ANY_PORT.parse().unwrap()).unwrap();
    endpoint.connect_with(config, address, "localhost").unwrap().await
}

pub(super) async fn web(
    url: &str,
    hashes: &[[u8; 32]],
    origin: Option<&str>,
) -> Result<wtransport::Connection, ConnectingError> {
    let config = wtransport::ClientConfig::builder().with_bind_address(ANY_PORT.parse().unwrap());
    let endpoint = wtransport::Endpoint::client(config.with_custom_tls(tls(hashes, "h3")).build()).unwrap();
    let options = ConnectOptions::builder(url);
    endpoint
        .connect(origin.into_iter().fold(options, |options, origin| options.add_header("origin", origin)))
        .await
}

/// The error code with which the gateway closes.
pub(super) async fn end(quic: &quinn::Connection) -> Heard {
    match quic.closed().await {
        ConnectionError::ApplicationClosed(close) => Heard::end(close.error_code.into()),
        other => panic!("the connection broke: {other}"),
    }
}

pub(super) struct QuicClient {
    quic: quinn::Connection,
    web: Option<wtransport::Connection>,
    send: Box<dyn AsyncWrite + Unpin + Send>,
    receive: Box<dyn AsyncRead + Unpin + Send>,
    splitter: Splitter,
}

impl QuicClient {
    pub(super) async fn on_raw(quic: quinn::Connection) -> Self {
        let (send, receive) = quic.open_bi().await.unwrap();
        Self {
            quic,
            web: None,
            send: Box::new(send),
            receive: Box::new(receive),
            splitter: Splitter::default(),
        }
    }

    pub(super) async fn on_web(web: wtransport::Connection) -> Self {
        let (send, receive) = web.open_bi().await.unwrap().await.unwrap();
        let (quic, splitter) = (web.quic_connection().clone(), Splitter::default());
        Self { quic, web: Some(web), send: Box::new(send), receive: Box::new(receive), splitter }
    }

    pub(super) async fn send(&mut self, framed: &[u8], delivery: Delivery) {
        match (delivery, &self.web) {
            (Delivery::Reliable, _) => self.send.write_all(framed).await.unwrap(),
            (_, Some(web)) => web.send_datagram(&framed[4..]).unwrap(),
            (_, None) => self.quic.send_datagram(Bytes::copy_from_slice(&framed[4..])).unwrap(),
        }
    }

    pub(super) async fn next(&mut self) -> Heard {
        let mut chunk = [0; 4096];
        loop {
            if let Some(envelope) = self.splitter.pop().unwrap() {
                return Heard::envelope(envelope, Delivery::Reliable);
            }
            let datagram = async {
                match &self.web {
                    Some(web) => web.receive_datagram().await.ok().map(|datagram| datagram.payload()),
                    None => self.quic.read_datagram().await.ok(),
                }
            };
            tokio::select! {
                read = self.receive.read(&mut chunk) => match read {
                    Ok(0) | Err(_) => return end(&self.quic).await,
                    Ok(length) => self.splitter.push(&chunk[..length]),
                },
                Some(datagram) = datagram => {
                    return Heard::envelope(Envelope::from_datagram(datagram).unwrap(), Delivery::BestEffort);
                }
            }
        }
    }

    pub(super) fn close(&self) {
        self.quic.close(0u8.into(), b"");
    }
}
