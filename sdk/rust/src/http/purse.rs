//! A caller's credential, and the player token that it was exchanged for.

#![expect(clippy::disallowed_methods, reason = "a driver")]

use std::time::{Duration, Instant, UNIX_EPOCH};

use muster_shared::{
    Token,
    http::{PlayerToken, TokenRequest},
};
use reqwest::header;

use super::{REQUEST_TIMEOUT, transport};
use crate::{Credential, Error};

/// How long before its expiry a token is replaced, unless that is over a tenth of its life.
const MARGIN: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(super) struct Purse {
    /// Tokens come from the API that the game named, and serve in every region.
    http: reqwest::Client,
    url: String,
    credential: parking_lot::Mutex<Credential>,
    /// Held across an exchange, so that calls made at once share one.
    held: tokio::sync::Mutex<Option<Held>>,
}

#[derive(Debug)]
struct Held {
    token: Token,
    bought_with: Credential,
    /// Without it, the token is kept until it is refused.
    replace_at: Option<Instant>,
}

impl Purse {
    pub(super) fn new(http: reqwest::Client, base: &str, credential: Credential) -> Self {
        Self { http, url: format!("{base}/v1/tokens"), credential: credential.into(), held: None.into() }
    }

    pub(super) fn replace(&self, credential: Credential) {
        *self.credential.lock() = credential;
    }

    /// The bearer token to call with. It is `refused` again only if there is no other to be had.
    pub(super) async fn token(&self, refused: Option<&Token>) -> Result<Token, Error> {
        let mut slot = self.held.lock().await;
        let credential = self.credential.lock().clone();
        let mut request = TokenRequest::default();
        match credential.clone() {
            Credential::Token(token) => return Ok(token),
            Credential::Guest { tenant } => request.tenant = Some(tenant),
            Credential::Jwt { tenant, jwt } => (request.tenant, request.jwt) = (Some(tenant), Some(jwt)),
            Credential::Platform { tenant, platform, ticket } => {
                (request.tenant, request.platform) = (Some(tenant), Some(platform));
                request.ticket = Some(ticket);
            }
        }
        slot.take_if(|held| held.bought_with != credential || Some(&held.token) == refused);
        let Some(held) = slot.as_mut() else {
            return Ok(slot.insert(self.exchange(&request, credential).await?).token.clone());
        };
        if held.replace_at.is_some_and(|at| at <= Instant::now()) {
            // A platform's ticket may be good only once, and the old token still has a little time.
            match self.exchange(&request, credential).await {
                Ok(fresh) => *held = fresh,
                Err(_) => held.replace_at = None,
            }
        }
        Ok(held.token.clone())
    }

    async fn exchange(&self, request: &TokenRequest, bought_with: Credential) -> Result<Held, Error> {
        let request = self.http.post(&self.url).timeout(REQUEST_TIMEOUT).json(request);
        let response = transport::send(request, None).await?;
        // The token's life is told by the service's clock, as this machine's date may be anything.
        let date = response.headers().get(header::DATE).and_then(|date| date.to_str().ok());
        let issued_at = date.and_then(|date| httpdate::parse_http_date(date).ok());
        let PlayerToken { token, expires_at_ms, .. } = transport::json(response).await?;
        let expiry = UNIX_EPOCH.checked_add(Duration::from_millis(expires_at_ms.0));
        let life = expiry.zip(issued_at).and_then(|(expiry, issued)| expiry.duration_since(issued).ok());
        let replace_at = life.and_then(|life| Instant::now().checked_add(life - MARGIN.min(life / 10)));
        Ok(Held { token, bought_with, replace_at })
    }
}
