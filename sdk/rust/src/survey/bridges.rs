//! Asking the mediator through each bridge.

use std::time::{Duration, Instant};

use futures_util::{SinkExt, StreamExt, future::join_all};
use muster_shared::{
    Outcome,
    http::Probe,
    limits::HANDSHAKE,
    wire::{BridgeMessage, Envelope, Notice},
};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;

use super::question;
use crate::{ClientOptions, Error, bridge};

/// One bridge, and what came of asking the mediator through it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BridgeContact {
    /// As the service advertises it.
    pub url: String,
    /// To the mediator and back, once the WebSocket was open.
    pub round_trip: Result<Duration, Error>,
}

pub(crate) async fn bridges(probe: &Probe, options: &ClientOptions) -> Vec<BridgeContact> {
    let contact = async |url: String| {
        let late = |_| Err(Error::new(Outcome::TimedOut, "no answer came in time"));
        let round_trip = timeout(HANDSHAKE, ask(&url, probe, options)).await.unwrap_or_else(late);
        BridgeContact { url, round_trip }
    };
    join_all(probe.mediator.bridges.clone().into_iter().map(contact)).await
}

async fn ask(url: &str, probe: &Probe, options: &ClientOptions) -> Result<Duration, Error> {
    let closed = || Error::new(Outcome::MediatorUnreachable, "it closed without an answer from the mediator");
    let is_answer = |message: &[u8]| {
        let Ok(BridgeMessage::Datagram { bytes, .. }) = BridgeMessage::parse(message) else { return false };
        Envelope::parse(bytes).is_ok_and(|envelope| Notice::open(&envelope, &probe.capability.secret).is_ok())
    };
    let mediator = *probe.mediator.addresses.first().ok_or_else(closed)?;
    let message = BridgeMessage::Datagram { mediator, bytes: &question(probe, 0) }.encode();
    let mut socket = bridge::connect(url, options).await?;
    let asked_at = Instant::now();
    socket.send(Message::binary(message)).await.map_err(|_| closed())?;
    while let Some(Ok(message)) = socket.next().await {
        if is_answer(&message.into_data()) {
            let round_trip = asked_at.elapsed();
            let _ = socket.close(None).await;
            return Ok(round_trip);
        }
    }
    Err(closed())
}
