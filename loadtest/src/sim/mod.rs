//! A seeded discrete-event simulator: the real mediator engine and SDK nodes on a modelled network.
//!
//! A [`World`] is one scenario, driven step by step. A [`Trial`] is one random join, which the [`oracle`]
//! judges, and a [`Summary`] is many of them. An [`Ordeal`] is one match under random restarts and partitions.

mod agenda;
mod api;
pub mod command;
mod game;
mod gateway;
mod mediator;
mod network;
pub mod oracle;
mod ordeal;
mod peer;
mod summary;
mod trace;
mod trial;
mod world;

pub use self::{
    api::Tenant,
    game::{Game, Receipt},
    gateway::{Bridges, GATEWAY},
    mediator::{NODES, is_mediator, node_at},
    network::{Allocation, Behaviour, Families, Filtering, NatKind, Packet, Site, SiteId, Weather},
    ordeal::Ordeal,
    peer::Peer,
    summary::Summary,
    trial::{Ending, Fault, Trial},
    world::{Player, World},
};
