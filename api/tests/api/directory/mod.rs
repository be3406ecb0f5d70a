//! Listings and joins.

mod events;
mod filters;
mod joins;
mod listings;
mod probes;
mod relay;
