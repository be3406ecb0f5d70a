//! Every call that this node serves, one a line.

use super::bus::Handler;

#[rustfmt::skip]
pub(super) const CALLS: &[Handler] = &[
    Handler::of::<crate::directory::replica::Published>(),
    Handler::of::<crate::directory::replica::Snapshot>(),
];
