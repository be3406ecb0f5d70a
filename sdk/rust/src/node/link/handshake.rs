//! The Noise handshake, which proves both static keys and gives the link its own.

use std::time::Duration;

use muster_shared::{
    AttemptId, Blob, PeerKey,
    wire::{Answer, SignalBody},
};
use rand::{Rng, SeedableRng, rngs::StdRng};
use snow::{
    Builder, HandshakeState,
    params::{CipherChoice, DHChoice, HashChoice},
    resolvers::{CryptoResolver, DefaultResolver, RingResolver},
    types::{Cipher, Dh, Hash, Random},
};

use super::channel::Channel;
use crate::node::context::Context;

const PATTERN: &str = "Noise_KK_25519_ChaChaPoly_SHA256";
const PROLOGUE: &[u8] = b"muster/1";
const MESSAGE_BYTES: usize = 512;

/// Dozens of tries fit in the handshake's deadline, so that heavy loss only delays a join.
pub(super) const RESEND: Duration = Duration::from_millis(120);

pub(super) struct Initiator {
    noise: HandshakeState,
    attempt: AttemptId,
}

impl Initiator {
    pub(super) fn start(
        ticket: &[u8],
        attempt: AttemptId,
        host_key: &PeerKey,
        context: &mut Context,
    ) -> Option<(Self, SignalBody)> {
        let mut noise = build(attempt, host_key, context, |builder| builder.build_initiator())?;
        let hello = SignalBody::Hello(write(&mut noise, ticket)?);
        Some((Self { noise, attempt }, hello))
    }

    pub(super) fn finish(mut self, welcome: &[u8]) -> Option<(Answer, Channel)> {
        let answer = Answer::parse(&read(&mut self.noise, welcome)?).ok()?;
        Some((answer, Channel::new(self.noise.into_stateless_transport_mode().ok()?, self.attempt)))
    }
}

pub(super) struct Responder {
    noise: HandshakeState,
    attempt: AttemptId,
}

impl Responder {
    /// Returns the ticket in `hello`, if the holder of `client_key` wrote it.
    pub(super) fn read(
        hello: &[u8],
        attempt: AttemptId,
        client_key: &PeerKey,
        context: &mut Context,
    ) -> Option<(Self, Vec<u8>)> {
        let mut noise = build(attempt, client_key, context, |builder| builder.build_responder())?;
        let ticket = read(&mut noise, hello)?;
        Some((Self { noise, attempt }, ticket))
    }

    pub(super) fn answer(mut self, answer: &Answer) -> Option<(SignalBody, Channel)> {
        let welcome = SignalBody::Welcome(write(&mut self.noise, &answer.encode())?);
        Some((welcome, Channel::new(self.noise.into_stateless_transport_mode().ok()?, self.attempt)))
    }
}

fn build(
    attempt: AttemptId,
    remote: &PeerKey,
    context: &mut Context,
    finish: impl FnOnce(Builder<'_>) -> Result<HandshakeState, snow::Error>,
) -> Option<HandshakeState> {
    let mut seed = [0; 32];
    context.rng.fill_bytes(&mut seed);
    let prologue = [PROLOGUE, attempt.as_bytes()].concat();
    Builder::with_resolver(PATTERN.parse().ok()?, Box::new(Resolver { seed }))
        .prologue(&prologue)
        .and_then(|builder| builder.local_private_key(context.identity.secret()))
        .and_then(|builder| builder.remote_public_key(remote.as_bytes()))
        .and_then(finish)
        .ok()
}

fn write<const N: usize>(noise: &mut HandshakeState, payload: &[u8]) -> Option<Blob<N>> {
    let mut message = [0; MESSAGE_BYTES];
    let length = noise.write_message(payload, &mut message).ok()?;
    Blob::new(&message[..length])
}

fn read(noise: &mut HandshakeState, message: &[u8]) -> Option<Vec<u8>> {
    let mut payload = [0; MESSAGE_BYTES];
    let length = noise.read_message(message, &mut payload).ok()?;
    Some(payload[..length].to_vec())
}

/// Snow's own primitives, with the ephemeral key drawn from the node's generator.
struct Resolver {
    seed: [u8; 32],
}

impl CryptoResolver for Resolver {
    fn resolve_rng(&self) -> Option<Box<dyn Random>> {
        Some(Box::new(Seeded(StdRng::from_seed(self.seed))))
    }

    fn resolve_dh(&self, choice: &DHChoice) -> Option<Box<dyn Dh>> {
        DefaultResolver.resolve_dh(choice)
    }

    fn resolve_hash(&self, choice: &HashChoice) -> Option<Box<dyn Hash>> {
        RingResolver.resolve_hash(choice)
    }

    fn resolve_cipher(&self, choice: &CipherChoice) -> Option<Box<dyn Cipher>> {
        RingResolver.resolve_cipher(choice)
    }
}

struct Seeded(StdRng);

impl Random for Seeded {
    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), snow::Error> {
        self.0.fill_bytes(bytes);
        Ok(())
    }
}
