//! Room envelopes, the lobby's messages, and what the gateway reads of WebSocket and ENet.

use std::{fmt::Debug, iter};

use bytes::Bytes;
use muster_shared::{
    lobby::{Request, Response},
    room::{Envelope, FromClient, FromGateway, Splitter},
};
use serde::{Serialize, de::DeserializeOwned};

use crate::gateway;

/// The first byte picks the parser, and the second the size of the pieces in which the rest arrives.
pub fn check(input: &[u8]) {
    let Some((&[mode, piece], bytes)) = input.split_first_chunk() else { return };
    let piece = usize::from(piece) + 1;
    match mode % 4 {
        0 => room(bytes, piece),
        1 => {
            lobby::<Request>(bytes);
            lobby::<Response>(bytes);
        }
        2 => gateway::websocket(bytes, piece),
        _ => gateway::enet(bytes, piece),
    }
}

/// A stream splits as a whole message does, and whatever decodes survives a round trip.
fn room(bytes: &[u8], piece: usize) {
    let (mut message, mut splitter, mut split) =
        (Bytes::copy_from_slice(bytes), Splitter::default(), Vec::new());
    let whole: Vec<_> = iter::from_fn(|| Envelope::take(&mut message).ok()).collect();
    'stream: for chunk in bytes.chunks(piece) {
        splitter.push(chunk);
        while let Some(next) = splitter.pop().transpose() {
            let Ok(envelope) = next else { break 'stream };
            split.push(envelope);
        }
    }
    assert_eq!(split, whole);
    for Envelope { kind, body } in whole.into_iter().chain(Envelope::from_datagram(bytes.to_vec().into())) {
        if let Ok(envelope) = FromClient::decode(kind, body.clone()) {
            let again = Envelope::take(&mut envelope.encode()).unwrap();
            assert_eq!(FromClient::decode(again.kind, again.body), Ok(envelope));
        }
        if let Ok(envelope) = FromGateway::decode(kind, body) {
            let again = Envelope::take(&mut envelope.encode()).unwrap();
            assert_eq!(FromGateway::decode(again.kind, again.body), Ok(envelope));
        }
    }
}

fn lobby<T: Serialize + DeserializeOwned + PartialEq + Debug>(text: &[u8]) {
    if let Ok(message) = serde_json::from_slice::<T>(text) {
        assert_eq!(serde_json::from_slice::<T>(&serde_json::to_vec(&message).unwrap()).unwrap(), message);
    }
}
