//! Data headers, frames and answers.

use muster_shared::{
    AttemptId, Outcome,
    limits::{DATAGRAM_BYTES, GAME_DATAGRAM_BYTES},
    wire::{Answer, DataHeader, Frame, Kind, MAGIC, Proof, RelayHeader, Step},
};
use proptest::prelude::*;

use crate::generate::{self, seeded};

fn encoded(frame: Frame<'_>) -> Vec<u8> {
    let mut out = Vec::new();
    frame.encode(&mut out);
    out
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn a_header_reads_back(attempt: [u8; 16], counter: u32, rest in generate::bytes(40)) {
        let header = DataHeader { link: AttemptId::from_bytes(attempt).into(), counter };
        let datagram = [&header.encode()[..], &rest].concat();
        prop_assert_eq!(DataHeader::parse(&datagram), Ok((header, &rest[..])));
    }

    #[test]
    fn a_header_needs_its_prefix_and_all_its_bytes(kind in 0x25..0x29u8, rest in generate::bytes(16)) {
        let datagram = [&MAGIC[..], &[kind], &rest].concat();
        let whole = kind == Kind::Data as u8 && datagram.len() >= DataHeader::BYTES;
        prop_assert_eq!(DataHeader::parse(&datagram).is_ok(), whole);
        prop_assert!(DataHeader::parse(&rest).is_err());
    }

    #[test]
    fn frames_read_back(
        bytes in generate::bytes(300),
        message: u32,
        second: bool,
        outcome in generate::outcome(),
    ) {
        let part = Frame::Part { message, second, bytes: &bytes };
        let confirm = Frame::Confirm(if second { Step::Verdict } else { Step::Welcome });
        for frame in [Frame::Game(&bytes), part, confirm, Frame::Verdict(outcome), Frame::Close(outcome)] {
            let plain = encoded(frame);
            prop_assert_eq!(Frame::parse(&plain), Ok(frame));
        }
    }

    #[test]
    fn answers_read_back_unless_cut(proof: [u8; 16], outcome in generate::outcome()) {
        for answer in [Answer::Verdict(outcome), Answer::ShowTicket(Proof::from_bytes(proof))] {
            let payload = answer.encode();
            prop_assert_eq!(Answer::parse(&payload), Ok(answer));
            prop_assert!((0..payload.len()).all(|length| Answer::parse(&payload[..length]).is_err()));
        }
    }

    #[test]
    fn arbitrary_bytes_admit_only_if_they_spell_connected(plain in generate::plausible_bytes(20)) {
        let answer_admits = Answer::parse(&plain) == Ok(Answer::Verdict(Outcome::Connected));
        prop_assert_eq!(answer_admits, plain.starts_with(&[1, 0]));
        let frame_admits = Frame::parse(&plain) == Ok(Frame::Verdict(Outcome::Connected));
        prop_assert_eq!(frame_admits, plain.starts_with(&[3, 0]));
    }
}

#[test]
fn half_of_the_largest_game_datagram_fits_a_relayed_path() {
    let part = encoded(Frame::Part { message: 0, second: false, bytes: &[0; GAME_DATAGRAM_BYTES / 2] });
    assert!(RelayHeader::BYTES + DataHeader::BYTES + part.len() + 16 <= DATAGRAM_BYTES);
}
