//! Several `muster up` nodes on a real Valkey or Redis.

mod nodes;
mod operating;
mod rig;
mod rooms;
