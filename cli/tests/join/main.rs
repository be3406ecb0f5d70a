//! Joins between three real parties: `muster up`, a host and a client, over loopback sockets.

mod admission;
mod batches;
mod capabilities;
mod drivers;
mod enet;
mod junk;
mod listings;
mod raw;
mod recovery;
mod rig;
