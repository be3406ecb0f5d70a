//! Several `muster up` nodes on a real Valkey or Redis.

mod failover;
mod matches;
mod nodes;
mod operating;
mod rig;
mod rooms;
mod sessions;
