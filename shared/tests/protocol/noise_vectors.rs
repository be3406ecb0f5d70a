//! The handshake and the data datagrams of the vectors, through a second Noise implementation.

use muster_shared::{
    AttemptId, Outcome, Role,
    wire::{Answer, DataHeader, Frame},
};
use snow::{
    Builder, HandshakeState,
    resolvers::{DefaultResolver, FallbackResolver, RingResolver},
};

use crate::vector_file::{Fields, VECTORS};

fn start(role: Role) -> HandshakeState {
    let noise = &VECTORS["noise"];
    let own = noise.bytes(&format!("{role}_static_private"));
    let ephemeral = noise.bytes(&format!("{role}_ephemeral_private"));
    let remote = noise.bytes(&format!("{}_static_public", role.other()));
    let prologue = [&b"muster/1"[..], &noise.bytes("attempt")].concat();
    assert_eq!(prologue, noise.bytes("prologue"));
    let resolver = FallbackResolver::new(Box::new(RingResolver), Box::new(DefaultResolver));
    let builder = Builder::with_resolver(noise.text("protocol").parse().unwrap(), Box::new(resolver))
        .fixed_ephemeral_key_for_testing_only(&ephemeral)
        .local_private_key(&own)
        .and_then(|builder| builder.remote_public_key(&remote)?.prologue(&prologue))
        .unwrap();
    if role == Role::Client { builder.build_initiator() } else { builder.build_responder() }.unwrap()
}

fn exchange(from: &mut HandshakeState, to: &mut HandshakeState, payload: &str, message: &str) {
    let (noise, mut buffer) = (&VECTORS["noise"], [0; 512]);
    let length = from.write_message(&noise.bytes(payload), &mut buffer).unwrap();
    assert_eq!(hex::encode(&buffer[..length]), noise.text(message));
    let length = to.read_message(&noise.bytes(message), &mut buffer).unwrap();
    assert_eq!(hex::encode(&buffer[..length]), noise.text(payload));
}

fn handshake() -> [HandshakeState; 2] {
    let (mut client, mut host) = (start(Role::Client), start(Role::Host));
    exchange(&mut client, &mut host, "ticket", "hello");
    exchange(&mut host, &mut client, "answer", "welcome");
    [client, host]
}

#[test]
fn the_handshake_matches() {
    let noise = &VECTORS["noise"];
    for side in handshake() {
        assert_eq!(side.get_handshake_hash(), noise.bytes("handshake_hash"));
    }
    assert_eq!(Answer::parse(&noise.bytes("answer")), Ok(Answer::Verdict(Outcome::Connected)));
    for name in ["ticket", "host_static_public", "client_static_public"] {
        assert_eq!(noise.text(name), VECTORS["ticket"].text(name));
    }
}

#[test]
fn data_matches_both_ways() {
    let [client, host] = handshake().map(|side| side.into_stateless_transport_mode().unwrap());
    let link = VECTORS["noise"].field::<AttemptId>("attempt").into();
    for vector in VECTORS["noise"].list("data") {
        let from_client = vector.field::<Role>("from") == Role::Client;
        let (from, to) = if from_client { (&client, &host) } else { (&host, &client) };
        let (nonce, frame, mut buffer) = (vector.field::<u64>("nonce"), vector.bytes("frame"), [0; 64]);
        let header = DataHeader { link, counter: nonce as u32 };
        let length = from.write_message(nonce, &frame, &mut buffer).unwrap();
        let datagram = [&header.encode(), &buffer[..length]].concat();
        assert_eq!(hex::encode(&datagram), vector.text("datagram"));

        let (parsed, ciphertext) = DataHeader::parse(&datagram).unwrap();
        assert_eq!(parsed, header);
        let length =
            to.read_message(parsed.nonce(nonce.saturating_sub(100)), ciphertext, &mut buffer).unwrap();
        assert_eq!(buffer[..length], frame);
        assert!(Frame::parse(&frame).is_ok());
    }
}
