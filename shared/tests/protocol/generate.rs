//! Seeded generators of the protocol's values.

use std::net::{IpAddr, SocketAddr};

use muster_shared::{
    Blob, Capability, CapabilityId, Mapping, Outcome, Role, Secret, TenantId, Timestamp,
    limits::{LOCAL_CANDIDATES, PROBED_DATAGRAM_BYTES},
    wire::*,
};
use proptest::{collection::vec, option, prelude::*, sample::select, test_runner::RngSeed};

/// The same cases on every run.
pub(crate) fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(0x1fff4d);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

pub(crate) fn bytes(most: usize) -> impl Strategy<Value = Vec<u8>> {
    vec(any::<u8>(), 0..=most)
}

/// Mostly small bytes, which pass for types, flags and counts and so reach deep into a parser.
pub(crate) fn plausible_bytes(most: usize) -> impl Strategy<Value = Vec<u8>> {
    vec(prop_oneof![4 => 0..2u8, 3 => 0..7u8, 1 => any::<u8>()], 0..=most)
}

/// Every copy of `original` that has one byte changed by `mask`, is cut short, or is one byte longer.
pub(crate) fn damaged(original: &[u8], mask: u8) -> impl Iterator<Item = Vec<u8>> {
    let changed = (0..original.len()).map(move |index| {
        let mut copy = original.to_vec();
        copy[index] ^= mask;
        copy
    });
    let cut = (0..original.len()).map(|length| original[..length].to_vec());
    changed.chain(cut).chain([[original, &[mask]].concat()])
}

pub(crate) fn blob<const N: usize>() -> impl Strategy<Value = Blob<N>> {
    bytes(N).prop_map(|bytes| Blob::new(&bytes).unwrap())
}

pub(crate) fn secret() -> impl Strategy<Value = Secret> {
    any::<[u8; 32]>().prop_map(Secret::from_bytes)
}

pub(crate) fn capability() -> impl Strategy<Value = Capability> {
    (any::<[u8; 16]>(), secret())
        .prop_map(|(id, secret)| Capability { id: CapabilityId::from_bytes(id), secret })
}

pub(crate) fn outcome() -> impl Strategy<Value = Outcome> {
    select(Outcome::ALL)
}

pub(crate) fn address() -> impl Strategy<Value = SocketAddr> {
    any::<(IpAddr, u16)>().prop_map(|(ip, port)| SocketAddr::new(ip.to_canonical(), port))
}

fn report() -> impl Strategy<Value = Report> {
    let stage = select(&[Stage::Asking, Stage::Opened, Stage::Probing][..]);
    (any::<(u16, u16, bool)>(), stage, select(Mapping::ALL), vec(address(), 0..=LOCAL_CANDIDATES)).prop_map(
        |((round, next_port, many_sockets), stage, mapping, candidates)| Report {
            round,
            stage,
            nat: Nat { mapping, next_port, many_sockets },
            candidates: candidates.into_iter().collect(),
        },
    )
}

fn view() -> impl Strategy<Value = PeerView> {
    (vec(address(), 0..=2), report())
        .prop_map(|(endpoints, report)| PeerView { endpoints: endpoints.into_iter().collect(), report })
}

pub(crate) fn grant() -> impl Strategy<Value = RelayGrant> {
    (capability(), blob(), any::<u64>()).prop_map(|(capability, sealed, time)| RelayGrant {
        capability,
        sealed,
        expires_at: Timestamp(time),
    })
}

pub(crate) fn route() -> impl Strategy<Value = Route> {
    any::<(u32, [u8; 16])>().prop_map(|(id, key)| Route { id: RouteId(id), key: RouteKey::from_bytes(key) })
}

fn binding() -> impl Strategy<Value = Binding> {
    (grant(), option::of(route()), advice()).prop_map(|(grant, route, advice)| Binding {
        grant,
        route,
        advice,
    })
}

pub(crate) fn advice() -> impl Strategy<Value = Advice> {
    (vec(vec(address(), 0..=3), 0..=3), any::<bool>())
        .prop_map(|(mediators, leave)| Advice { standbys: muster_shared::Standbys::new(mediators), leave })
}

pub(crate) fn request() -> impl Strategy<Value = Request> {
    let purpose = select(&[Purpose::Arrive, Purpose::Observe, Purpose::Rekey][..]);
    (any::<(u32, [u8; 16], [u8; 16])>(), purpose, select(Role::ALL), report()).prop_map(
        |((sequence, tenant, cookie), purpose, role, report)| Request {
            sequence,
            purpose,
            role,
            tenant: TenantId::from_bytes(tenant),
            cookie: Cookie::from_bytes(cookie),
            report,
        },
    )
}

pub(crate) fn notice() -> impl Strategy<Value = Notice> {
    let cookie = any::<[u8; 16]>().prop_map(Cookie::from_bytes);
    let body = prop_oneof![
        (cookie, address()).prop_map(|(cookie, observed)| NoticeBody::Challenge { cookie, observed }),
        address().prop_map(|observed| NoticeBody::Present { observed }),
        (blob(), view(), option::of(binding())).prop_map(|(ticket, peer, binding)| NoticeBody::Introduction(
            Introduction { ticket, peer, binding }
        )),
        view().prop_map(NoticeBody::Peer),
        outcome().prop_map(NoticeBody::Ended),
        binding().prop_map(NoticeBody::Bound),
        advice().prop_map(NoticeBody::Advice),
    ];
    (any::<(u32, u64)>(), body).prop_map(|((sequence, now), body)| Notice {
        sequence,
        now: Timestamp(now),
        body,
    })
}

pub(crate) fn signal() -> impl Strategy<Value = Signal> {
    let size = 62..=PROBED_DATAGRAM_BYTES as u16;
    let body = prop_oneof![
        (any::<u64>(), size).prop_map(|(token, size)| SignalBody::Probe { token, size }),
        any::<u64>().prop_map(|token| SignalBody::Echo { token }),
        blob().prop_map(SignalBody::Hello),
        blob().prop_map(SignalBody::Welcome),
    ];
    (select(Role::ALL), any::<(bool, u32)>(), body).prop_map(|(from, (bridged, sequence), body)| Signal {
        from,
        bridged,
        sequence,
        body,
    })
}
