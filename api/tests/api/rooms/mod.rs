//! The lobby, rooms on the gateway and on dedicated servers, and the gateway's link.

pub(crate) mod client;
mod link;
mod lobby;
mod matchmaking;
mod servers;

use std::time::{Duration, SystemTime};

use muster_shared::{
    Timestamp, Token,
    control::{Command, Event},
    http::{RoomTicket, ServerEvent, ServerEvents, ServerRegistration},
};
use serde_json::{Value, json};

use crate::service::{Answer, Http, OPERATOR_KEY, Service, merged};

const SERVER_ENDPOINT: &str = "198.51.100.7:7777";

fn now() -> Timestamp {
    SystemTime::now().into()
}

impl Service {
    async fn token_of(&self, user_id: &str) -> Token {
        let issued =
            self.http.call("POST /v1/tokens", &self.key, json!({"user_id": user_id})).await.expect(200);
        Token::new(issued["token"].as_str().unwrap())
    }

    async fn revoke_user(&self, user_id: &str) {
        self.http.call("POST /v1/revocations", &self.key, json!({"user_id": user_id})).await.expect(200);
    }

    async fn ask_for_seat(&self, user_id: &str, wish: Value) -> Answer {
        self.http.call("POST /v1/rooms/tickets", &self.key, merged(wish, json!({"user_id": user_id}))).await
    }

    pub(crate) async fn seat(&self, user_id: &str, wish: Value) -> RoomTicket {
        serde_json::from_value(self.ask_for_seat(user_id, wish).await.expect(201)).unwrap()
    }

    async fn rooms(&self, query: &str) -> Vec<Value> {
        let page = self.http.bare(&format!("GET /v1/rooms?{query}"), &self.key).await.expect(200);
        page["rooms"].as_array().unwrap().clone()
    }

    async fn operate(&self, route: &str, body: Value) -> Answer {
        Http::new(self.api.operator_address(), [127, 0, 0, 1])
            .call(route, &Token::new(OPERATOR_KEY), body)
            .await
    }

    /// Without a mediator to wait for, the operator's questions are answered at once.
    async fn lose_mediator(&mut self) {
        std::fs::remove_file(&self.setup.control_socket).unwrap();
        self.mediator.hang_up().await;
        self.http.await_readiness(503).await;
    }

    async fn register_server(&mut self, body: Value) -> ServerRegistration {
        let answer = self.http.call("POST /v1/servers", &self.key, body).await.expect(201);
        let server: ServerRegistration = serde_json::from_value(answer).unwrap();
        let Command::GrantServerPresence(grant) = self.mediator.command().await else { panic!("no grant") };
        assert_eq!((&grant.capability, grant.session.as_bytes()), (&server.presence, server.id.as_bytes()));
        server
    }

    async fn see_server(&mut self, server: &ServerRegistration, fresh_seconds: u64) {
        let (endpoint, fresh_until) =
            (SERVER_ENDPOINT.parse().unwrap(), now() + Duration::from_secs(fresh_seconds));
        self.mediator
            .tell(Event::ServerSeen { tenant: server.tenant_id, server: server.id, endpoint, fresh_until })
            .await;
    }

    /// A server that can be given rooms. Its first event has been read.
    pub(crate) async fn present_server(&mut self, body: Value) -> ServerRegistration {
        let server = self.register_server(body).await;
        self.see_server(&server, 600).await;
        let endpoint = SERVER_ENDPOINT.parse().unwrap();
        assert_eq!(self.server_events(&server, 0).await.events, [ServerEvent::Listed { endpoint }]);
        server
    }

    async fn server_events(&self, server: &ServerRegistration, after: u64) -> ServerEvents {
        let route = format!("GET /v1/servers/{}/events?after={after}", server.id);
        serde_json::from_value(self.http.bare(&route, &server.lease).await.expect(200)).unwrap()
    }
}
