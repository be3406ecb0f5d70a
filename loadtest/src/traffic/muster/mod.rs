//! Peers that speak only to the service: the public protocols with real credentials, but no handshake.

mod caller;
mod host;
mod lobby;
mod routes;
mod switchboard;

pub(crate) use self::{lobby::Lobby, routes::Routes};
