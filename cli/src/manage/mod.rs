//! The commands that work on a service's files, on its own machine.

pub(crate) mod check;
pub(crate) mod keys;
pub(crate) mod reload;
mod rotate;
pub(crate) mod tenant;
pub(crate) mod upgrade;
