//! Dedicated servers.

use muster_shared::{
    Outcome,
    control::Command,
    http::{ServerEvent, ServerRegistration},
    room::RoomId,
    ticket::{Door, TicketError},
};
use serde_json::{Value, json};

use super::{SERVER_ENDPOINT, now};
use crate::{
    fake_mediator::FakeMediator,
    service::{Answer, Service, until},
};

fn duel() -> Value {
    json!({"match": {"capacity": 2}, "dedicated": true})
}

async fn report(s: &Service, server: &ServerRegistration, room: RoomId, body: Value) -> Answer {
    s.http.call(&format!("PUT /v1/servers/{}/rooms/{room}", server.id), &server.lease, body).await
}

#[tokio::test]
async fn a_server_hears_of_its_players_admits_them_offline_and_reports_their_seats() {
    let mut s = Service::start().await;
    let server = s.present_server(json!({"modes": ["duel"]})).await;
    let (old, ada, bob) =
        (s.seat("ada", duel()).await, s.seat("ada", duel()).await, s.seat("bob", duel()).await);
    let (room, mut door) = (bob.room.id, Door::new(&server));
    assert_eq!(json!(bob.endpoint), json!({"enet": SERVER_ENDPOINT, "certificate_hashes": []}));
    assert_eq!((old.room.id, bob.room.free, bob.room.label.mode.as_str()), (room, 0, "duel"));
    s.ask_for_seat("cat", json!({"room": room})).await.refused(409, "full", "no free seat");
    s.ask_for_seat("cat", duel()).await.refused(503, "unavailable", "room to spare");

    let told = s.server_events(&server, 1).await;
    assert!(matches!(&told.events[0], ServerEvent::RoomOpened { room: opened } if opened.id == room));
    assert!(
        matches!(&told.events[1], ServerEvent::Expect { person, .. } if person.user_id.as_deref() == Some("ada"))
    );
    told.events.iter().for_each(|event| door.follow(event));
    assert_eq!(door.admit(old.ticket.expose(), now()), Err(TicketError::Spent));
    for seat in [&ada, &bob] {
        assert_eq!(door.admit(seat.ticket.expose(), now()).map(|claims| claims.subject), Ok(seat.subject));
    }
    report(&s, &server, room, json!(door.report(room))).await.expect(204);
    assert_eq!(s.rooms("dedicated=true").await[0]["players"], 2);
    let three = json!({"seated": [ada.subject, bob.subject, "00".repeat(16)]});
    report(&s, &server, room, three).await.refused(400, "invalid_request", "2 seats");

    report(&s, &server, room, json!({"seated": [ada.subject], "open": false})).await.expect(204);
    s.ask_for_seat("cat", json!({"room": room})).await.refused(409, "closed", "no new members");
    report(&s, &server, room, json!({"seated": []})).await.expect(204);
    assert_eq!(
        s.server_events(&server, told.next).await.events.last(),
        Some(&ServerEvent::RoomClosed { room })
    );
    assert_ne!(s.seat("cat", duel()).await.room.id, room);
}

#[tokio::test]
async fn a_server_gets_rooms_only_of_its_modes_and_only_while_it_is_present() {
    let mut s = Service::start().await;
    s.register_server(json!({})).await;
    s.ask_for_seat("ada", duel()).await.refused(503, "unavailable", "no dedicated server");
    let server = s.present_server(json!({"modes": ["duel"], "max_rooms": 4})).await;
    let race = json!({"match": {"mode": "race"}, "dedicated": true});
    s.ask_for_seat("ada", race).await.refused(503, "unavailable", "this mode");
    let room = s.seat("ada", duel()).await.room.id;

    s.see_server(&server, 0).await;
    until(async || s.rooms("dedicated=true").await.is_empty()).await;
    s.ask_for_seat("bob", duel()).await.refused(503, "unavailable", "no dedicated server");
    s.ask_for_seat("bob", json!({"room": room})).await.refused(409, "host_unreachable", "mediator");
}

#[tokio::test]
async fn a_revoked_player_loses_seat_and_ticket() {
    let mut s = Service::start().await;
    let server = s.present_server(json!({})).await;
    let (_, mal) = (s.seat("ada", duel()).await, s.seat("mal", duel()).await);
    s.revoke_user("mal").await;
    let (events, mut door) = (s.server_events(&server, 1).await.events, Door::new(&server));
    let expel = ServerEvent::Expel { room: mal.room.id, subject: mal.subject, outcome: Outcome::Revoked };
    assert_eq!(events.last(), Some(&expel));
    events.iter().for_each(|event| door.follow(event));
    assert_eq!(door.admit(mal.ticket.expose(), now()), Err(TicketError::Spent));
    assert_eq!(s.seat("bob", duel()).await.room.id, mal.room.id);
}

#[tokio::test]
async fn a_lease_is_renewed_survives_the_mediator_and_ends() {
    let mut s = Service::with(|config| config.lobby.max_servers = 1).await;
    let server = s.present_server(json!({})).await;
    s.http.call("POST /v1/servers", &s.key, json!({})).await.refused(503, "overloaded", "max_servers");
    s.mediator.hang_up().await;
    s.mediator = FakeMediator::accept(&s.control).await;
    let granted = s.mediator.command().await;
    assert!(matches!(granted, Command::GrantServerPresence(grant) if grant.capability == server.presence));
    s.seat("ada", duel()).await;

    s.setup.config.lease_seconds = 1;
    s.api.reload(&s.setup).unwrap();
    let renew = format!("POST /v1/servers/{}/renew", server.id);
    s.http.bare(&renew, &server.lease).await.expect(200);
    let rooms = async || s.operate("GET /v1/ops/rooms", json!({})).await.expect(200)["rooms"] == json!([]);
    until(rooms).await;
    s.http.bare(&renew, &server.lease).await.refused(401, "unauthorized", "get a new one");
    s.http.call("POST /v1/servers", &s.key, json!({})).await.expect(201);
}
