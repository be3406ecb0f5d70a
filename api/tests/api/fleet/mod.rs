//! Several APIs on one real store.

mod membership;
mod operators;
mod rig;
mod sanctions;
