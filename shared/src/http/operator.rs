//! The bodies of the operator listener.
