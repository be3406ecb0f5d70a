//! Frames and descriptors on the socket pair, all under one deadline.

use std::{
    io::{self, ErrorKind, IoSlice, IoSliceMut, Read, Write},
    mem::MaybeUninit,
    os::{
        fd::{BorrowedFd, OwnedFd},
        unix::net::UnixStream,
    },
    time::{Duration, Instant},
};

use rustix::{
    cmsg_space,
    io::retry_on_intr,
    net::{
        RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
        SendFlags, recvmsg, send, sendmsg,
    },
};
use serde::{Serialize, de::DeserializeOwned};
use socket2::SockRef;

use crate::warmth::STATE_BYTES;

/// Nothing is read ahead, because a plain read would discard a descriptor.
#[derive(Debug)]
pub(super) struct Channel {
    stream: UnixStream,
    deadline: Instant,
}

#[expect(clippy::disallowed_methods, reason = "deadlines are outside the engine")]
impl Channel {
    pub(super) fn new(stream: UnixStream, patience: Duration) -> Self {
        // The more of a state fits, the fewer turns the two processes take. A smaller buffer is only slower.
        let _ = SockRef::from(&stream).set_send_buffer_size(STATE_BYTES);
        Self { stream, deadline: Instant::now() + patience }
    }

    /// Sets the deadline anew.
    pub(super) fn allow(&mut self, patience: Duration) {
        self.deadline = Instant::now() + patience;
    }

    pub(super) fn tell(&mut self, message: &impl Serialize) -> io::Result<()> {
        // One write, so that the reader is woken once.
        let body = postcard::to_stdvec(message).map_err(io::Error::other)?;
        self.write_all(&[&length_of(&body)?[..], &body].concat())
    }

    pub(super) fn hear<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        postcard::from_bytes(&self.frame(Vec::new())?).map_err(|_| ErrorKind::InvalidData.into())
    }

    pub(super) fn send_frame(&mut self, body: &[u8]) -> io::Result<()> {
        self.write_all(&length_of(body)?)?;
        self.write_all(body)
    }

    /// Fills the empty `body`. Memory is taken as bytes come, not as the length claims.
    pub(super) fn frame(&mut self, mut body: Vec<u8>) -> io::Result<Vec<u8>> {
        let mut length = [0; 4];
        self.read_exact(&mut length)?;
        let length = u32::from_be_bytes(length);
        if self.take(length.into()).read_to_end(&mut body)? < length as usize {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        Ok(body)
    }

    pub(super) fn send_file(&mut self, file: BorrowedFd<'_>) -> io::Result<()> {
        self.stream.set_write_timeout(self.time_left()?)?;
        let (files, mut space) = ([file], [MaybeUninit::uninit(); cmsg_space!(ScmRights(1))]);
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&files));
        retry_on_intr(|| sendmsg(&self.stream, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL))?;
        Ok(())
    }

    pub(super) fn file(&mut self) -> io::Result<OwnedFd> {
        self.stream.set_read_timeout(self.time_left()?)?;
        let (mut byte, mut space) = ([0], [MaybeUninit::uninit(); cmsg_space!(ScmRights(1))]);
        let (mut control, flags) = (RecvAncillaryBuffer::new(&mut space), RecvFlags::CMSG_CLOEXEC);
        let read =
            retry_on_intr(|| recvmsg(&self.stream, &mut [IoSliceMut::new(&mut byte)], &mut control, flags))?;
        let file = control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut files) => files.next(),
            _ => None,
        });
        file.ok_or_else(|| match read.bytes {
            0 => ErrorKind::UnexpectedEof.into(),
            _ => io::Error::other("a descriptor did not arrive"),
        })
    }

    fn time_left(&self) -> io::Result<Option<Duration>> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        if left.is_zero() { Err(ErrorKind::TimedOut.into()) } else { Ok(Some(left)) }
    }
}

fn length_of(body: &[u8]) -> io::Result<[u8; 4]> {
    u32::try_from(body.len()).map(u32::to_be_bytes).map_err(io::Error::other)
}

impl Read for Channel {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.set_read_timeout(self.time_left()?)?;
        self.stream.read(buffer)
    }
}

impl Write for Channel {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_write_timeout(self.time_left()?)?;
        Ok(send(&self.stream, bytes, SendFlags::NOSIGNAL)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
