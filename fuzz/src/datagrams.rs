//! Datagrams: the parsers alone, then a mediator's engine and the SDK's nodes.

use muster_shared::{
    AttemptId, Capability, Role, Secret, Shard, Timestamp,
    wire::{
        Answer, DataHeader, Envelope, Frame, Notice, NoticeBody, RelayHeader, Request, RouteKey, Signal,
        SignalBody,
    },
};
use rand::{SeedableRng, rngs::StdRng};

use crate::{grants, mediator, nodes, steps::resealed};

/// The first byte picks what the rest is for.
pub fn check(input: &[u8]) {
    match input.split_first() {
        Some((mode, script)) if mode % 3 == 1 => mediator::follow(script),
        Some((mode, script)) if mode % 3 == 2 => nodes::follow(script),
        Some((_, bytes)) => {
            as_it_is(bytes);
            as_a_plaintext(bytes);
        }
        None => {}
    }
}

fn as_it_is(bytes: &[u8]) {
    if let Ok(envelope) = Envelope::parse(bytes) {
        let secret = Secret::from_bytes([0x5a; 32]);
        assert!(Request::open(&envelope, &secret).is_err() && Notice::open(&envelope, &secret).is_err());
        assert!(Signal::open(&envelope, &secret).is_err());
    }
    if let Ok(header) = RelayHeader::parse(bytes) {
        let (key, mut signed) = (RouteKey::from_bytes([0x5a; 16]), bytes.to_vec());
        RelayHeader::write(&mut signed, header.route, &key, header.counter);
        assert!(RelayHeader::parse(&signed).unwrap().verify(&key));
        assert_eq!(header.verify(&key), signed == bytes);
    }
    if let Ok((header, rest)) = DataHeader::parse(bytes) {
        assert_eq!([&header.encode(), rest].concat(), bytes);
    }
    if let Ok(frame) = Frame::parse(bytes) {
        let mut again = Vec::new();
        frame.encode(&mut again);
        assert_eq!(Frame::parse(&again), Ok(frame));
    }
    if let Ok(answer) = Answer::parse(bytes) {
        assert_eq!(Answer::parse(&answer.encode()), Ok(answer));
    }
}

/// Whatever opens can be sealed again, and then opens the same.
fn as_a_plaintext(plain: &[u8]) {
    let rng = &mut StdRng::seed_from_u64(1);
    let presence = grants::presence(0, Timestamp(0), Default::default(), rng);
    let (capability @ Capability { secret, .. }, attempt) =
        (&presence.capability, AttemptId::random_in(Shard(0), rng));
    let with_plain = |honest: &[u8]| resealed(honest, secret, |_| plain.to_vec());

    let open = |datagram: &[u8]| Request::open(&Envelope::parse(datagram).ok()?, secret).ok();
    if let Some(request) = open(&with_plain(&grants::Holder::of_presence(&presence).seal())) {
        assert_eq!(open(&request.seal_punch(capability, rng)), Some(request));
    }
    let open = |datagram: &[u8]| Notice::open(&Envelope::parse(datagram).ok()?, secret).ok();
    let body = NoticeBody::Present { observed: mediator::link(0).peer };
    if let Some(notice) =
        open(&with_plain(&Notice { sequence: 0, now: Timestamp(0), body }.seal(capability, rng)))
    {
        assert_eq!(open(&notice.seal(capability, rng)), Some(notice));
    }
    let open = |datagram: &[u8]| Signal::open(&Envelope::parse(datagram).ok()?, secret).ok();
    let echo = Signal { from: Role::Host, bridged: false, sequence: 0, body: SignalBody::Echo { token: 0 } };
    if let Some(signal) = open(&with_plain(&echo.seal(attempt, secret, rng))) {
        assert_eq!(open(&signal.seal(attempt, secret, rng)), Some(signal));
    }
}
