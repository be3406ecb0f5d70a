//! Runs the engine: a task for each connection and for each room.

pub(crate) mod wire;
