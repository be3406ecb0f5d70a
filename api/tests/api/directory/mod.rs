//! Listings and joins.

mod bans;
mod codes;
mod events;
mod filters;
mod happenings;
mod hosting;
mod joins;
mod listings;
mod migration;
mod probes;
mod races;
mod regions;
mod relay;
mod restarts;
mod seats;
mod steps;
