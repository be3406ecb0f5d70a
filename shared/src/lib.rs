//! The contracts that Muster's processes and SDKs share. Nothing here does I/O, reads a clock or draws
//! ambient randomness. `docs/protocol.md` in the repository describes the same formats in prose.

#![forbid(unsafe_code)]

#[macro_use]
mod macros;

mod blob;
pub mod control;
pub mod gateway;
pub mod http;
mod id;
mod key;
pub mod limits;
pub mod lobby;
mod network;
mod replay;
pub mod room;
mod standbys;
pub mod ticket;
mod time;
mod vocabulary;
pub mod wire;

pub use blob::Blob;
pub use id::{AttemptId, CapabilityId, Epoch, KeyId, SessionId, Shard, Subject, TenantId};
pub use key::{Capability, KeyHash, KeyRing, PeerKey, Secret, Token};
pub use macros::InvalidText;
pub use network::Network;
pub use replay::ReplayWindow;
pub use standbys::Standbys;
pub use time::Timestamp;
pub use vocabulary::{Mapping, Outcome, Path, RelayPolicy, Role};
