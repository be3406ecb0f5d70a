//! The `muster` executable, run as its users run it.

mod configuration;
mod demo;
mod enet;
mod listing;
mod rig;
mod supervision;
mod tunnel;
mod up_folder;
