//! The gateway as a process: its listener, its WebSockets and its control link.

mod fleet;
mod http;
mod link;
mod tls;
mod websocket;
