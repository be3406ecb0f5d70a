//! From the lobby to a seat: on the gateway, and on a dedicated server that the mediator has seen.

use std::{net::TcpStream, time::SystemTime};

use muster_load::service::{DEADLINE, Service};
use muster_shared::{
    Role,
    http::{RoomTicket, ServerEvent, ServerEvents, ServerRegistration},
    room::kind,
    ticket::Door,
    wire::Kind,
};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{Message, WebSocket, client};

use crate::{
    raw::{self, Bearer, Socket},
    rig,
};

fn connect(url: &str) -> WebSocket<TcpStream> {
    let stream = TcpStream::connect(url.split('/').nth(2).unwrap()).unwrap();
    stream.set_read_timeout(Some(DEADLINE)).unwrap();
    client(url, stream).unwrap().0
}

fn ask(lobby: &mut WebSocket<TcpStream>, message: &Value) -> Value {
    lobby.send(message.to_string().into()).unwrap();
    serde_json::from_str(lobby.read().unwrap().to_text().unwrap()).unwrap()
}

fn guest_in_lobby(service: &Service) -> WebSocket<TcpStream> {
    let mut lobby = connect(&format!("{}/v1/lobby", service.api.replacen("http", "ws", 1)));
    ask(&mut lobby, &json!({"type": "HELLO", "version": 1}));
    assert_eq!(ask(&mut lobby, &json!({"type": "AUTH", "tenant": service.tenant}))["type"], "AUTH_OK");
    lobby
}

fn seat(lobby: &mut WebSocket<TcpStream>, dedicated: bool) -> RoomTicket {
    let answer =
        ask(lobby, &json!({"type": "JOIN_ROOM_REQUEST", "match": {"capacity": 2}, "dedicated": dedicated}));
    serde_json::from_value(answer.clone()).unwrap_or_else(|_| panic!("{answer}"))
}

/// Skips to the body of the next envelope of this kind.
fn next(room: &mut WebSocket<TcpStream>, kind: u16) -> Vec<u8> {
    loop {
        if let Message::Binary(envelope) = room.read().unwrap()
            && envelope[4..6] == kind.to_be_bytes()
        {
            return envelope[6..].to_vec();
        }
    }
}

/// The connection, and its `AUTH_RESULT`.
fn present(seat: &RoomTicket) -> (WebSocket<TcpStream>, Vec<u8>) {
    let (mut room, ticket) =
        (connect(seat.endpoint.websocket.as_ref().unwrap()), seat.ticket.expose().as_bytes());
    room.send(
        [&(ticket.len() as u32 + 2).to_be_bytes()[..], &kind::AUTH.to_be_bytes(), ticket].concat().into(),
    )
    .unwrap();
    let result = next(&mut room, kind::AUTH_RESULT);
    (room, result)
}

#[test]
fn a_ticket_seats_its_player_on_the_gateway_once_until_they_are_revoked() {
    let service = rig::service();
    rig::eventually("the API has its gateway", || service.metric("muster_api_gateway_up").unwrap() == 1);
    let mut lobby = guest_in_lobby(&service);
    let (old, fresh) = (seat(&mut lobby, false), seat(&mut lobby, false));
    assert_eq!(present(&old).1, [2, 0]);
    let (mut room, result) = present(&fresh);
    assert_eq!(result, [1]);
    assert_eq!(next(&mut room, kind::ROOM_JOINED)[..8], old.room.id.0.to_be_bytes());
    assert_eq!(present(&fresh).1, [2, 0]);

    let others = [(); 2].map(|()| seat(&mut guest_in_lobby(&service), false).room.id == fresh.room.id);
    assert_eq!(others, [true, false]);
    raw::send(
        &service.api,
        "POST /v1/revocations",
        &service.key,
        &json!({"subject": fresh.subject}).to_string(),
    );
    assert_eq!(next(&mut room, kind::CLOSE)[0], muster_shared::Outcome::Revoked as u8);
}

#[test]
fn players_are_sent_to_where_the_mediator_saw_a_dedicated_server() {
    let service = rig::service();
    let registered = raw::send(&service.api, "POST /v1/servers", &service.key, "{}");
    let server: ServerRegistration = serde_json::from_str(&registered).unwrap();
    rig::eventually("the mediator holds the presence", || {
        service.metric("muster_mediator_presences").unwrap() > 0
    });
    let mut presence = Bearer::new(Kind::Presence, &server.presence, Role::Host, server.tenant_id);
    let socket = Socket::new(&service, presence.clone());
    socket.take_challenge(&mut presence);
    socket.send(&presence.seal());
    let told =
        raw::get(&service, &format!("/v1/servers/{}/events?wait=20", server.id), server.lease.expose());
    let told: ServerEvents = serde_json::from_str(&told).unwrap();
    assert_eq!(told.events, [ServerEvent::Listed { endpoint: socket.address() }]);

    let seat = seat(&mut guest_in_lobby(&service), true);
    assert_eq!(seat.endpoint.enet, Some(socket.address().to_string()));
    let claims = Door::new(&server).admit(seat.ticket.expose(), SystemTime::now().into()).unwrap();
    assert_eq!((claims.room, claims.subject), (seat.room.id, seat.subject));
}
