//! What a game sees through `muster host` and `muster join`.

use std::{
    collections::HashSet,
    net::{SocketAddr, UdpSocket},
    time::Duration,
};

use muster_load::service::{Process, Service};
use nix::sys::signal::Signal;

use crate::rig;

struct Match {
    server: UdpSocket,
    host: Process,
    code: String,
    service: Service,
}

impl Match {
    fn start() -> Self {
        Self::hosted_with(&[])
    }

    fn hosted_with(args: &[&str]) -> Self {
        let (service, server) = (rig::service(), rig::socket());
        let (host, code) = rig::host(&service, server.local_addr().unwrap(), args);
        Self { server, host, code, service }
    }

    /// A guest's tunnel, and a game client's socket that is connected to it.
    fn player(&self) -> (Process, UdpSocket) {
        let (tunnel, address) = rig::join(&self.service, &self.code);
        self.host.event("joined").unwrap();
        (tunnel, client_of(address))
    }

    /// As [`Self::player`], with more arguments, and the `connected` event too.
    fn player_with(&self, args: &[&str]) -> (Process, UdpSocket, serde_json::Value) {
        let tunnel = self.service.spawn_guest(&[&["join", &self.code, "--listen=0"], args].concat()).unwrap();
        let connected = tunnel.event("connected").unwrap();
        (tunnel, client_of(rig::text(&connected["listen"]).parse().unwrap()), connected)
    }

    fn echo_every_size(&self, client: &UdpSocket) {
        for length in 0..=2048_usize {
            let bytes: Vec<u8> = (0..length).map(|index| ((index + length) % 251) as u8).collect();
            self.echo(client, &bytes);
        }
    }

    /// Sends `bytes` to the server and back, and returns the source that the server saw.
    fn echo(&self, client: &UdpSocket, bytes: &[u8]) -> SocketAddr {
        client.send(bytes).unwrap();
        let (arrived, source) = receive(&self.server);
        assert_eq!(arrived, bytes);
        self.server.send_to(bytes, source).unwrap();
        assert_eq!(receive(client).0, bytes);
        source
    }
}

fn client_of(tunnel: SocketAddr) -> UdpSocket {
    let client = rig::socket();
    client.connect(tunnel).unwrap();
    client
}

fn receive(socket: &UdpSocket) -> (Vec<u8>, SocketAddr) {
    let mut buffer = [0; 8192];
    let (length, source) = socket.recv_from(&mut buffer).unwrap();
    (buffer[..length].to_vec(), source)
}

#[test]
fn every_size_up_to_2048_bytes_arrives_whole_both_ways() {
    let game = Match::start();
    let (_tunnel, client) = game.player();
    game.echo_every_size(&client);
}

#[test]
fn with_relay_always_every_size_crosses_the_relay_whole() {
    let game = Match::hosted_with(&["--relay", "always", "--stats", "1"]);
    let (tunnel, client, connected) = game.player_with(&["--stats", "1"]);
    let joined = game.host.event("joined").unwrap();
    game.echo_every_size(&client);
    for event in [connected, joined, tunnel.event("stats").unwrap(), game.host.event("stats").unwrap()] {
        assert_eq!(event["path"], "relay");
        assert!(event["rtt_ms"].is_number() && event["loss"].is_number(), "{event}");
    }
}

#[test]
fn relayed_play_resumes_when_up_restarts_a_killed_mediator() {
    let game = Match::hosted_with(&["--relay", "always"]);
    let (_tunnel, client) = game.player();
    let seat = game.echo(&client, b"before");
    rig::signal(game.service.pids.mediator, Signal::SIGKILL);
    game.service.up.event("restarted").unwrap();

    for (from, to, address) in
        [(&client, &game.server, client.peer_addr().unwrap()), (&game.server, &client, seat)]
    {
        to.set_read_timeout(Some(Duration::from_millis(50))).unwrap();
        rig::eventually("a datagram crossed again", || {
            from.send_to(b"after", address).unwrap();
            let mut buffer = [0; 16];
            to.recv(&mut buffer).is_ok_and(|length| buffer[..length] == *b"after")
        });
    }
}

#[test]
fn by_default_both_sides_come_to_report_a_direct_path() {
    let game = Match::start();
    let (tunnel, _client, connected) = game.player_with(&[]);
    for (process, mut event) in [(&tunnel, connected), (&game.host, game.host.event("joined").unwrap())] {
        while event["path"] == "relay" {
            event = process.event("path").unwrap();
        }
        assert_eq!(event["path"], "direct");
    }
}

#[test]
fn a_relay_choice_that_the_tenant_forbids_is_refused_with_the_cause() {
    let no_relay = |text: String| text.replace("relay = \"fallback\"", "relay = \"never\"");
    let (service, server) = (rig::options().edit(no_relay).start().unwrap(), rig::socket());
    let forward = server.local_addr().unwrap().to_string();
    let host = service.spawn(&["host", "--forward", &forward, "--relay", "always"]).unwrap();
    assert_eq!(host.event("failed").unwrap()["outcome"], "forbidden");
    rig::assert_says(&rig::complaint(host), &["policy is `never`", "leave it out"]);
}

#[test]
fn a_larger_datagram_is_dropped_with_one_warning_and_never_cut() {
    let game = Match::start();
    let (tunnel, client) = game.player();
    let seat = game.echo(&client, b"first");
    for length in [2049, 2050, 8000] {
        client.send(&vec![1; length]).unwrap();
        game.server.send_to(&vec![2; length], seat).unwrap();
    }
    game.echo(&client, b"next");
    for log in [tunnel.log(), game.host.log()] {
        assert_eq!(log.matches("more than 2048 bytes").count(), 1, "{log}");
    }
}

#[test]
fn three_clients_are_three_peers_and_each_gets_its_own_replies() {
    let game = Match::start();
    let players = [(); 3].map(|()| game.player());
    let seats = players.each_ref().map(|(_, client)| game.echo(client, b"hello"));
    assert_eq!(HashSet::from(seats).len(), 3);
    for seat in seats {
        game.server.send_to(seat.to_string().as_bytes(), seat).unwrap();
    }
    for ((_, client), seat) in players.iter().zip(seats) {
        assert_eq!(receive(client).0, seat.to_string().as_bytes());
    }
}

#[test]
fn only_the_server_can_answer_a_player() {
    let game = Match::start();
    let (_tunnel, client) = game.player();
    let seat = game.echo(&client, b"hello");
    rig::socket().send_to(b"from a stranger", seat).unwrap();
    game.echo(&client, b"from the server");
}

#[test]
fn a_game_client_that_reconnects_from_a_new_port_is_followed() {
    let game = Match::start();
    let (_tunnel, first) = game.player();
    let second = client_of(first.peer_addr().unwrap());
    assert_eq!(game.echo(&first, b"before"), game.echo(&second, b"after"));
}

#[test]
fn play_resumes_when_a_server_that_was_down_comes_back() {
    let game = Match::start();
    let (_tunnel, client) = game.player();
    let seat = game.echo(&client, b"before");

    // Connected elsewhere, the socket draws the ICMP refusals of a closed port, yet nobody can take its port.
    let elsewhere = rig::socket();
    game.server.connect(elsewhere.local_addr().unwrap()).unwrap();
    client.send(b"into the void").unwrap();
    rig::eventually("the refusal was noticed", || game.host.log().contains("check that it is running"));

    game.server.connect(seat).unwrap();
    game.echo(&client, b"after");
}
