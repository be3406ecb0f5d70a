//! A dedicated server's requests to the API.

use std::time::Duration;

use eventsource_stream::Eventsource;
use futures_util::{Stream, StreamExt};
use muster_shared::{
    Outcome, Token,
    http::{RegisterServer, Renewed, SeatReport, ServerEvent, ServerRegistration},
    room::RoomId,
    ticket::ServerId,
};
use parking_lot::Mutex;
use reqwest::{Method, RequestBuilder, Response, Url, header};
use serde::de::DeserializeOwned;

use crate::{ClientOptions, Error, http::transport, rooms::route};

const TIMEOUT: Duration = Duration::from_secs(10);

/// `/v1/servers`, called with a publisher key.
pub(super) struct Servers {
    http: reqwest::Client,
    url: Url,
    key: Token,
}

/// One server's routes, called with its lease.
pub(super) struct Lease<'a> {
    http: &'a reqwest::Client,
    url: String,
    token: Mutex<Token>,
}

impl Servers {
    pub(super) fn new(api_url: &str, key: &Token, options: &ClientOptions) -> Result<Self, Error> {
        let url = Url::parse(&route::url(api_url, "servers")).map_err(|error| {
            Error::new(Outcome::InvalidRequest, format!("the API's URL is malformed: {error}"))
        })?;
        let key = Token::new(key.expose().trim());
        if key.expose().is_empty() || !key.expose().bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::new(
                Outcome::Unauthorized,
                "the key is empty, or holds spaces or odd characters",
            ));
        }
        Ok(Self { http: transport::pool(url.as_str(), options)?, url, key })
    }

    pub(super) async fn register(&self, body: &RegisterServer) -> Result<ServerRegistration, Error> {
        json(send(self.http.post(self.url.clone()).timeout(TIMEOUT).json(body), self.key.clone()).await?)
            .await
    }

    pub(super) fn lease(&self, server: ServerId, token: Token) -> Lease<'_> {
        Lease { http: &self.http, url: format!("{}/{server}", self.url), token: token.into() }
    }
}

impl Lease<'_> {
    pub(super) async fn renew(&self) -> Result<Renewed, Error> {
        let renewed: Renewed = json(self.send(self.request(Method::POST, "/renew")).await?).await?;
        *self.token.lock() = renewed.lease.clone();
        Ok(renewed)
    }

    pub(super) async fn remove(&self) -> Result<(), Error> {
        self.send(self.request(Method::DELETE, "")).await.map(drop)
    }

    pub(super) async fn report(&self, room: RoomId, body: &SeatReport) -> Result<(), Error> {
        self.send(self.request(Method::PUT, &format!("/rooms/{room}")).json(body)).await.map(drop)
    }

    /// The events that are numbered above `after`, each with its number, until the stream breaks.
    pub(super) async fn events(
        &self,
        after: u64,
    ) -> Result<impl Stream<Item = (u64, ServerEvent)> + Unpin, Error> {
        let request = self.http.get(format!("{}/events?after={after}", self.url));
        let response = self.send(request.header(header::ACCEPT, "text/event-stream")).await?;
        let read = |event: eventsource_stream::Event| {
            Some((event.id.parse().ok()?, serde_json::from_str(&event.data).unwrap_or(ServerEvent::Unknown)))
        };
        Ok(response
            .bytes_stream()
            .eventsource()
            .scan((), move |(), event| std::future::ready(event.ok().and_then(read))))
    }

    fn request(&self, method: Method, rest: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{rest}", self.url)).timeout(TIMEOUT)
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, Error> {
        let token = self.token.lock().clone();
        send(request, token).await
    }
}

async fn send(request: RequestBuilder, token: Token) -> Result<Response, Error> {
    let response = request.bearer_auth(token.expose()).send().await.map_err(|error| {
        Error::new(Outcome::Unavailable, format!("cannot reach the API: {}", transport::explain(&error)))
    })?;
    if response.status().is_success() { Ok(response) } else { Err(transport::refusal(response).await) }
}

async fn json<T: DeserializeOwned>(response: Response) -> Result<T, Error> {
    // The cause is left out: it could quote a body that holds credentials.
    let detail = "the answer is cut short or is not the Muster API's; check the API's URL";
    response.json().await.map_err(|_| Error::new(Outcome::Unavailable, detail))
}
