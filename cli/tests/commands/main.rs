//! The `muster` executable, run as its users run it.

mod configuration;
mod demo;
mod doctor;
mod enet;
mod listing;
mod observers;
mod rig;
mod supervision;
mod tunnel;
mod up_folder;
