//! The mediator's behaviour: its engine alone, and the whole daemon on real sockets.

mod engine;
mod grants;
mod settings;
mod sockets;
