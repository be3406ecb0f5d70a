//! Dedicated servers, which register at one node and are used through all.

use std::net::UdpSocket;

use anyhow::{Context, ensure};
use muster_load::service::{Fleet, Store, until};
use muster_sdk::{
    TicketError,
    rooms::{Dedicated, ServerEvent, ServerOptions},
};
use reqwest::Method;
use serde_json::json;

use super::{ask, guest, listed, named, operate, regional};
use crate::rig;

const SERVERS: &str = "muster_api_tenant_servers";

struct Server {
    muster: Dedicated,
    udp: UdpSocket,
}

impl Server {
    fn frame(&mut self) {
        let mut buffer = [0; 2048];
        while let Ok((length, from)) = self.udp.recv_from(&mut buffer) {
            self.muster.receive(from, &buffer[..length]);
        }
        while let Some(transmit) = self.muster.poll_transmit() {
            self.udp.send_to(&transmit.bytes, transmit.to).unwrap();
        }
    }

    #[track_caller]
    fn await_event(&mut self, wanted: impl Fn(&ServerEvent) -> bool) {
        let heard = || {
            self.frame();
            std::iter::from_fn(|| self.muster.poll_event()).find(&wanted).context("not yet")
        };
        until("the server hears", heard).unwrap();
    }
}

#[test]
fn a_server_is_used_through_any_node_and_registers_again_when_its_own_drains_or_dies() {
    let Some(store) = Store::single() else { return };
    let mut fleet = regional(&store, 3);
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    udp.set_nonblocking(true).unwrap();
    // The balancer spreads its requests over the nodes.
    let muster = rig::publisher(&fleet.api, fleet.node(0)).dedicated(ServerOptions::default());
    let (mut server, mut arena) = (Server { muster, udp }, named("arena"));
    arena.dedicated = true;
    let is_listed = |event: &ServerEvent| matches!(event, ServerEvent::Listed { .. });
    server.await_event(is_listed);
    let home = |fleet: &Fleet, but: Option<usize>| {
        let has_it = |&node: &usize| Some(node) != but && fleet.node(node).metric(SERVERS).unwrap() == 1;
        (0..3).find(has_it).unwrap()
    };

    let drained = home(&fleet, None);
    operate(fleet.node(drained), Method::PUT, "drain", &json!({"seconds": 600})).unwrap();
    server.await_event(is_listed);
    let (lost, lobbies) =
        (home(&fleet, Some(drained)), [0, 1, 2].map(|node| guest(fleet.node(node)).lobby()));
    let tickets = lobbies.each_ref().map(|lobby| ask(lobby, &arena).unwrap());
    let (room, left) = (tickets[0].room.id, 3 - drained - lost);
    assert!(tickets.iter().all(|ticket| ticket.room.id == room));
    let seated = server.muster.admit(tickets[0].ticket.expose()).unwrap();
    assert_eq!(server.muster.admit(tickets[0].ticket.expose()), Err(TicketError::Spent));
    let is_counted = || {
        server.frame();
        ensure!(listed(&lobbies[left], "named")?.iter().map(|room| room.players).eq([1]));
        Ok(())
    };
    until("another node shows its report", is_counted).unwrap();

    fleet.kill(lost).unwrap();
    server.await_event(|event| matches!(event, ServerEvent::Delisted(_)));
    server.muster.leave(seated.room, seated.subject);
    server.await_event(is_listed);
    assert_eq!(server.muster.admit(tickets[1].ticket.expose()), Err(TicketError::WrongHost));
    let again = ask(&lobbies[left], &arena).unwrap();
    assert_ne!(server.muster.admit(again.ticket.expose()).unwrap().room, room);
}
