//! A ticket verifies for its own host until it expires, and in no other case.

use muster_shared::{
    AttemptId, Epoch, KeyHash, PeerKey, Secret, SessionId, Subject, TenantId, Timestamp,
    ticket::{Audience, Claims, TICKET_LEN, TicketError, TicketSigner},
};
use proptest::prelude::*;
use ring::signature::Ed25519KeyPair;

use crate::{
    generate::{self, damaged, seeded},
    vector_file::{Fields, VECTORS},
};

const NOW: Timestamp = Timestamp(1_800_000_000_000);

fn signer() -> TicketSigner {
    TicketSigner::new(&VECTORS["ticket"].field("signing_seed"))
}

fn stranger() -> TicketSigner {
    TicketSigner::new(&Secret::from_bytes([9; 32]))
}

fn claims() -> Claims {
    let claims = &VECTORS["ticket"]["claims"];
    Claims {
        tenant: claims.field("tenant"),
        attempt: claims.field("attempt"),
        audience: claims.field("audience"),
        host_epoch: claims.field("host_epoch"),
        subject: claims.field("subject"),
        host_key: claims.field("host_key"),
        client_key: claims.field("client_key"),
        expires_at: claims.field("expires_at"),
    }
}

fn host_of(claims: &Claims) -> Audience {
    let Claims { tenant, audience: session, host_epoch: epoch, host_key, .. } = *claims;
    Audience { tenant, session, epoch, host_key, keys: vec![signer().public_key()] }
}

fn any_claims() -> impl Strategy<Value = Claims> {
    any::<([[u8; 16]; 4], [u8; 8], [[u8; 32]; 2], u64)>().prop_map(|(ids, epoch, keys, expiry)| Claims {
        tenant: TenantId::from_bytes(ids[0]),
        attempt: AttemptId::from_bytes(ids[1]),
        audience: SessionId::from_bytes(ids[2]),
        host_epoch: Epoch::from_bytes(epoch),
        subject: Subject::from_bytes(ids[3]),
        host_key: KeyHash::from_bytes(keys[0]),
        client_key: KeyHash::from_bytes(keys[1]),
        expires_at: Timestamp(expiry.max(1)),
    })
}

#[test]
fn the_vector_matches() {
    let (vector, claims, key) = (&VECTORS["ticket"], claims(), signer().public_key());
    assert_eq!((key, key.id()), (vector.field("public_key"), vector.field("key_id")));
    assert_eq!(claims.tenant, TenantId::of(vector.text("tenant_name")));
    assert_eq!(claims.host_key, vector.field::<PeerKey>("host_static_public").digest());
    assert_eq!(claims.client_key, vector.field::<PeerKey>("client_static_public").digest());
    assert_eq!(hex::encode(&*signer().sign(&claims)), vector.text("ticket"));
    assert_eq!(host_of(&claims).verify(&vector.bytes("ticket"), NOW), Ok(claims));
}

#[test]
fn a_ticket_for_another_host_is_refused() {
    let own = claims();
    let others = [
        Claims { tenant: TenantId::of("demo/live"), ..own },
        Claims { audience: SessionId::from_bytes([1; 16]), ..own },
        Claims { host_epoch: Epoch::from_bytes([1; 8]), ..own },
        Claims { host_key: own.client_key, client_key: own.host_key, ..own },
    ];
    for other in others {
        assert_eq!(host_of(&own).verify(&signer().sign(&other), NOW), Err(TicketError::WrongHost));
    }
}

#[test]
fn a_signer_counts_only_while_the_host_knows_its_key() {
    let (mut host, ticket) = (host_of(&claims()), stranger().sign(&claims()));
    assert_eq!(host.verify(&ticket, NOW), Err(TicketError::UnknownKey));
    host.keys.push(stranger().public_key());
    assert_eq!(host.verify(&ticket, NOW), Ok(claims()));
    host.keys.clear();
    assert_eq!(host.verify(&ticket, NOW), Err(TicketError::UnknownKey));
}

/// Verifies the vector's ticket after `edit` has changed its fields and `seed` has signed them.
fn verify_signed_again(seed: &[u8], edit: impl FnOnce(&mut Vec<u8>)) -> Result<Claims, TicketError> {
    let mut ticket = VECTORS["ticket"].bytes("ticket")[..150].to_vec();
    edit(&mut ticket);
    let signature = Ed25519KeyPair::from_seed_unchecked(seed).unwrap().sign(&ticket);
    host_of(&claims()).verify(&[&ticket, signature.as_ref()].concat(), NOW)
}

#[test]
fn a_stranger_cannot_borrow_a_known_key_id() {
    assert_eq!(verify_signed_again(&[9; 32], |_| {}), Err(TicketError::BadSignature));
}

#[test]
fn another_version_kind_or_length_is_refused_though_well_signed() {
    let seed = VECTORS["ticket"].bytes("signing_seed");
    assert_eq!(verify_signed_again(&seed, |_| {}), Ok(claims()));
    assert_eq!(verify_signed_again(&seed, |fields| fields[0] = 2), Err(TicketError::Malformed));
    assert_eq!(verify_signed_again(&seed, |fields| fields[1] = 2), Err(TicketError::Malformed));
    assert_eq!(verify_signed_again(&seed, |fields| fields.push(0)), Err(TicketError::Malformed));
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_ticket_holds_its_claims_until_the_moment_it_expires(claims in any_claims(), late: u64) {
        let (host, ticket, expiry) = (host_of(&claims), signer().sign(&claims), claims.expires_at.0);
        prop_assert_eq!(ticket.len(), TICKET_LEN);
        prop_assert_eq!(host.verify(&ticket, Timestamp(expiry - 1)), Ok(claims));
        for now in [expiry, expiry.saturating_add(late)] {
            prop_assert_eq!(host.verify(&ticket, Timestamp(now)), Err(TicketError::Expired));
        }
    }

    #[test]
    fn arbitrary_bytes_are_refused(bytes in generate::bytes(300), kept in 0..=150usize) {
        let (host, mut ticket) = (host_of(&claims()), VECTORS["ticket"].bytes("ticket"));
        prop_assert!(host.verify(&bytes, NOW).is_err());
        ticket.splice(kept.., bytes);
        ticket.resize(TICKET_LEN, 0);
        prop_assert!(host.verify(&ticket, NOW).is_err());
    }
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn any_change_or_cut_is_refused(claims in any_claims(), mask in 1..=255u8) {
        let host = host_of(&claims);
        for copy in damaged(&signer().sign(&claims), mask) {
            prop_assert!(host.verify(&copy, Timestamp(0)).is_err());
        }
    }
}
