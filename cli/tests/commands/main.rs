//! The `muster` executable, run as its users run it.

mod calls;
mod configuration;
mod demo;
mod doctor;
mod enet;
mod gateway;
mod keys;
mod listing;
mod observers;
mod operating;
mod providers;
mod reference;
mod reload;
mod rig;
mod room_limits;
mod rotation;
mod supervision;
mod tunnel;
mod up_folder;
mod upgrade;
mod versions;
