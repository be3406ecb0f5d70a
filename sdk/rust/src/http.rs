//! An async client of the control API, one method to a route. It runs on any tokio runtime.

use std::{error::Error as _, sync::Arc, time::Duration};

use eventsource_stream::Eventsource;
use futures_util::{Stream, StreamExt};
use muster_shared::{
    AttemptId, Outcome, SessionId, Token,
    http::{
        HostEvent, JoinRequest, JoinResponse, Listing, OutcomeReport, Page, PlayerToken, Probe, Problem,
        Readiness, Register, Registration, Renewal, TokenRequest, Update,
    },
};
use reqwest::{Method, RequestBuilder, Response, Url, header};
use serde::de::DeserializeOwned;

use crate::{Browse, Credential, Error, Health};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// An event stream carries a keep-alive every 10 s, so one that is silent for this long is dead.
const STREAM_TIMEOUT: Duration = Duration::from_secs(25);

/// The API at one URL, called with one credential. Clones share connections and a guest's token.
#[derive(Clone, Debug)]
pub struct Api {
    http: reqwest::Client,
    base: Arc<str>,
    credential: Credential,
    guest_token: Arc<tokio::sync::Mutex<Option<Token>>>,
}

impl Api {
    /// Checks the URL, and connects to nothing yet.
    pub fn new(url: &str, credential: Credential) -> Result<Self, Error> {
        let parsed = Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let parsed =
            parsed.filter(|url| url.password().is_none() && url.query().is_none()).ok_or_else(|| {
                Error::new(
                    Outcome::InvalidRequest,
                    "the API's URL must look like http://HOST:PORT or https://HOST",
                )
            })?;
        // This fails only if the game has installed a provider of its own, which then serves.
        #[allow(deprecated, reason = "ring is already here, and builds with a C compiler alone")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = reqwest::Client::builder()
            .read_timeout(STREAM_TIMEOUT)
            .redirect(reqwest::redirect::Policy::none());
        if parsed.scheme() == "http" {
            // A proxy would see the credentials, and the machine's root certificates are not needed.
            builder = builder.no_proxy().tls_certs_only([]);
        }
        let http = builder.build().map_err(|error| unreachable(&error))?;
        Ok(Self {
            http,
            base: parsed.as_str().trim_end_matches('/').trim_end_matches("/v1").into(),
            credential,
            guest_token: Arc::default(),
        })
    }

    /// The same API and connections, with another credential.
    pub fn with_credential(&self, credential: Credential) -> Self {
        Self { credential, guest_token: Arc::default(), ..self.clone() }
    }

    /// Succeeds if the service is ready for joins. It uses no credential.
    pub async fn health(&self) -> Result<Health, Error> {
        let response =
            send(self.http.get(format!("{}/readyz", self.base)).timeout(REQUEST_TIMEOUT), None).await?;
        let address = response.remote_addr();
        Ok(Health { address, backend: json::<Readiness>(response).await?.backend })
    }

    /// A capability for asking the mediator how it sees a socket.
    pub async fn probe(&self) -> Result<Probe, Error> {
        self.call(|| self.request(Method::POST, "probes")).await
    }

    /// A token for one of the studio's players. It needs a publisher key.
    pub async fn player_token(&self, user_id: &str) -> Result<PlayerToken, Error> {
        let body = TokenRequest { user_id: Some(user_id.to_owned()), ..TokenRequest::default() };
        self.call(|| self.request(Method::POST, "tokens").json(&body)).await
    }

    /// One page of listings.
    pub async fn browse(&self, query: &Browse) -> Result<Page, Error> {
        self.call(|| self.request(Method::GET, "sessions").query(query)).await
    }

    /// Registers a listing.
    pub async fn register(&self, body: &Register) -> Result<Registration, Error> {
        self.call(|| self.request(Method::POST, "sessions").json(body)).await
    }

    /// Asks for an attempt.
    pub async fn join(&self, body: &JoinRequest) -> Result<JoinResponse, Error> {
        self.call(|| self.request(Method::POST, "joins").json(body)).await
    }

    /// Renews a lease.
    pub async fn renew(&self, session: SessionId, lease: &Token) -> Result<Renewal, Error> {
        json(send(self.request(Method::POST, &format!("sessions/{session}/renew")), Some(lease)).await?).await
    }

    /// Changes a listing.
    pub async fn update(&self, session: SessionId, lease: &Token, body: &Update) -> Result<Listing, Error> {
        json(send(self.request(Method::PATCH, &format!("sessions/{session}")).json(body), Some(lease)).await?)
            .await
    }

    /// Removes a listing.
    pub async fn remove(&self, session: SessionId, lease: &Token) -> Result<(), Error> {
        send(self.request(Method::DELETE, &format!("sessions/{session}")), Some(lease)).await.map(drop)
    }

    /// Reports an attempt's outcome, with the host's lease or the client's report token.
    pub async fn report(&self, attempt: AttemptId, token: &Token, body: &OutcomeReport) -> Result<(), Error> {
        send(self.request(Method::POST, &format!("joins/{attempt}/outcome")).json(body), Some(token))
            .await
            .map(drop)
    }

    /// Streams a host's events that are numbered above `after`, each with its number, until the stream breaks.
    pub async fn events(
        &self,
        session: SessionId,
        lease: &Token,
        after: u64,
    ) -> Result<impl Stream<Item = (u64, HostEvent)> + Unpin + use<>, Error> {
        let request = self.http.get(format!("{}/v1/sessions/{session}/events", self.base));
        let request = request.query(&[("after", after)]).header(header::ACCEPT, "text/event-stream");
        let events = send(request, Some(lease)).await?.bytes_stream().eventsource();
        Ok(events.scan((), |(), event| {
            let read = |event: eventsource_stream::Event| {
                Some((
                    event.id.parse().ok()?,
                    serde_json::from_str(&event.data).unwrap_or(HostEvent::Unknown),
                ))
            };
            std::future::ready(event.ok().and_then(read))
        }))
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}/v1/{path}", self.base)).timeout(REQUEST_TIMEOUT)
    }

    /// Calls with this client's own credential. A guest whose token has lapsed gets a new one.
    async fn call<T: DeserializeOwned>(&self, request: impl Fn() -> RequestBuilder) -> Result<T, Error> {
        let token = self.token(None).await?;
        let response = match (send(request(), Some(&token)).await, &self.credential) {
            (Err(error), Credential::Guest { .. }) if error.outcome() == Outcome::Unauthorized => {
                send(request(), Some(&self.token(Some(&token)).await?)).await
            }
            (result, _) => result,
        };
        json(response?).await
    }

    async fn token(&self, lapsed: Option<&Token>) -> Result<Token, Error> {
        let tenant = match &self.credential {
            Credential::Token(token) => return Ok(token.clone()),
            Credential::Guest { tenant } => tenant,
        };
        let mut cached = self.guest_token.lock().await;
        if let Some(token) = cached.as_ref().filter(|token| Some(*token) != lapsed) {
            return Ok(token.clone());
        }
        let body = TokenRequest { tenant: Some(tenant.clone()), ..TokenRequest::default() };
        let issued: PlayerToken =
            json(send(self.request(Method::POST, "tokens").json(&body), None).await?).await?;
        Ok(cached.insert(issued.token).clone())
    }
}

async fn send(mut request: RequestBuilder, token: Option<&Token>) -> Result<Response, Error> {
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

async fn json<T: DeserializeOwned>(response: Response) -> Result<T, Error> {
    // The cause is left out: it could quote a body that holds credentials.
    let detail = "the answer is cut short or is not the Muster API's; check the API's URL";
    response.json().await.map_err(|_| Error::new(Outcome::Unavailable, detail))
}

async fn refusal(response: Response) -> Error {
    let status = response.status();
    let wait =
        response.headers().get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    let mut error = match response.json::<Problem>().await {
        Ok(problem) => Error::new(problem.code, problem.detail),
        Err(_) => Error::new(
            Outcome::Unavailable,
            format!("got HTTP {status} from something that is not the Muster API; check the API's URL"),
        ),
    };
    error.retry_after = wait.map(Duration::from_secs);
    error
}

fn unreachable(error: &reqwest::Error) -> Error {
    let cause = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    let cause = cause.map_or_else(|| error.to_string(), ToString::to_string);
    let origin =
        error.url().map(|url| format!(" at {}", url.origin().ascii_serialization())).unwrap_or_default();
    let outcome = if error.is_timeout() { Outcome::TimedOut } else { Outcome::Unavailable };
    Error::new(
        outcome,
        format!("cannot reach the API{origin}: {cause}; check that the service is running there"),
    )
}
