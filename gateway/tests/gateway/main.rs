//! The gateway, on real sockets.

mod bridge;
mod fixture;
mod rooms;
mod scripts;
mod service;
mod transports;
