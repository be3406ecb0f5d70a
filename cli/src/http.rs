//! The HTTP client of the commands that do not go through the SDK.

use reqwest::{ClientBuilder, redirect::Policy};

/// Follows no redirect, which could carry a credential elsewhere.
pub(crate) fn client() -> ClientBuilder {
    // This fails only if a provider is installed already.
    #[allow(deprecated, reason = "ring is already here, and builds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().redirect(Policy::none())
}
