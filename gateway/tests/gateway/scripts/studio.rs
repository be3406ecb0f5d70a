//! A studio's backend that answers only when a test tells it to.

use std::collections::HashMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use muster_gateway::{BackendConfig, Setup};
use muster_shared::Token;
use ring::hmac;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

use crate::fixture::{TENANT, soon};

const KEY: [u8; 32] = [7; 32];

pub(super) struct Studio(TcpListener);

pub(super) struct Request {
    pub(super) line: String,
    pub(super) json: Value,
    stream: BufReader<TcpStream>,
}

impl Studio {
    pub(super) async fn start() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").await.unwrap())
    }

    /// Becomes the backend of the game that `setup` has.
    pub(super) fn attach<'a>(&self, setup: &'a mut Setup) -> &'a mut BackendConfig {
        setup.secrets.insert("studio".into(), Token::new(format!("whsec_{}", BASE64_STANDARD.encode(KEY))));
        let url = format!("http://{}/muster/", self.0.local_addr().unwrap());
        let config = serde_json::from_value(json!({"url": url, "secret": "studio", "timeout_ms": 60_000}));
        setup.config.games.get_mut(TENANT).unwrap().backend.insert(config.unwrap())
    }

    /// The next request, whose signature must be good.
    pub(super) async fn request(&self) -> Request {
        let mut stream = BufReader::new(soon(self.0.accept()).await.unwrap().0);
        let (mut lines, mut headers) = ((&mut stream).lines(), HashMap::new());
        let line = lines.next_line().await.unwrap().unwrap();
        while let Some((name, value)) = lines.next_line().await.unwrap().unwrap().split_once(": ") {
            headers.insert(name.to_owned(), value.to_owned());
        }
        let mut body = vec![0; headers["content-length"].parse().unwrap()];
        stream.read_exact(&mut body).await.unwrap();
        let signed =
            [format!("{}.{}.", headers["webhook-id"], headers["webhook-timestamp"]).as_bytes(), &body]
                .concat();
        let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &KEY), &signed);
        assert_eq!(headers["webhook-signature"], format!("v1,{}", BASE64_STANDARD.encode(signature)));
        Request { line, json: serde_json::from_slice(&body).unwrap(), stream }
    }
}

impl Request {
    pub(super) async fn reply(mut self, status: u16, body: &str) {
        let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\nlocation: /elsewhere");
        let response = format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        // The gateway hangs up on an answer that is too large.
        let _ = self.stream.write_all(response.as_bytes()).await;
    }
}
