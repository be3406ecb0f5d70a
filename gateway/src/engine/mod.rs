//! The decisions of admission and of rooms. Nothing here does I/O, reads a clock or draws ambient randomness.

#![deny(clippy::disallowed_methods)]

pub(crate) mod admission;
pub(crate) mod backlog;
mod calls;
pub(crate) mod holds;
pub(crate) mod host;
pub(crate) mod logic;
pub(crate) mod pace;
pub(crate) mod refusal;
pub(crate) mod room;
mod seats;
