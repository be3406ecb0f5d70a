//! Host, find and join Muster matches from a game.
//!
//! A [`Client`] talks to the service. Hosting or joining through it gives one of two things:
//!
//! - [`Managed`]: the SDK owns the socket, and the game sends and receives encrypted datagrams per peer.
//! - [`SharedSocket`]: the game owns the socket, and connects with its own transport.
//!
//! ```no_run
//! use std::time::Duration;
//! use muster_sdk::{Client, Credential, Event, JoinOptions};
//!
//! let client = Client::new("http://127.0.0.1:7350", Credential::Guest { tenant: "demo/dev".into() })?;
//! let game = client.join(JoinOptions::code("7KQ2M9XD"))?;
//! while let Some(event) = game.wait_event(Duration::from_secs(30)) {
//!     match event {
//!         Event::Connected { peer, .. } => game.send(peer, b"hello")?,
//!         Event::Datagram { bytes, .. } => println!("{} bytes", bytes.len()),
//!         Event::Failed(error) => return Err(error),
//!         _ => {}
//!     }
//! }
//! # Ok::<(), muster_sdk::Error>(())
//! ```
//!
//! Both are built on [`node`], a state machine with no I/O, and [`http`], an async client of the API. Tools
//! that bring their own I/O, such as load generators and simulators, use those two directly.

#![forbid(unsafe_code)]

mod bridge;
mod browse;
mod client;
mod error;
mod event;
pub mod http;
mod identity;
mod interfaces;
mod managed;
pub mod node;
mod options;
mod regions;
pub mod rooms;
mod session;
mod shared_socket;
mod survey;
mod upkeep;
mod websocket;

pub use browse::Browse;
pub use client::Client;
pub use error::Error;
pub use event::{Applicant, Asked, Decision, Event, PeerId, PeerStats};
pub use identity::Identity;
pub use managed::Managed;
pub use muster_shared::{
    Mapping, Outcome, Path, PeerKey, RelayPolicy, SessionId, Subject, Token,
    http::{Attributes, Listing, Page, Terms, Update, Visibility},
    ticket::TicketError,
};
pub use node::{Origin, Transmit};
pub use options::{ClientOptions, Credential, HostOptions, JoinOptions, Placement};
pub use regions::Region;
pub use shared_socket::{Refusal, SharedSocket};
pub use survey::{BridgeContact, Contact, Health, Reply, Survey};
