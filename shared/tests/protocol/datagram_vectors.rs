//! Each vector's fields give its bytes, and its bytes give its fields.

use std::net::SocketAddr;

use muster_shared::{Capability, Standbys, wire::*};
use serde_json::Value;

use crate::{
    sealed::seal_plaintext,
    vector_file::{Fields, Nonce, VECTORS},
};

fn pick<T: Copy>(vector: &Value, name: &str, choices: &[(&str, T)]) -> T {
    choices.iter().find(|(word, _)| *word == vector.text(name)).expect("a documented word").1
}

fn capability(vector: &Value) -> Capability {
    Capability { id: vector.field("id"), secret: vector.field("secret") }
}

fn report(vector: &Value) -> Report {
    let stages = [("asking", Stage::Asking), ("opened", Stage::Opened), ("probing", Stage::Probing)];
    Report {
        round: vector.field("round"),
        stage: pick(vector, "stage", &stages),
        nat: Nat {
            mapping: vector.field("mapping"),
            next_port: vector.field("next_port"),
            many_sockets: vector.field("many_sockets"),
        },
        candidates: vector.field::<Vec<SocketAddr>>("candidates").into_iter().collect(),
    }
}

fn view(vector: &Value) -> PeerView {
    let endpoints = vector.field::<Vec<SocketAddr>>("endpoints").into_iter().collect();
    PeerView { endpoints, report: report(&vector["report"]) }
}

fn advice(vector: &Value) -> Advice {
    Advice {
        standbys: Standbys::new(vector.field::<Vec<Vec<SocketAddr>>>("standbys")),
        leave: vector.field("leave"),
    }
}

fn binding(vector: &Value) -> Option<Binding> {
    let route = |route: &Value| Route { id: RouteId(route.field("id")), key: route.field("key") };
    vector.is_object().then(|| Binding {
        grant: RelayGrant {
            capability: capability(vector),
            sealed: vector.blob("grant"),
            expires_at: vector.field("expires_at"),
        },
        route: Some(&vector["route"]).filter(|route| route.is_object()).map(route),
        advice: advice(&vector["advice"]),
    })
}

fn request(vector: &Value) -> Request {
    let purposes = [("arrive", Purpose::Arrive), ("observe", Purpose::Observe), ("rekey", Purpose::Rekey)];
    Request {
        sequence: vector.field("sequence"),
        purpose: pick(vector, "purpose", &purposes),
        role: vector.field("role"),
        tenant: vector.field("tenant"),
        cookie: vector.field("cookie"),
        report: report(&vector["report"]),
    }
}

fn notice(vector: &Value) -> Notice {
    let body = match vector.text("type") {
        "challenge" => {
            NoticeBody::Challenge { cookie: vector.field("cookie"), observed: vector.field("observed") }
        }
        "present" => NoticeBody::Present { observed: vector.field("observed") },
        "introduction" => NoticeBody::Introduction(Introduction {
            ticket: vector.blob("ticket"),
            peer: view(&vector["view"]),
            binding: binding(&vector["binding"]),
        }),
        "peer" => NoticeBody::Peer(view(&vector["view"])),
        "ended" => NoticeBody::Ended(vector.field("outcome")),
        "bound" => NoticeBody::Bound(binding(&vector["binding"]).unwrap()),
        "advice" => NoticeBody::Advice(advice(&vector["advice"])),
        other => panic!("no notice is called {other}"),
    };
    Notice { sequence: vector.field("sequence"), now: vector.field("now"), body }
}

fn signal(vector: &Value) -> Signal {
    let body = match vector.text("type") {
        "probe" => SignalBody::Probe { token: vector.field("token"), size: vector.field("size") },
        "echo" => SignalBody::Echo { token: vector.field("token") },
        "hello" => SignalBody::Hello(vector.blob("message")),
        "welcome" => SignalBody::Welcome(vector.blob("message")),
        other => panic!("no signal is called {other}"),
    };
    Signal {
        from: vector.field("from"),
        bridged: vector.field("bridged"),
        sequence: vector.field("sequence"),
        body,
    }
}

#[test]
fn requests_match() {
    let kinds = [("presence", Kind::Presence), ("punch", Kind::Punch), ("bind", Kind::Bind)];
    for vector in VECTORS.list("requests") {
        let (request, capability, rng) = (request(vector), capability(vector), &mut Nonce::of(vector));
        let kind = pick(vector, "kind", &kinds);
        let sealed = if kind == Kind::Bind { vector.blob("grant") } else { Default::default() };
        let grant = RelayGrant { capability: capability.clone(), sealed, expires_at: Default::default() };
        let datagram = match kind {
            Kind::Presence => request.seal_presence(&capability, rng),
            Kind::Punch => request.seal_punch(&capability, rng),
            _ => request.seal_bind(&grant, rng),
        };
        assert_eq!(hex::encode(&datagram), vector.text("datagram"), "{}", vector["name"]);

        let envelope = Envelope::parse(&datagram).unwrap();
        assert_eq!((envelope.kind(), envelope.capability()), (kind, capability.id));
        assert_eq!(envelope.grant(), &*grant.sealed);
        assert_eq!(datagram[SHARD_OFFSET], capability.id.shard().0);
        assert_eq!(Request::open(&envelope, &capability.secret), Ok(request));
    }
}

#[test]
fn notices_match() {
    for vector in VECTORS.list("notices") {
        let (notice, capability) = (notice(vector), capability(vector));
        let datagram = notice.seal(&capability, &mut Nonce::of(vector));
        assert_eq!(hex::encode(&datagram), vector.text("datagram"), "{}", vector["name"]);

        let envelope = Envelope::parse(&datagram).unwrap();
        assert_eq!(envelope.capability(), capability.id);
        assert_eq!(Notice::open(&envelope, &capability.secret), Ok(notice));
    }
}

#[test]
fn signals_match() {
    for vector in VECTORS.list("signals") {
        let (signal, attempt, secret) = (signal(vector), vector.field("id"), vector.field("secret"));
        let datagram = signal.seal(attempt, &secret, &mut Nonce::of(vector));
        assert_eq!(hex::encode(&datagram), vector.text("datagram"), "{}", vector["name"]);

        let envelope = Envelope::parse(&datagram).unwrap();
        assert_eq!(envelope.attempt(), attempt);
        assert_eq!(Signal::open(&envelope, &secret), Ok(signal));
    }
}

#[test]
fn each_plaintext_is_what_its_datagram_holds() {
    for vector in ["requests", "notices", "signals"].into_iter().flat_map(|name| VECTORS.list(name)) {
        let (datagram, plain) = (vector.bytes("datagram"), vector.bytes("plaintext"));
        let clear = &datagram[..datagram.len() - plain.len() - 16];
        assert_eq!(seal_plaintext(clear, &plain, &vector.field("secret")), datagram, "{}", vector["name"]);
    }
}

#[test]
fn relayed_datagrams_match() {
    for vector in VECTORS.list("relay") {
        let (route, key, counter) =
            (RouteId(vector.field("route")), vector.field("key"), vector.field("counter"));
        let mut datagram = [vec![0; RelayHeader::BYTES], vector.bytes("payload")].concat();
        RelayHeader::write(&mut datagram, route, &key, counter);
        assert_eq!(hex::encode(&datagram), vector.text("datagram"));
        assert_eq!(datagram[8..16], vector.bytes("tag"));

        let header = RelayHeader::parse(&datagram).unwrap();
        assert_eq!((header.route, header.counter), (route, counter));
        assert!(header.verify(&key));
    }
}

#[test]
fn bridge_messages_match() {
    for vector in VECTORS.list("bridge") {
        let bytes = &vector.get("payload").map(|_| vector.bytes("payload")).unwrap_or_default();
        let message = match vector.text("type") {
            "datagram" => BridgeMessage::Datagram { mediator: vector.field("mediator"), bytes },
            "move" => BridgeMessage::Move,
            other => panic!("no bridge message is called {other}"),
        };
        assert_eq!(hex::encode(message.encode()), vector.text("bytes"));
        assert_eq!(BridgeMessage::parse(&vector.bytes("bytes")), Ok(message));
    }
}

#[test]
fn answers_match() {
    for vector in VECTORS.list("answers") {
        let answer = match vector.text("type") {
            "verdict" => Answer::Verdict(vector.field("outcome")),
            "show_ticket" => Answer::ShowTicket(vector.field("proof")),
            other => panic!("no answer is called {other}"),
        };
        assert_eq!(hex::encode(answer.encode()), vector.text("bytes"));
        assert_eq!(Answer::parse(&vector.bytes("bytes")), Ok(answer));
    }
}

#[test]
fn frames_match() {
    let steps = [("welcome", Step::Welcome), ("verdict", Step::Verdict)];
    for vector in VECTORS.list("frames") {
        let bytes = &vector.get("payload").map(|_| vector.bytes("payload")).unwrap_or_default();
        let frame = match vector.text("type") {
            "game" => Frame::Game(bytes),
            "part" => Frame::Part { message: vector.field("message"), second: vector.field("second"), bytes },
            "confirm" => Frame::Confirm(pick(vector, "step", &steps)),
            "verdict" => Frame::Verdict(vector.field("outcome")),
            "close" => Frame::Close(vector.field("outcome")),
            other => panic!("no frame is called {other}"),
        };
        let mut encoded = Vec::new();
        frame.encode(&mut encoded);
        assert_eq!(encoded, vector.bytes("bytes"));
        assert_eq!(Frame::parse(&encoded), Ok(frame));
    }
}
