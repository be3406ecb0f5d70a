//! Credentials.

mod credentials;
