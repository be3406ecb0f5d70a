//! The commands that use the operator's listener.

pub(crate) mod drain;
pub(crate) mod nodes;
pub(crate) mod trace;

use std::{fs, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use muster_shared::{Token, http::Problem};
use reqwest::{Certificate, Method, RequestBuilder, StatusCode, Url};
use serde::de::DeserializeOwned;

use crate::http;

const FROM_FILE: &str = "to load what `muster up` wrote, run: set -a; . DIR/credentials.env; set +a";
const PATIENCE: Duration = Duration::from_secs(15);

/// Which listener to use, and as whom.
#[derive(clap::Args)]
#[command(next_help_heading = "Service")]
struct Access {
    /// The URL of the operator's listener
    #[arg(long, env = "MUSTER_OPERATOR", value_name = "URL", hide_env_values = true)]
    operator: Option<String>,
    /// An operator key. Prefer the variable: other users can read a command line
    #[arg(long, env = "MUSTER_OPERATOR_KEY", value_name = "KEY", hide_env_values = true)]
    operator_key: Option<String>,
    /// A PEM file with the private CA to trust, in place of this machine's own
    #[arg(long, env = "MUSTER_CA_FILE", value_name = "FILE")]
    ca_file: Option<String>,
}

struct Listener {
    client: reqwest::Client,
    base: String,
    key: Token,
}

impl Access {
    fn listener(&self) -> Result<Listener> {
        let url = given(&self.operator).with_context(|| {
            format!("no operator URL: pass --operator or set MUSTER_OPERATOR; {FROM_FILE}")
        })?;
        let key = given(&self.operator_key)
            .with_context(|| format!("no operator key: set MUSTER_OPERATOR_KEY; {FROM_FILE}"))?;
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https") && url.password().is_none() && url.query().is_none()
        };
        let url = Url::parse(url).ok().filter(is_plain);
        let url =
            url.context("--operator (MUSTER_OPERATOR) must look like http://HOST:PORT or https://HOST")?;
        let mut client = http::client().timeout(PATIENCE);
        if url.scheme() == "http" {
            // A proxy would see the key.
            client = client.no_proxy().tls_certs_only([]);
        } else if let Some(path) = given(&self.ca_file) {
            let remedy = || format!("cannot use {path:?}; check --ca-file (MUSTER_CA_FILE)");
            client = client.tls_certs_only(authorities(path).with_context(remedy)?);
        }
        let base = url.as_str().trim_end_matches('/').to_owned();
        Ok(Listener { client: client.build()?, base, key: Token::new(key) })
    }
}

impl Listener {
    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}/v1/ops/{path}", self.base)).bearer_auth(self.key.expose())
    }
}

async fn answer<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    const ELSEWHERE: &str =
        "check that --operator (MUSTER_OPERATOR) is the operator's listener, not the public one";
    let response = request.send().await.map_err(|error| {
        let cause = anyhow!(error.without_url());
        anyhow!(
            "cannot reach the service: {cause:#}; check --operator (MUSTER_OPERATOR), and --ca-file for TLS"
        )
    })?;
    let (status, body) = (response.status(), response.bytes().await.map_err(reqwest::Error::without_url)?);
    if status.is_success() {
        return serde_json::from_slice(&body)
            .with_context(|| format!("the answer is not Muster's; {ELSEWHERE}"));
    }
    let Ok(Problem { code, detail, .. }) = serde_json::from_slice(&body) else {
        bail!("the answer is {status}; {ELSEWHERE}");
    };
    match status {
        StatusCode::UNAUTHORIZED => bail!("{code}: {detail}; check MUSTER_OPERATOR_KEY"),
        StatusCode::NOT_FOUND => bail!("{code}: {detail}; if that is unexpected, {ELSEWHERE}"),
        _ => bail!("{code}: {detail}"),
    }
}

fn authorities(path: &str) -> Result<Vec<Certificate>> {
    let certificates =
        Certificate::from_pem_bundle(fs::read_to_string(path)?.trim_start_matches('\u{feff}').as_bytes())?;
    ensure!(!certificates.is_empty(), "it holds no PEM certificate");
    Ok(certificates)
}

/// An empty variable counts as unset.
fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

/// The service's time, in UTC.
fn clock(time: muster_shared::Timestamp) -> String {
    let time = jiff::Timestamp::from_millisecond(time.0.cast_signed());
    time.map_or_else(|_| "an unknown time".into(), |time| format!("{time:.0}"))
}

/// `body`'s fields, named as an event.
fn event(name: &str, body: &impl serde::Serialize) -> serde_json::Value {
    let mut json = serde_json::json!(body);
    json["event"] = name.into();
    json
}
