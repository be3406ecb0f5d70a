//! The record of a run: always a hash, and on request the lines and the datagrams.

use std::{
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

use muster_shared::wire::Kind;

use super::Packet;

/// A sealed datagram ends in a tag of this size, which depends on all the rest.
const TAG_BYTES: usize = 16;

#[derive(Default)]
pub(super) struct Trace {
    hasher: DefaultHasher,
    pub(super) lines: Option<Vec<String>>,
    pub(super) capture: Option<Vec<(Duration, Packet)>>,
}

impl Trace {
    pub(super) fn note(&mut self, now: Duration, line: fmt::Arguments<'_>) {
        if let Some(lines) = &mut self.lines {
            lines.push(format!("{:10.4} {line}", now.as_secs_f64()));
        }
    }

    pub(super) fn packet(&mut self, now: Duration, fate: &str, packet: &Packet) {
        let Packet { from, to, ttl, bytes } = packet;
        let kind = fmt::from_fn(|f| match Kind::of(bytes) {
            Some(kind) => write!(f, "{kind:?}"),
            None => f.write_str("Game"),
        });
        self.note(now, format_args!("{fate:9} {from} > {to} {kind}, {} bytes, TTL {ttl}", bytes.len()));
    }

    pub(super) fn sent(&mut self, now: Duration, packet: &Packet) {
        let tag = &packet.bytes[packet.bytes.len().saturating_sub(TAG_BYTES)..];
        (now, packet.from.port(), packet.to.port(), tag).hash(&mut self.hasher);
        self.packet(now, "sent", packet);
        if let Some(capture) = &mut self.capture {
            capture.push((now, packet.clone()));
        }
    }

    pub(super) fn hash(&self) -> u64 {
        self.hasher.finish()
    }
}
