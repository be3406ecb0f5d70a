//! A studio's server on loopback, which records what it is asked and answers as the test says.

use std::sync::Arc;

use axum::{
    Router,
    http::{HeaderMap, StatusCode},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use muster_shared::Token;
use parking_lot::Mutex;
use ring::hmac;
use serde_json::Value;
use tokio::{net::TcpListener, sync::watch, task::JoinHandle};

use super::signer::seconds_now;
use crate::service::until;

#[derive(Clone)]
pub(super) struct Request {
    pub(super) headers: HeaderMap,
    pub(super) body: String,
}

impl Request {
    pub(super) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    /// Checks the request as a Standard Webhooks receiver would.
    pub(super) fn is_signed_with(&self, secret: &Token) -> bool {
        let header = |name: &str| self.headers[name].to_str().unwrap();
        let key = BASE64_STANDARD.decode(secret.expose().strip_prefix("whsec_").unwrap()).unwrap();
        let signed = [header("webhook-id"), header("webhook-timestamp"), &self.body].join(".");
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), signed.as_bytes());
        let expected = format!("v1,{}", BASE64_STANDARD.encode(tag));
        header("webhook-timestamp").parse::<u64>().unwrap().abs_diff(seconds_now()) < 300
            && header("webhook-signature").split(' ').any(|signature| signature == expected)
    }
}

pub(super) struct Studio {
    pub(super) url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    answer: watch::Sender<Option<(u16, String)>>,
    server: JoinHandle<()>,
}

impl Studio {
    /// It keeps requests waiting until it is given an answer.
    pub(super) async fn silent() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/hook", listener.local_addr().unwrap());
        let (requests, (answer, answers)) =
            (Arc::<Mutex<Vec<_>>>::default(), watch::channel(None::<(u16, String)>));
        let seen = requests.clone();
        let routes = Router::new().fallback(move |headers: HeaderMap, body: String| {
            let (mut answers, ready) = (answers.clone(), answers.borrow().clone());
            seen.lock().push(Request { headers, body });
            async move {
                let answer = match ready {
                    None => answers.wait_for(Option::is_some).await.ok().and_then(|answer| answer.clone()),
                    ready => ready,
                };
                let (status, body) = answer.unwrap_or((503, String::new()));
                (StatusCode::from_u16(status).unwrap(), [("location", "/moved")], body)
            }
        });
        let server = tokio::spawn(async { axum::serve(listener, routes).await.unwrap() });
        Self { url, requests, answer, server }
    }

    pub(super) async fn answering(status: u16, body: impl ToString) -> Self {
        let studio = Self::silent().await;
        studio.answer(status, body);
        studio
    }

    pub(super) fn answer(&self, status: u16, body: impl ToString) {
        self.answer.send_replace(Some((status, body.to_string())));
    }

    pub(super) fn count(&self) -> usize {
        self.requests.lock().len()
    }

    /// Waits for the request with this index.
    pub(super) async fn request(&self, index: usize) -> Request {
        until(async || self.count() > index).await;
        self.requests.lock()[index].clone()
    }
}

impl Drop for Studio {
    fn drop(&mut self) {
        self.server.abort();
    }
}
