//! A dedicated server's requests. Each is made once, as its upkeep decides when to ask again.

use futures_util::Stream;
use muster_shared::{
    Token,
    http::{RegisterServer, Renewed, SeatReport, ServerEvent, ServerRegistration},
    room::RoomId,
};
use parking_lot::Mutex;
use reqwest::{Method, RequestBuilder, Response};

use super::{
    Api,
    transport::{json, send},
};
use crate::Error;

/// One server's routes, called with its lease.
pub(crate) struct ServerLease {
    api: Api,
    path: String,
    token: Mutex<Token>,
}

impl Api {
    pub(crate) async fn register_server(&self, body: &RegisterServer) -> Result<ServerRegistration, Error> {
        self.call_once(&|| self.request(Method::POST, "servers").json(body)).await
    }
}

impl ServerLease {
    pub(crate) fn new(api: Api, server: &ServerRegistration) -> Self {
        Self { api, path: format!("servers/{}", server.id), token: server.lease.clone().into() }
    }

    pub(crate) async fn renew(&self) -> Result<Renewed, Error> {
        let renewed: Renewed = json(self.send(self.request(Method::POST, "/renew")).await?).await?;
        *self.token.lock() = renewed.lease.clone();
        Ok(renewed)
    }

    pub(crate) async fn remove(&self) -> Result<(), Error> {
        self.send(self.request(Method::DELETE, "")).await.map(drop)
    }

    pub(crate) async fn report(&self, room: RoomId, body: &SeatReport) -> Result<(), Error> {
        self.send(self.request(Method::PUT, &format!("/rooms/{room}")).json(body)).await.map(drop)
    }

    /// The events that are numbered above `after`, each with its number, until the stream breaks.
    pub(crate) async fn events(
        &self,
        after: u64,
    ) -> Result<impl Stream<Item = (u64, ServerEvent)> + Unpin, Error> {
        self.api.stream(format!("{}/events", self.path), &self.token(), after, ServerEvent::Unknown).await
    }

    fn request(&self, method: Method, rest: &str) -> RequestBuilder {
        self.api.request(method, &format!("{}{rest}", self.path))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, Error> {
        send(request, Some(&self.token())).await
    }

    fn token(&self) -> Token {
        self.token.lock().clone()
    }
}
