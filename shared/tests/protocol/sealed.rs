//! Requests, notices and signals: what is sealed opens unchanged, and nothing else opens.

use std::net::{Ipv6Addr, SocketAddr};

use muster_shared::{
    AttemptId, Blob, Capability, Outcome, Role, Secret, Shard, TenantId, Timestamp,
    limits::{DATAGRAM_BYTES, PROBED_DATAGRAM_BYTES},
    wire::*,
};
use proptest::{prelude::*, sample::Index};
use rand::{SeedableRng, rngs::StdRng};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};

use crate::{
    generate::{self, damaged, seeded},
    vector_file::{Fields, VECTORS},
};

const ATTEMPT: AttemptId = AttemptId::from_bytes([7; 16]);

#[derive(Clone, Debug, PartialEq)]
enum Message {
    Request(Request),
    Notice(Box<Notice>),
    Signal(Box<Signal>),
}

/// Seals any plaintext, as whoever holds the secret can.
pub(crate) fn seal_plaintext(clear: &[u8], plain: &[u8], secret: &Secret) -> Vec<u8> {
    let key = LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, secret.as_bytes()).unwrap());
    let (nonce, mut sealed) = (Nonce::try_assume_unique_for_key(&clear[20..32]).unwrap(), plain.to_vec());
    key.seal_in_place_append_tag(nonce, Aad::from(clear), &mut sealed).unwrap();
    [clear, &sealed].concat()
}

/// Tries all three readers, of which at most one may succeed.
fn open(datagram: &[u8], secret: &Secret) -> Option<Message> {
    let envelope = Envelope::parse(datagram).ok()?;
    let results = [
        Request::open(&envelope, secret).map(Message::Request),
        Notice::open(&envelope, secret).map(|notice| Message::Notice(notice.into())),
        Signal::open(&envelope, secret).map(|signal| Message::Signal(signal.into())),
    ];
    let mut opened = results.into_iter().flatten();
    let message = opened.next();
    assert_eq!(opened.next(), None);
    message
}

fn rng() -> StdRng {
    StdRng::seed_from_u64(1)
}

fn requests(request: &Request, grant: &RelayGrant) -> [Datagram; 3] {
    let (capability, rng) = (&grant.capability, &mut rng());
    [
        request.seal_presence(capability, rng),
        request.seal_punch(capability, rng),
        request.seal_bind(grant, rng),
    ]
}

fn sealed() -> impl Strategy<Value = (Message, Datagram, Secret)> {
    prop_oneof![
        (generate::request(), generate::grant(), 0..3usize).prop_map(|(request, grant, kind)| {
            let datagram = requests(&request, &grant)[kind].clone();
            (Message::Request(request), datagram, grant.capability.secret)
        }),
        (generate::notice(), generate::capability()).prop_map(|(notice, capability)| {
            let datagram = notice.seal(&capability, &mut rng());
            (Message::Notice(notice.into()), datagram, capability.secret)
        }),
        (generate::signal(), generate::secret()).prop_map(|(signal, secret)| {
            let datagram = signal.seal(ATTEMPT, &secret, &mut rng());
            (Message::Signal(signal.into()), datagram, secret)
        }),
    ]
    .boxed()
}

/// Opens the named vector after `edit` has changed its plaintext.
fn open_edited(list: &str, name: &str, edit: impl FnOnce(&mut Vec<u8>)) -> Option<Message> {
    let vector = VECTORS.list(list).iter().find(|vector| vector["name"] == name).unwrap();
    let (datagram, mut plain, secret) =
        (vector.bytes("datagram"), vector.bytes("plaintext"), vector.field("secret"));
    let clear = &datagram[..datagram.len() - plain.len() - 16];
    edit(&mut plain);
    open(&seal_plaintext(clear, &plain, &secret), &secret)
}

fn vector_names() -> impl Iterator<Item = (&'static str, &'static str)> {
    let names = |list| VECTORS.list(list).iter().map(move |vector| (list, vector.text("name")));
    ["requests", "notices", "signals"].into_iter().flat_map(names)
}

/// What was read can be written again, and then reads the same.
fn assert_stable(message: Message) {
    let capability = Capability::random_in(Shard(0), &mut rng());
    let datagram = match &message {
        Message::Request(request) => request.seal_punch(&capability, &mut rng()),
        Message::Notice(notice) => notice.seal(&capability, &mut rng()),
        Message::Signal(signal) => signal.seal(ATTEMPT, &capability.secret, &mut rng()),
    };
    assert_eq!(open(&datagram, &capability.secret), Some(message));
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn a_message_opens_with_its_secret_only(
        (message, datagram, secret) in sealed(),
        other in generate::secret(),
    ) {
        prop_assert_eq!(open(&datagram, &secret), Some(message));
        prop_assert_eq!(open(&datagram, &other), None);
    }

    #[test]
    fn arbitrary_bytes_never_open(
        kind in 0x20..0x29u8,
        rest in generate::plausible_bytes(1600),
        secret in generate::secret(),
    ) {
        prop_assert_eq!(open(&rest, &secret), None);
        prop_assert_eq!(open(&[&MAGIC[..], &[kind], &rest].concat(), &secret), None);
    }

    #[test]
    fn arbitrary_plaintext_is_read_or_refused(plain in generate::plausible_bytes(200)) {
        for (list, name) in [("requests", "bind"), ("notices", "present"), ("signals", "echo")] {
            open_edited(list, name, |old| old.clone_from(&plain)).into_iter().for_each(assert_stable);
        }
    }

    #[test]
    fn nearly_valid_plaintext_is_read_or_refused(
        at: Index,
        byte in prop_oneof![0..8u8, any::<u8>()],
        cut: bool,
    ) {
        for (list, name) in vector_names() {
            let opened = open_edited(list, name, |plain| {
                let at = at.index(plain.len());
                if cut { plain.truncate(at) } else { plain[at] = byte }
            });
            opened.into_iter().for_each(assert_stable);
        }
    }

    #[test]
    fn a_challenge_is_smaller_than_any_request(
        request in generate::request(),
        grant in generate::grant(),
        observed in generate::address(),
    ) {
        let body = NoticeBody::Challenge { cookie: request.cookie, observed };
        let challenge = Notice { sequence: request.sequence, now: grant.expires_at, body };
        prop_assert!(challenge.seal(&grant.capability, &mut rng()).len() <= 96);
        prop_assert!(requests(&request, &grant).iter().all(|datagram| datagram.len() >= 112));
    }

    #[test]
    fn a_probe_is_padded_within_bounds_and_never_smaller_than_its_echo(
        size in prop_oneof![0..1600u16, any::<u16>()],
        secret in generate::secret(),
    ) {
        let signal = |body| Signal { from: Role::Host, bridged: false, sequence: 0, body };
        let seal = |body| signal(body).seal(ATTEMPT, &secret, &mut rng()).len();
        let probe = seal(SignalBody::Probe { token: 1, size });
        prop_assert_eq!(probe, usize::from(size).clamp(62, PROBED_DATAGRAM_BYTES));
        prop_assert_eq!(seal(SignalBody::Echo { token: 1 }), 62);
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn any_change_or_cut_is_refused((_, datagram, secret) in sealed(), mask in 1..=255u8) {
        for copy in damaged(&datagram, mask) {
            prop_assert_eq!(open(&copy, &secret), None);
        }
    }
}

#[test]
fn no_datagram_opens_as_another_kind() {
    for vector in ["requests", "notices", "signals"].into_iter().flat_map(|list| VECTORS.list(list)) {
        let (mut datagram, secret) = (vector.bytes("datagram"), vector.field("secret"));
        let own = datagram[3];
        for kind in 0..=255 {
            datagram[3] = kind;
            assert_eq!(open(&datagram, &secret).is_some(), kind == own, "{} as {kind:#x}", vector["name"]);
        }
    }
}

#[test]
fn an_unpadded_request_is_refused() {
    assert_eq!(open_edited("requests", "first punch", |plain| plain.truncate(63)), None);
}

#[test]
fn a_datagram_over_the_largest_size_is_refused() {
    let of_size = |size: usize| open_edited("requests", "first punch", |plain| plain.resize(size - 48, 0));
    assert!(of_size(PROBED_DATAGRAM_BYTES).is_some());
    assert_eq!(of_size(PROBED_DATAGRAM_BYTES + 1), None);
}

#[test]
fn a_fifth_candidate_is_refused() {
    let with = |count: u8| {
        open_edited("requests", "first punch", |plain| {
            plain.splice(45.., [vec![count], [4, 10, 0, 0, 1, 0, 9].repeat(count.into())].concat());
        })
    };
    assert!(with(4).is_some());
    assert_eq!(with(5), None);
}

#[test]
fn unknown_numbers_are_refused_where_they_matter() {
    let (punch, present, echo) = (("requests", "first punch"), ("notices", "present"), ("signals", "echo"));
    let fields = [
        ("purpose", punch, 4, 4),
        ("role", punch, 5, 2),
        ("stage", punch, 40, 3),
        ("notice type", present, 12, 7),
        ("address family", present, 13, 5),
        ("sender", echo, 0, 2),
        ("signal type", echo, 5, 5),
    ];
    for (field, (list, name), offset, number) in fields {
        assert_eq!(open_edited(list, name, |plain| plain[offset] = number), None, "{field}");
    }
}

#[test]
fn fields_and_outcomes_from_a_later_release_are_tolerated() {
    // A probe's size counts whatever is appended to it.
    for (list, name) in vector_names().filter(|(_, name)| !name.contains("probe")) {
        let known = open_edited(list, name, |_| {}).unwrap();
        assert_eq!(open_edited(list, name, |plain| plain.extend([9; 20])), Some(known));
    }
    let ended = open_edited("notices", "declined", |plain| plain[13] = 200);
    assert!(
        matches!(ended, Some(Message::Notice(notice)) if notice.body == NoticeBody::Ended(Outcome::Unknown))
    );
}

#[test]
fn a_mapped_address_is_read_as_ipv4() {
    let mapped = [&[6][..], &[0; 10], &[255, 255, 203, 0, 113, 7], &40001u16.to_be_bytes()].concat();
    let opened = open_edited("notices", "present", |plain| drop(plain.splice(13.., mapped)));
    assert_eq!(opened, Some(open_edited("notices", "present", |_| {}).unwrap()));
}

fn full<const N: usize>() -> Blob<N> {
    Blob::new(&[1; N]).unwrap()
}

#[test]
fn the_largest_of_each_message_fits_every_path() {
    let (rng, address) = (&mut rng(), SocketAddr::from((Ipv6Addr::LOCALHOST, 1)));
    let capability = Capability::random_in(Shard(0), rng);
    let report = Report { candidates: std::array::repeat(address).into(), ..Report::default() };
    let peer = PeerView { endpoints: std::array::repeat(address).into(), report: report.clone() };
    let grant = RelayGrant { capability: capability.clone(), sealed: full(), expires_at: Timestamp(0) };
    let standbys = muster_shared::Standbys::new([[address, ([192, 0, 2, 1], 1).into()]; 2]);
    let route = Some(Route { id: RouteId(0), key: RouteKey::random(rng) });
    let binding = Binding { grant: grant.clone(), route, advice: Advice { standbys, leave: true } };
    let (purpose, tenant, cookie) = (Purpose::Arrive, TenantId::of("demo/dev"), Cookie::default());
    let request = Request { sequence: 0, purpose, role: Role::Host, tenant, cookie, report };
    let notices = [
        NoticeBody::Peer(peer.clone()),
        NoticeBody::Bound(binding.clone()),
        NoticeBody::Introduction(Introduction { ticket: full(), peer, binding: Some(binding) }),
    ]
    .map(|body| Notice { sequence: 0, now: Timestamp(0), body }.seal(&capability, rng));
    for datagram in requests(&request, &grant).iter().chain(&notices) {
        assert!(datagram.len() <= DATAGRAM_BYTES);
    }
    for body in [SignalBody::Hello(full()), SignalBody::Welcome(full())] {
        let datagram = Signal { from: Role::Host, bridged: false, sequence: 0, body }.seal(
            ATTEMPT,
            &capability.secret,
            rng,
        );
        assert!(RelayHeader::BYTES + datagram.len() <= DATAGRAM_BYTES);
    }
}
