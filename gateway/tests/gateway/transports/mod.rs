//! QUIC, WebTransport and ENet.

mod admission;
mod delivery;
mod enet;
mod enet_client;
mod player;
mod quic;
mod quic_client;
mod settings;

/// Runs each named `async fn(Transport)` as a test on each transport.
macro_rules! on_each_transport {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            use crate::transports::player::Transport;

            #[tokio::test]
            async fn on_quic() {
                super::$name(Transport::Quic).await;
            }

            #[tokio::test]
            async fn on_webtransport() {
                super::$name(Transport::Web).await;
            }

            #[tokio::test]
            async fn on_enet() {
                super::$name(Transport::Enet).await;
            }
        }
    )*};
}
use on_each_transport;
