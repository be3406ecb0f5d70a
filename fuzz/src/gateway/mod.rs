//! The gateway's own parsers, with stand-ins for the two items that they name outside their files.

#[allow(dead_code)]
#[path = "../../../gateway/src/transport/udp/enet/deferred.rs"]
mod deferred;
#[allow(dead_code)]
#[path = "../../../gateway/src/transport/websocket/frames.rs"]
mod frames;
#[allow(dead_code)]
#[path = "../../../gateway/src/transport/udp/enet/header.rs"]
mod header;
#[allow(dead_code)]
#[path = "../../../gateway/src/transport/udp/enet/screen.rs"]
mod screen;

use muster_shared::{
    limits::ENVELOPE_BYTES,
    room::{Delivery, LENGTH_BYTES},
};

use self::{
    frames::{Decoder, Message},
    header::Parts,
    screen::Screen,
};

const LARGEST_PACKET: [usize; 2] = [ENVELOPE_BYTES, 1152];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hangup {
    Closed,
    TooLarge,
    Malformed,
}

/// The messages and the end are the same however the stream is cut, and none is over the limit.
pub(crate) fn websocket(stream: &[u8], piece: usize) {
    let read = |piece| {
        let (mut decoder, mut messages) = (Decoder::new(Default::default()), Vec::new());
        for chunk in stream.chunks(piece) {
            decoder.push(chunk);
            while let Some(next) = decoder.pop().transpose() {
                match next {
                    Ok(message) => messages.push(message),
                    Err(hangup) => return (messages, Some(hangup)),
                }
            }
        }
        (messages, None)
    };
    let whole = read(usize::MAX);
    assert_eq!(read(piece), whole);
    assert!(whole.0.iter().all(|message| match message {
        Message::Binary(bytes) => bytes.len() <= LENGTH_BYTES + ENVELOPE_BYTES,
        Message::Ping(bytes) => bytes.len() <= 125,
    }));
}

/// The screen adds nothing, names only the first peer, and a fault is final.
pub(crate) fn enet(datagrams: &[u8], piece: usize) {
    let mut screen = Screen::default();
    for (index, datagram) in datagrams.chunks(8 * piece).enumerate() {
        let (Some(parts), fault) = (Parts::of(datagram), screen.fault) else { continue };
        let passed = [Delivery::Reliable, Delivery::BestEffort]
            .map(|kind| screen.filter(&parts, kind, index % 4 != 3));
        let commands = passed.iter().flatten().map(|passed| Parts::of(passed).unwrap());
        let bytes = commands.inspect(|passed| assert_eq!(passed.peer, 0)).map(|passed| passed.commands.len());
        assert!(bytes.sum::<usize>() <= parts.commands.len());
        if passed[0].is_some() {
            screen.delivered(datagram[0] & 1);
        }
        assert!((0..datagrams.len()).any(|_| screen.release().is_none()), "deferred commands never run out");
        assert!(fault.is_none() || screen.fault == fault);
    }
}
