//! Requests to a studio's servers: for its keys, to its verifier, to its webhooks and from its game logic.

mod signature;

use std::{
    error::Error,
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    time::SystemTime,
};

use muster_shared::Timestamp;
use reqwest::{Client, RequestBuilder, Response, StatusCode, Url, header, redirect};

pub use self::signature::{Message, SigningKeys, new_webhook_secret};
use crate::ConfigError;

/// A URL that an operator configured. It prints as its origin, since the rest may hold a secret.
pub struct Destination {
    url: Url,
    client: Client,
}

impl Destination {
    /// Checks the URL in the setting `key`. Errors never quote it.
    pub fn parse(key: &'static str, text: &str) -> Result<Url, ConfigError> {
        let url = Url::parse(text.trim()).map_err(|error| {
            ConfigError::new(key, format!("this is no URL ({error}); write https://HOST/PATH"))
        })?;
        if url.scheme() == "https" || (url.scheme() == "http" && is_loopback(&url)) {
            return Ok(url);
        }
        Err(ConfigError::new(key, "the URL is not encrypted; use https://, or http:// to a loopback address"))
    }

    /// Checks the URL likewise, and sets up a client for it.
    pub fn new(key: &'static str, text: &str) -> Result<Self, ConfigError> {
        let url = Self::parse(key, text)?;
        // This fails only if the process has a provider already, which then serves.
        #[allow(deprecated, reason = "ring is already here, and builds with a C compiler alone")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = Client::builder()
            .redirect(redirect::Policy::none())
            .user_agent(concat!("muster/", env!("CARGO_PKG_VERSION")));
        if is_loopback(&url) {
            // Neither a proxy nor a resolver may carry the request off this machine.
            let loopback = [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()];
            builder =
                builder.no_proxy().resolve_to_addrs("localhost", &loopback.map(|ip| SocketAddr::new(ip, 0)));
        }
        if url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
        let client = builder.build().map_err(|error| {
            let cause = Failure::from(error);
            ConfigError::new(key, format!("cannot set up TLS: {cause}; install the system's CA certificates"))
        })?;
        Ok(Self { url, client })
    }

    /// The whole URL, which is not for logs.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// An unsigned GET.
    pub fn get(&self) -> RequestBuilder {
        self.client.get(self.url.clone())
    }

    /// A POST of `message`, signed as of now.
    pub fn post(&self, message: &Message, keys: &SigningKeys) -> RequestBuilder {
        let seconds = Timestamp::from(SystemTime::now()).0 / 1000;
        self.client
            .post(self.url.clone())
            .header(header::CONTENT_TYPE, "application/json")
            .header("webhook-id", &message.id)
            .header("webhook-timestamp", seconds)
            .header("webhook-signature", keys.sign(message, seconds))
            .body(message.body.clone())
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url.origin().ascii_serialization())
    }
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost"
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback())
}

/// The body of a 200 answer, if it is no longer than `most_bytes`.
pub async fn read_body(mut response: Response, most_bytes: usize) -> Result<Vec<u8>, Failure> {
    if response.status() != StatusCode::OK {
        return Err(Failure::Status(response.status()));
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > most_bytes {
            return Err(Failure::TooLarge(most_bytes));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body).to_vec())
}

/// Why a request came to nothing. It holds nothing of the URL or of either body, so it can be logged.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// No answer came.
    #[error("{0}")]
    Transport(String),
    /// The status was not the one expected.
    #[error("it answered {0}")]
    Status(StatusCode),
    /// The body was over this limit.
    #[error("its answer is over {0} bytes")]
    TooLarge(usize),
    /// The body was not what this describes.
    #[error("its answer is not {0}")]
    Content(&'static str),
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
        let causes: Vec<_> = causes.map(ToString::to_string).collect();
        Self::Transport(causes.join(": ").replace(char::is_control, " "))
    }
}
