//! The hub over in-memory connections. Time is paused, so a sleep ends only once all else has settled.

mod admission;
mod client;
mod flow;
mod game;
mod invariants;
mod logic;
mod rig;
mod rooms;
mod seats;
