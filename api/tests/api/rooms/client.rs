//! A lobby client that sends whatever the test says.

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::{net::TcpStream, time::timeout};
use tokio_tungstenite::{
    WebSocketStream, client_async,
    tungstenite::{Error, Message, client::IntoClientRequest},
};

use crate::service::{DEADLINE, Service, merged};

pub(crate) struct Client(pub(super) WebSocketStream<TcpStream>);

impl Client {
    pub(super) async fn open(s: &Service, origin: Option<&str>) -> Result<Self, Error> {
        let address = s.api.public_address();
        let mut request = format!("ws://{address}/v1/lobby").into_client_request()?;
        if let Some(origin) = origin {
            request.headers_mut().insert("origin", origin.parse().unwrap());
        }
        Ok(Self(client_async(request, TcpStream::connect(address).await?).await?.0))
    }

    pub(super) async fn greeted(s: &Service) -> Self {
        let mut client = Self::open(s, None).await.unwrap();
        assert_eq!(client.ask(json!({"type": "HELLO", "version": 1})).await["type"], "HELLO_ACK");
        client
    }

    /// The client, and the answer to its `AUTH`.
    pub(crate) async fn login(s: &Service, auth: Value) -> (Self, Value) {
        let mut client = Self::greeted(s).await;
        let answer = client.ask(merged(json!({"type": "AUTH"}), auth)).await;
        (client, answer)
    }

    pub(super) async fn guest(s: &Service) -> Self {
        let (client, answer) = Self::login(s, json!({"tenant": "demo/dev"})).await;
        assert_eq!(answer["type"], "AUTH_OK");
        client
    }

    pub(super) async fn ask(&mut self, message: Value) -> Value {
        self.send(message.to_string()).await;
        self.read().await
    }

    pub(super) async fn send(&mut self, message: impl Into<Message>) {
        self.0.send(message.into()).await.unwrap();
    }

    pub(super) async fn read(&mut self) -> Value {
        serde_json::from_str(self.message().await.to_text().unwrap()).unwrap()
    }

    /// The lobby gives this error, and closes.
    pub(super) async fn expect_close(mut self, code: &str, cause: &str) {
        let error = self.read().await;
        assert_eq!((&error["type"], &error["code"]), (&json!("ERROR"), &json!(code)), "{error}");
        assert!(error["detail"].as_str().unwrap().contains(cause), "{error} does not name {cause}");
        assert_eq!(self.close_frame().await.1, code);
    }

    pub(super) async fn close_frame(&mut self) -> (u16, String) {
        let Message::Close(Some(frame)) = self.message().await else { panic!("no close") };
        (frame.code.into(), frame.reason.to_string())
    }

    async fn message(&mut self) -> Message {
        loop {
            match timeout(DEADLINE, self.0.next()).await.unwrap().unwrap().unwrap() {
                Message::Ping(_) | Message::Pong(_) => {}
                message => return message,
            }
        }
    }
}
