//! The SDK's lobby, rooms and dedicated servers, against a real `muster up`.

mod bridged;
mod calls;
mod dedicated;
mod enet;
mod lobby;
mod play;
mod proxy;
mod reconnection;
mod restarts;
mod rig;
mod tls;
