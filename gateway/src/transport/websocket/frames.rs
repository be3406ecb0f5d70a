//! A client's frames as messages, by RFC 6455, with no I/O.

use std::{io::Cursor, mem};

use bytes::{Buf, Bytes, BytesMut};
use muster_shared::{limits::ENVELOPE_BYTES, room::LENGTH_BYTES};
use tokio_tungstenite::tungstenite::protocol::frame::{
    FrameHeader,
    coding::{CloseCode, Control, Data, OpCode},
};

use crate::hub::wire::Hangup;

const MESSAGE_BYTES: usize = LENGTH_BYTES + ENVELOPE_BYTES;
const CONTROL_BYTES: u64 = 125;

#[derive(Debug, PartialEq)]
pub(super) enum Message {
    Binary(Bytes),
    Ping(Bytes),
}

/// Holds no memory between messages.
pub(super) struct Decoder {
    received: BytesMut,
    /// The fragments so far of an unfinished message.
    fragments: Option<Vec<u8>>,
}

impl Decoder {
    pub(super) fn new(received: BytesMut) -> Self {
        Self { received, fragments: None }
    }

    pub(super) fn push(&mut self, chunk: &[u8]) {
        self.received.extend_from_slice(chunk);
    }

    /// The next whole message. A frame is refused by its header, before its payload has come.
    pub(super) fn pop(&mut self) -> Result<Option<Message>, Hangup> {
        while let Some((header, payload)) = self.frame()? {
            match (header.opcode, header.is_final, &mut self.fragments) {
                (OpCode::Control(Control::Close), ..) => return Err(hangup(&payload)),
                (OpCode::Control(Control::Ping), ..) => return Ok(Some(Message::Ping(payload))),
                (OpCode::Control(_), ..) => {}
                (_, true, None) => return Ok(Some(Message::Binary(payload))),
                (_, is_final, fragments) => {
                    fragments.get_or_insert_default().extend_from_slice(&payload);
                    if is_final {
                        return Ok(fragments.take().map(|whole| Message::Binary(whole.into())));
                    }
                }
            }
        }
        Ok(None)
    }

    fn frame(&mut self) -> Result<Option<(FrameHeader, Bytes)>, Hangup> {
        if self.received.is_empty() {
            return Ok(None);
        }
        let mut cursor = Cursor::new(&self.received[..]);
        let Some((header, length)) = FrameHeader::parse(&mut cursor).map_err(|_| Hangup::Malformed)? else {
            return Ok(None);
        };
        let start = cursor.position() as usize;
        let mask = header.mask.ok_or(Hangup::Malformed)?;
        self.check(&header, length)?;
        if self.received.len() < start + length as usize {
            return Ok(None);
        }
        self.received.advance(start);
        let mut payload = match length as usize {
            all if all == self.received.len() => mem::take(&mut self.received),
            part => self.received.split_to(part),
        };
        unmask(&mut payload, mask);
        Ok(Some((header, payload.freeze())))
    }

    fn check(&self, header: &FrameHeader, length: u64) -> Result<(), Hangup> {
        let held = match (header.opcode, &self.fragments) {
            _ if header.rsv1 || header.rsv2 || header.rsv3 => return Err(Hangup::Malformed),
            (OpCode::Control(_), _) if header.is_final && length <= CONTROL_BYTES => 0,
            (OpCode::Data(Data::Binary), None) => 0,
            (OpCode::Data(Data::Continue), Some(fragments)) => fragments.len(),
            _ => return Err(Hangup::Malformed),
        };
        let is_data = matches!(header.opcode, OpCode::Data(_));
        if is_data && length > (MESSAGE_BYTES - held) as u64 { Err(Hangup::TooLarge) } else { Ok(()) }
    }
}

/// A close frame holds nothing, or a code that may be sent and a reason in UTF-8.
fn hangup(payload: &[u8]) -> Hangup {
    let is_proper = payload.split_first_chunk().map_or(payload.is_empty(), |(code, reason)| {
        CloseCode::from(u16::from_be_bytes(*code)).is_allowed() && str::from_utf8(reason).is_ok()
    });
    if is_proper { Hangup::Closed } else { Hangup::Malformed }
}

fn unmask(payload: &mut [u8], mask: [u8; 4]) {
    let (words, rest) = payload.as_chunks_mut();
    for word in words {
        *word = (u32::from_ne_bytes(*word) ^ u32::from_ne_bytes(mask)).to_ne_bytes();
    }
    rest.iter_mut().zip(mask).for_each(|(byte, mask)| *byte ^= mask);
}

/// Appends one whole frame of the server's to `out`.
pub(super) fn encode(opcode: OpCode, payload: &[u8], out: &mut Vec<u8>) {
    let header = FrameHeader { opcode, ..FrameHeader::default() };
    header.format(payload.len() as u64, out).expect("a Vec takes every write");
    out.extend_from_slice(payload);
}

#[cfg(test)]
mod tests {
    use proptest::{
        collection::vec,
        prelude::*,
        test_runner::{Config, RngAlgorithm, TestRng, TestRunner},
    };
    use tokio_tungstenite::tungstenite::protocol::frame::Frame;

    use super::*;

    fn runner() -> TestRunner {
        let config = Config { failure_persistence: None, ..Config::default() };
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
    }

    fn masked(mut frame: Frame) -> Vec<u8> {
        frame.header_mut().mask = Some([0x37, 0xfa, 0x21, 0x3d]);
        let mut bytes = Vec::new();
        frame.format(&mut bytes).unwrap();
        bytes
    }

    fn data(kind: Data, payload: &[u8], is_final: bool) -> Vec<u8> {
        masked(Frame::message(payload.to_vec(), OpCode::Data(kind), is_final))
    }

    fn first(bytes: &[u8]) -> Result<Option<Message>, Hangup> {
        Decoder::new(bytes.into()).pop()
    }

    #[test]
    fn messages_survive_any_fragments_pings_and_chunks_and_leave_no_buffer() {
        let cases = (vec(vec(vec(any::<u8>(), 0..200), 1..4), 1..4), 1..300_usize);
        let checked = runner().run(&cases, |(messages, chunk)| {
            let (mut wire, mut expected) = (Vec::new(), Vec::new());
            for parts in &messages {
                for (index, part) in parts.iter().enumerate() {
                    wire.extend([masked(Frame::ping(vec![7])), masked(Frame::pong(vec![8]))].concat());
                    expected.push(Message::Ping(vec![7].into()));
                    let kind = if index == 0 { Data::Binary } else { Data::Continue };
                    wire.extend(data(kind, part, index + 1 == parts.len()));
                }
                expected.push(Message::Binary(parts.concat().into()));
            }
            let (mut decoder, mut found) = (Decoder::new(BytesMut::new()), Vec::new());
            for chunk in wire.chunks(chunk) {
                decoder.push(chunk);
                found.extend(std::iter::from_fn(|| decoder.pop().unwrap()));
            }
            prop_assert_eq!(found, expected);
            prop_assert_eq!((decoder.received.capacity(), decoder.fragments), (0, None));
            Ok(())
        });
        checked.unwrap();
    }

    #[test]
    fn a_header_alone_refuses_what_is_too_large() {
        let largest = vec![0; MESSAGE_BYTES];
        assert_eq!(
            first(&data(Data::Binary, &largest, true)),
            Ok(Some(Message::Binary(largest.clone().into())))
        );
        assert_eq!(first(&data(Data::Binary, &[0; MESSAGE_BYTES + 1], true)[..14]), Err(Hangup::TooLarge));
        let one_more = [&data(Data::Binary, &largest, false)[..], &data(Data::Continue, &[0], true)[..6]];
        assert_eq!(first(&one_more.concat()), Err(Hangup::TooLarge));
        assert_eq!(first(&[[0x82, 0xff].as_slice(), &[0xff; 12]].concat()), Err(Hangup::TooLarge));
    }

    #[test]
    fn only_a_well_formed_close_is_a_proper_one() {
        let close =
            |payload: &[u8]| first(&[&[0x88, 0x80 | payload.len() as u8, 0, 0, 0, 0], payload].concat());
        for payload in [&b""[..], b"\x03\xe8", b"\x03\xe9bye", b"\x0f\xa0"] {
            assert_eq!(close(payload), Err(Hangup::Closed), "{payload:?}");
        }
        for payload in [&b"\x03"[..], b"\0\0", b"\x03\xed", b"\x03\xe8\xff"] {
            assert_eq!(close(payload), Err(Hangup::Malformed), "{payload:?}");
        }
    }

    #[test]
    fn what_the_protocol_forbids_is_malformed() {
        let cases = [
            ("text, by its header", data(Data::Text, b"hello", true)[..6].to_vec()),
            ("no mask", vec![0x82, 0]),
            ("a reserved bit", vec![0xc2, 0x80, 0, 0, 0, 0]),
            ("a reserved opcode", vec![0x83, 0x80, 0, 0, 0, 0]),
            ("a reserved control opcode", vec![0x8b, 0x80, 0, 0, 0, 0]),
            ("a fragmented ping", vec![0x09, 0x80, 0, 0, 0, 0]),
            ("a long ping", masked(Frame::ping(vec![0; 126]))),
            ("a continuation of nothing", data(Data::Continue, b"", true)),
            (
                "a message within one",
                [data(Data::Binary, b"", false), data(Data::Binary, b"", true)].concat(),
            ),
        ];
        for (case, bytes) in cases {
            assert_eq!(first(&bytes), Err(Hangup::Malformed), "{case}");
        }
    }
}
