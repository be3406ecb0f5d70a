//! The bridge to the relay, for players whose UDP is blocked.
//!
//! Each WebSocket gets a UDP socket that is connected to the mediator, so nothing that a player sends can
//! choose a destination. The mediator answers only authentic datagrams, and its answer is the admission.

mod allowance;
mod backlog;
mod counters;
mod crossing;
mod places;

use std::net::{IpAddr, SocketAddr};

use muster_shared::{control::Sample, limits::PROBED_DATAGRAM_BYTES};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::watch,
};
use tokio_tungstenite::{WebSocketStream, tungstenite::protocol::WebSocketConfig};

use self::{
    counters::{Counters, Ending},
    places::Places,
};

#[derive(Default)]
pub(crate) struct Bridge {
    mediators: watch::Sender<Vec<SocketAddr>>,
    places: Places,
    counters: Counters,
}

impl Bridge {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    /// What a WebSocket for [`Self::serve`] must be accepted with.
    pub(crate) fn websocket_config() -> WebSocketConfig {
        WebSocketConfig::default()
            .read_buffer_size(4096)
            .write_buffer_size(4096)
            .max_write_buffer_size(16 * 1024)
            .max_message_size(Some(PROBED_DATAGRAM_BYTES))
            .max_frame_size(Some(PROBED_DATAGRAM_BYTES))
    }

    /// Ends the connections to any other address. An empty list changes nothing: a mediator that is
    /// restarting comes back where it was.
    pub(crate) fn set_mediators(&self, mediators: Vec<SocketAddr>) {
        if !mediators.is_empty() {
            self.mediators.send_replace(mediators);
        }
    }

    /// Carries one player's datagrams until the connection ends.
    pub(crate) async fn serve<S>(&self, mut socket: WebSocketStream<S>, source: IpAddr)
    where
        S: AsyncRead + AsyncWrite + Unpin,
    {
        let ending = match self.places.take(source) {
            Some(place) => {
                crossing::run(&mut socket, place, self.mediators.subscribe(), &self.counters).await
            }
            None => Ending::Overloaded,
        };
        self.counters.ended(ending);
        crossing::close(socket, ending).await;
    }

    pub(crate) fn is_in_use(&self) -> bool {
        self.places.taken() > 0
    }

    pub(crate) fn samples(&self) -> Vec<Sample> {
        self.counters.samples(self.places.taken())
    }
}
