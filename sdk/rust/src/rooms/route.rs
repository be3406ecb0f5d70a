//! WebSockets sized for the lobby and for rooms.

use muster_shared::limits::ENVELOPE_BYTES;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

use crate::{
    ClientOptions, Error,
    websocket::{self, WebSocket},
};

/// Holds a full page of rooms, and bounds what a broken server can make this process buffer.
const MESSAGE_BYTES: usize = 16 * ENVELOPE_BYTES;
/// The library clears the whole buffer before each read.
const READ_BUFFER_BYTES: usize = 16 << 10;

pub(super) async fn connect(url: &str, options: &ClientOptions) -> Result<WebSocket, Error> {
    let config = WebSocketConfig::default().read_buffer_size(READ_BUFFER_BYTES);
    let config = config.max_message_size(Some(MESSAGE_BYTES)).max_frame_size(Some(MESSAGE_BYTES));
    websocket::connect(url, options, config).await
}
