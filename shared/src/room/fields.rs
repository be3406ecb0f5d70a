//! The fields that envelopes' bodies are made of.

use std::{num::NonZeroU64, time::Duration};

use bytes::{Buf, BufMut, Bytes};

use super::{Delivery, Label, ParticipantId, RoomId, kind};
use crate::{Outcome, Subject, Token};

/// An envelope that cannot be read. The next one still can.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EnvelopeError {
    /// It is from a later release, or travels the other way.
    #[error("this kind is unknown, or only the other side sends it; a game's kinds start at 1024")]
    UnknownKind,
    /// The body ends inside a field.
    #[error("the body is shorter than its kind requires")]
    Truncated,
    /// The text is not UTF-8.
    #[error("a string is not UTF-8")]
    NotUtf8,
    /// The named field has a value that it may not have.
    #[error("the body holds an invalid {0}")]
    Invalid(&'static str),
}

pub(super) trait Field: Sized {
    fn put(&self, out: &mut Vec<u8>);

    fn take(body: &mut Bytes) -> Result<Self, EnvelopeError>;
}

pub(super) fn take<T: Field>(body: &mut Bytes) -> Result<T, EnvelopeError> {
    T::take(body)
}

/// Frames fields in order.
macro_rules! framed {
    ($kind:expr; $($field:expr),* $(; $rest:expr)?) => {
        super::frame::frame($kind, 16 $(+ $rest.len())?, |out| {
            $(super::fields::Field::put($field, out);)*
            $(out.extend_from_slice($rest);)?
        })
    };
}
pub(super) use framed;

pub(super) fn text(bytes: &[u8]) -> Result<&str, EnvelopeError> {
    str::from_utf8(bytes).map_err(|_| EnvelopeError::NotUtf8)
}

pub(super) fn game_kind(body: &mut Bytes) -> Result<u16, EnvelopeError> {
    let found = Some(take(body)?).filter(|found| *found >= kind::FIRST_GAME);
    found.ok_or(EnvelopeError::Invalid("game kind; those start at 1024"))
}

impl<const N: usize> Field for [u8; N] {
    fn put(&self, out: &mut Vec<u8>) {
        out.put_slice(self);
    }

    fn take(body: &mut Bytes) -> Result<Self, EnvelopeError> {
        let bytes = *body.first_chunk().ok_or(EnvelopeError::Truncated)?;
        body.advance(N);
        Ok(bytes)
    }
}

/// A field that is written as another.
macro_rules! written_as {
    ($($type:ty: $wire:ty = $to:expr, $from:expr;)*) => {$(
        impl Field for $type {
            fn put(&self, out: &mut Vec<u8>) {
                let to: fn(&Self) -> $wire = $to;
                to(self).put(out);
            }

            fn take(body: &mut Bytes) -> Result<Self, EnvelopeError> {
                let from: fn($wire) -> Result<Self, &'static str> = $from;
                from(take(body)?).map_err(EnvelopeError::Invalid)
            }
        }
    )*};
}

written_as! {
    u8: [u8; 1] = |n| [*n], |[n]| Ok(n);
    u16: [u8; 2] = |n| n.to_be_bytes(), |bytes| Ok(Self::from_be_bytes(bytes));
    u32: [u8; 4] = |n| n.to_be_bytes(), |bytes| Ok(Self::from_be_bytes(bytes));
    u64: [u8; 8] = |n| n.to_be_bytes(), |bytes| Ok(Self::from_be_bytes(bytes));
    bool: u8 = |set| u8::from(*set), |n| if n < 2 { Ok(n == 1) } else { Err("flag") };
    Delivery: bool = |delivery| *delivery == Self::BestEffort,
        |lossy| Ok(if lossy { Self::BestEffort } else { Self::Reliable });
    Duration: u32 = |time| time.as_millis().try_into().unwrap_or(u32::MAX), |ms| Ok(Self::from_millis(ms.into()));
    Outcome: u8 = |outcome| *outcome as u8, |code| Self::from_code(code).ok_or("outcome");
    RoomId: u64 = |room| room.0, |n| Ok(Self(n));
    Subject: [u8; 16] = |subject| *subject.as_bytes(), |bytes| Ok(Self::from_bytes(bytes));
    ParticipantId: u64 = |id| id.0.get(), |n| NonZeroU64::new(n).map(Self).ok_or("participant id");
    Option<ParticipantId>: u64 = |id| id.map_or(0, |id| id.0.get()), |n| Ok(NonZeroU64::new(n).map(ParticipantId));
    Option<Token>: String = |token| token.as_ref().map_or("", Token::expose).to_owned(),
        |text| Ok((!text.trim().is_empty()).then(|| Token::new(text)));
}

impl Field for String {
    fn put(&self, out: &mut Vec<u8>) {
        let fitting = &self[..self.floor_char_boundary(u16::MAX.into())];
        out.put_u16(fitting.len() as u16);
        out.put_slice(fitting.as_bytes());
    }

    fn take(body: &mut Bytes) -> Result<Self, EnvelopeError> {
        let length = usize::from(take::<u16>(body)?);
        let string = text(body.get(..length).ok_or(EnvelopeError::Truncated)?)?.to_owned();
        body.advance(length);
        Ok(string)
    }
}

impl Field for Label {
    fn put(&self, out: &mut Vec<u8>) {
        self.map.put(out);
        self.mode.put(out);
        self.capacity.put(out);
        self.open.put(out);
    }

    fn take(body: &mut Bytes) -> Result<Self, EnvelopeError> {
        Ok(Self { map: take(body)?, mode: take(body)?, capacity: take(body)?, open: take(body)? })
    }
}
