//! `Debug` prints nothing of a secret: values that differ only in their secrets print the same.

use muster_shared::{
    Blob, Secret, Token,
    ticket::Ticket,
    wire::{Answer, Binding, Proof, RouteKey},
};
use proptest::prelude::*;

use crate::{
    generate::{self, seeded},
    text::join_grant,
};

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn a_join_grant_hides_its_secrets(grant in join_grant()) {
        let mut blank = grant.clone();
        blank.meeting.capability.secret = Secret::from_bytes([0; 32]);
        blank.meeting.link_secret = Secret::from_bytes([0; 32]);
        blank.report_token = Token::new("");
        prop_assert_eq!(format!("{grant:?} {:?}", grant.encode()), format!("{blank:?} {:?}", blank.encode()));
    }

    #[test]
    fn a_binding_hides_its_secrets(grant in generate::grant(), route in generate::route()) {
        let binding = Binding { grant: grant.clone(), route: Some(route.clone()), advice: Default::default() };
        let (mut grant, mut route) = (grant, route);
        grant.capability.secret = Secret::from_bytes([0; 32]);
        grant.sealed = Blob::new(&vec![0; grant.sealed.len()]).unwrap();
        route.key = RouteKey::from_bytes([0; 16]);
        prop_assert_eq!(format!("{binding:?}"), format!("{:?}", Binding { grant, route: Some(route), ..binding.clone() }));
    }

    #[test]
    fn a_ticket_and_its_proof_are_hidden(bytes: [u8; 16]) {
        let answer = |bytes| Answer::ShowTicket(Proof::from_bytes(bytes));
        let print = |bytes: [u8; 16]| format!("{:?} {:?}", Ticket::new(&bytes), answer(bytes));
        prop_assert_eq!(print(bytes), print([0; 16]));
    }

    #[test]
    fn secrets_that_differ_in_one_byte_are_unequal(bytes: [u8; 32], at in 0..32usize, mask in 1..=255u8) {
        let mut other = bytes;
        other[at] ^= mask;
        let proof = |bytes: &[u8; 32]| Proof::from_bytes(bytes.as_chunks().0[at / 16]);
        prop_assert_ne!(Secret::from_bytes(bytes), Secret::from_bytes(other));
        prop_assert_ne!(proof(&bytes), proof(&other));
        prop_assert_ne!(Token::new(hex::encode(bytes)), Token::new(hex::encode(other)));
        prop_assert_ne!(Token::new(hex::encode(bytes)), Token::new(hex::encode(&bytes[..at])));
    }
}
