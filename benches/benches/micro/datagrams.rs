//! Parsing, and checking tags.

use divan::{Bencher, black_box, counter::BytesCount};
use muster_shared::{
    Capability, Role, Shard, TenantId,
    wire::{Cookie, Envelope, Kind, MAGIC, Purpose, RelayHeader, Report, Request, RouteId, RouteKey},
};
use rand::{SeedableRng, rngs::StdRng};

const KEY: RouteKey = RouteKey::from_bytes([5; 16]);

/// A relayed datagram whose header is still to be written.
pub(crate) fn blank(payload_bytes: usize) -> Vec<u8> {
    let mut datagram = [&[0; RelayHeader::BYTES][..], &MAGIC, &[Kind::Data as u8]].concat();
    datagram.resize(RelayHeader::BYTES + payload_bytes, 0);
    datagram
}

pub(crate) fn request(role: Role, sequence: u32, cookie: Cookie) -> Request {
    let (tenant, report) = (TenantId::of("demo/dev"), Report::default());
    Request { sequence, purpose: Purpose::Arrive, role, tenant, cookie, report }
}

fn relayed(payload_bytes: usize) -> Vec<u8> {
    let mut datagram = blank(payload_bytes);
    RelayHeader::write(&mut datagram, RouteId(1), &KEY, 0);
    datagram
}

fn punch() -> (Capability, Vec<u8>) {
    let mut rng = StdRng::seed_from_u64(1);
    let capability = Capability::random_in(Shard(0), &mut rng);
    let datagram = request(Role::Client, 1, Cookie::default()).seal_punch(&capability, &mut rng).to_vec();
    (capability, datagram)
}

#[divan::bench]
fn parse_relay_header(bencher: Bencher) {
    let datagram = relayed(100);
    bencher.bench(|| RelayHeader::parse(black_box(&datagram)).unwrap());
}

#[divan::bench]
fn parse_envelope(bencher: Bencher) {
    let (_, datagram) = punch();
    bencher.bench(|| Envelope::parse(black_box(&datagram)).unwrap());
}

#[divan::bench(args = [100, 1200])]
fn check_relay_tag(bencher: Bencher, payload_bytes: usize) {
    let datagram = relayed(payload_bytes);
    let header = RelayHeader::parse(&datagram).unwrap();
    bencher
        .counter(BytesCount::new(payload_bytes))
        .bench(|| assert!(black_box(&header).verify(black_box(&KEY))));
}

#[divan::bench]
fn open_request(bencher: Bencher) {
    let (capability, datagram) = punch();
    let envelope = Envelope::parse(&datagram).unwrap();
    bencher.bench(|| Request::open(black_box(&envelope), &capability.secret).unwrap());
}
