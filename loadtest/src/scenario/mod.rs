//! The scenarios, and the hosts and players that act them out.

mod hosts;
pub(crate) mod joins;
mod peer;
mod players;
