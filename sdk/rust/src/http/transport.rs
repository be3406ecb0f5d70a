//! One HTTP exchange, and what its failure means.

use std::{error::Error as _, time::Duration};

use muster_shared::{Outcome, Token, http::Problem};
use reqwest::{Certificate, RequestBuilder, Response, Url, header};
use serde::de::DeserializeOwned;

use crate::{ClientOptions, Error};

/// An event stream carries a keep-alive every 10 s, so one that is silent for this long is dead.
const STREAM_TIMEOUT: Duration = Duration::from_secs(25);

/// The URL without a trailing slash or `/v1`.
pub(super) fn base_url(url: &str) -> Result<String, Error> {
    let fits = |url: &Url| {
        matches!(url.scheme(), "http" | "https") && url.password().is_none() && url.query().is_none()
    };
    let url = Url::parse(url.trim()).ok().filter(fits).ok_or_else(|| {
        Error::new(Outcome::InvalidRequest, "the API's URL must look like http://HOST:PORT or https://HOST")
    })?;
    Ok(url.as_str().trim_end_matches('/').trim_end_matches("/v1").to_owned())
}

pub(super) fn is_encrypted(base: &str) -> bool {
    base.starts_with("https:")
}

/// A pool of connections for URLs with the scheme of `base`.
pub(crate) fn pool(base: &str, options: &ClientOptions) -> Result<reqwest::Client, Error> {
    // This fails only if the game has installed a provider of its own, which then serves.
    #[allow(deprecated, reason = "ring is already here, and builds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder =
        reqwest::Client::builder().read_timeout(STREAM_TIMEOUT).redirect(reqwest::redirect::Policy::none());
    match (is_encrypted(base), options.ca_pem.as_deref().map(authorities).transpose()?) {
        // A proxy would see the credentials, and the machine's root certificates are not needed.
        (false, _) => builder.no_proxy().tls_certs_only([]).build().map_err(|error| unreachable(&error)),
        (true, Some(roots)) => builder.tls_certs_only(roots).build().map_err(|_| no_authority()),
        (true, None) => builder.build().map_err(|error| unreachable(&error)),
    }
}

fn authorities(pem: &str) -> Result<Vec<Certificate>, Error> {
    let roots = Certificate::from_pem_bundle(pem.trim_start_matches('\u{feff}').as_bytes());
    roots.ok().filter(|roots| !roots.is_empty()).ok_or_else(no_authority)
}

fn no_authority() -> Error {
    let detail = "the CA holds no usable certificate; give PEM text with a BEGIN CERTIFICATE line";
    Error::new(Outcome::InvalidRequest, detail)
}

pub(super) async fn send(mut request: RequestBuilder, token: Option<&Token>) -> Result<Response, Error> {
    if let Some(token) = token {
        if token.expose().is_empty() || !token.expose().bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::new(
                Outcome::Unauthorized,
                "the key or token is empty, or holds spaces or odd characters",
            ));
        }
        request = request.bearer_auth(token.expose());
    }
    let response = request.send().await.map_err(|error| unreachable(&error))?;
    if response.status().is_success() { Ok(response) } else { Err(refusal(response).await) }
}

pub(super) async fn json<T: DeserializeOwned>(response: Response) -> Result<T, Error> {
    // The cause is left out: it could quote a body that holds credentials.
    let detail = "the answer is cut short or is not the Muster API's; check the API's URL";
    response.json().await.map_err(|_| Error::new(Outcome::Unavailable, detail).unanswered())
}

pub(crate) async fn refusal(response: Response) -> Error {
    let status = response.status();
    let wait =
        response.headers().get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    let mut error = match response.json::<Problem>().await {
        Ok(problem) => Error::new(problem.code, problem.detail),
        Err(_) => {
            let detail =
                format!("got HTTP {status} from something that is not the Muster API; check the API's URL");
            let error = Error::new(Outcome::Unavailable, detail);
            // A proxy may have lost the answer on the way.
            if status.is_server_error() { error.unanswered() } else { error }
        }
    };
    error.retry_after = wait.map(Duration::from_secs);
    error
}

fn unreachable(error: &reqwest::Error) -> Error {
    let origin =
        error.url().map(|url| format!(" at {}", url.origin().ascii_serialization())).unwrap_or_default();
    let outcome = if error.is_timeout() { Outcome::TimedOut } else { Outcome::Unavailable };
    Error::new(outcome, format!("cannot reach the API{origin}: {}", explain(error))).unanswered()
}

/// The cause of a failed connection, and the remedy.
pub(crate) fn explain(error: &reqwest::Error) -> String {
    let cause = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    let cause = cause.map_or_else(|| error.to_string(), ToString::to_string);
    let remedy = match cause.contains("certificate") {
        true => {
            "check that the certificate is for this name, and that its CA is trusted; give a private CA with `ca_pem`"
        }
        false => "check that the service is running there",
    };
    format!("{cause}; {remedy}")
}
