//! Reading and writing fields.

use std::net::{IpAddr, SocketAddr};

use arrayvec::ArrayVec;

use super::canonical;
use crate::{Blob, limits::PROBED_DATAGRAM_BYTES};

/// One datagram's bytes, held inline.
pub type Datagram = ArrayVec<u8, PROBED_DATAGRAM_BYTES>;

/// Bytes that do not follow the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed message")]
pub struct Malformed;

pub(crate) struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        let (head, rest) = self.0.split_first_chunk().ok_or(Malformed)?;
        self.0 = rest;
        Ok(*head)
    }

    pub(crate) fn u8(&mut self) -> Result<u8, Malformed> {
        self.array().map(u8::from_be_bytes)
    }

    pub(crate) fn u16(&mut self) -> Result<u16, Malformed> {
        self.array().map(u16::from_be_bytes)
    }

    pub(crate) fn u32(&mut self) -> Result<u32, Malformed> {
        self.array().map(u32::from_be_bytes)
    }

    pub(crate) fn u64(&mut self) -> Result<u64, Malformed> {
        self.array().map(u64::from_be_bytes)
    }

    pub(crate) fn flag(&mut self) -> Result<bool, Malformed> {
        self.code(|byte| (byte < 2).then_some(byte == 1))
    }

    pub(crate) fn code<T>(&mut self, meaning: impl FnOnce(u8) -> Option<T>) -> Result<T, Malformed> {
        meaning(self.u8()?).ok_or(Malformed)
    }

    pub(crate) fn bytes(&mut self) -> Result<&'a [u8], Malformed> {
        let length = self.u16()?.into();
        self.0.split_off(..length).ok_or(Malformed)
    }

    pub(crate) fn blob<const N: usize>(&mut self) -> Result<Blob<N>, Malformed> {
        Blob::new(self.bytes()?).ok_or(Malformed)
    }

    pub(crate) fn address(&mut self) -> Result<SocketAddr, Malformed> {
        let ip = match self.u8()? {
            4 => IpAddr::from(self.array::<4>()?),
            6 => IpAddr::from(self.array::<16>()?),
            _ => return Err(Malformed),
        };
        Ok(canonical(SocketAddr::new(ip, self.u16()?)))
    }

    pub(crate) fn addresses<const N: usize>(&mut self) -> Result<ArrayVec<SocketAddr, N>, Malformed> {
        let mut addresses = ArrayVec::new();
        for _ in 0..self.u8()? {
            addresses.try_push(self.address()?).map_err(|_| Malformed)?;
        }
        Ok(addresses)
    }

    pub(crate) fn rest(self) -> &'a [u8] {
        self.0
    }
}

/// Appends fields. Every message's fields are bounded by their types to less than a datagram holds.
pub(super) trait Put {
    fn put(&mut self, bytes: &[u8]);

    fn put_bytes(&mut self, bytes: &[u8]) {
        self.put(&(bytes.len() as u16).to_be_bytes());
        self.put(bytes);
    }

    fn put_address(&mut self, address: SocketAddr) {
        match address.ip() {
            IpAddr::V4(ip) => [&[4], &ip.octets()[..]].into_iter().for_each(|part| self.put(part)),
            IpAddr::V6(ip) => [&[6], &ip.octets()[..]].into_iter().for_each(|part| self.put(part)),
        }
        self.put(&address.port().to_be_bytes());
    }

    fn put_addresses(&mut self, addresses: &[SocketAddr]) {
        self.put(&[addresses.len() as u8]);
        addresses.iter().for_each(|address| self.put_address(*address));
    }
}

impl Put for Datagram {
    fn put(&mut self, bytes: &[u8]) {
        self.try_extend_from_slice(bytes).expect("a message fits a datagram");
    }
}

/// Appends zeroes until `datagram` is `length` bytes long.
pub(super) fn pad(datagram: &mut Datagram, length: usize) {
    static ZEROES: [u8; PROBED_DATAGRAM_BYTES] = [0; PROBED_DATAGRAM_BYTES];
    datagram.put(&ZEROES[..length.saturating_sub(datagram.len())]);
}
