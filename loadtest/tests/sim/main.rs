//! The mediator and the SDK together, in the simulator.

mod addresses;
mod bridge;
mod bystanders;
mod command;
mod cuts;
mod duel;
mod joins;
mod matrix;
mod measurements;
mod moves;
mod ordeals;
mod path_changes;
mod policies;
mod probes;
mod time;
mod traversal;
