//! The decisions of admission and of rooms. Nothing here does I/O, reads a clock or draws ambient randomness.

pub(crate) mod logic;
