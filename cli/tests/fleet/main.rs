//! Several `muster up` nodes on a real Valkey or Redis.

mod nodes;
mod rig;
mod rooms;
