//! The fleet's foundation, on real servers.

mod access;
mod bus;
mod fencing;
mod formats;
mod layouts;
mod records;
mod rig;

pub(super) use self::bus::{Echo, Hold, Note};
