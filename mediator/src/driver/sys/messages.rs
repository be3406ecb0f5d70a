//! A batch of sends in the kernel's form.

use std::mem;

use crate::driver::{
    SendQueue, Socket,
    encoding::{self, Control, Name},
};

/// What one `msghdr` points to.
struct Parts {
    socket: usize,
    name: Name,
    control: Control,
    payload: libc::iovec,
}

impl Parts {
    fn header(&mut self) -> libc::mmsghdr {
        let mut header = blank_header();
        header.msg_hdr.msg_name = self.name.as_mut_ptr().cast();
        header.msg_hdr.msg_namelen = self.name.len() as _;
        header.msg_hdr.msg_control = self.control.as_mut_ptr().cast();
        header.msg_hdr.msg_controllen = self.control.len() as _;
        header.msg_hdr.msg_iov = &raw mut self.payload;
        header.msg_hdr.msg_iovlen = 1;
        header
    }
}

/// Its headers are valid until it, or the queue that it was filled from, changes.
pub(super) struct Messages {
    parts: Vec<Parts>,
    headers: Vec<libc::mmsghdr>,
}

impl Messages {
    pub(super) fn new() -> Self {
        Self {
            parts: Vec::with_capacity(SendQueue::CAPACITY),
            headers: Vec::with_capacity(SendQueue::CAPACITY),
        }
    }

    /// Takes the place of the last batch. Returns how many datagrams no socket can send.
    pub(super) fn fill(&mut self, sends: &SendQueue, sockets: &[Socket]) -> u64 {
        self.parts.clear();
        for (link, bytes) in sends.iter() {
            let Some(socket) = sockets.iter().position(|socket| socket.serves(link.local)) else { continue };
            let mut control = Control::new();
            if sockets[socket].is_wildcard() {
                encoding::write_local_ip(link.local.ip(), &mut control);
            }
            let payload = libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() };
            self.parts.push(Parts { socket, name: encoding::write_name(link.peer), control, payload });
        }
        self.headers.clear();
        self.headers.extend(self.parts.iter_mut().map(Parts::header));
        (sends.len() - self.len()) as u64
    }

    pub(super) const fn len(&self) -> usize {
        self.headers.len()
    }

    /// One message's socket and header.
    pub(super) fn get(&self, index: usize) -> (usize, &libc::msghdr) {
        (self.parts[index].socket, &self.headers[index].msg_hdr)
    }

    /// The messages from `start` on that leave by one socket, and that socket.
    pub(super) fn run(&mut self, start: usize) -> (usize, &mut [libc::mmsghdr]) {
        let socket = self.parts[start].socket;
        let length = self.parts[start..].iter().take_while(|parts| parts.socket == socket).count();
        (socket, &mut self.headers[start..start + length])
    }
}

pub(super) const fn blank_header() -> libc::mmsghdr {
    // SAFETY: the struct holds only integers and raw pointers, for which zero is a valid value.
    unsafe { mem::zeroed() }
}
