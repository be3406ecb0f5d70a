//! The gateway, on real sockets.

mod bridge;
mod rooms;
mod scripts;
mod service;
mod transports;
