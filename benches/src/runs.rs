//! A batch of sends, in which each run of datagrams to one port is a single `UDP_SEGMENT` send.

use io_uring::{opcode, squeue, types::Fixed};

use crate::socket;

/// `UDP_MAX_SEGMENTS` in Linux 6.1.
const MOST_SEGMENTS: usize = 64;
/// The largest UDP payload over IPv4.
const MOST_BYTES: usize = 65_507;

#[repr(C)]
struct SegmentSize {
    header: libc::cmsghdr,
    bytes: u16,
}

struct Run {
    name: libc::sockaddr_in,
    segment_bytes: usize,
    segments: usize,
    bytes: usize,
    first_vector: usize,
    vectors: usize,
    message: Option<(libc::msghdr, SegmentSize)>,
}

impl Run {
    /// Segments are of one size, except that the last may be shorter.
    fn takes(&self, port: u16, bytes: usize) -> bool {
        self.name.sin_port == port.to_be()
            && bytes <= self.segment_bytes
            && self.bytes == self.segments * self.segment_bytes
            && self.segments < MOST_SEGMENTS
            && self.bytes + bytes <= MOST_BYTES
    }

    /// With `MSG_DONTWAIT` a send is done or refused while it is being submitted, which keeps the order.
    fn request(&mut self, file: Fixed, vectors: &[libc::iovec]) -> squeue::Entry {
        let vectors = &vectors[self.first_vector..][..self.vectors];
        if self.segments == 1 {
            let send = opcode::Send::new(file, vectors[0].iov_base.cast(), self.bytes as u32);
            let send =
                send.dest_addr((&raw const self.name).cast()).dest_addr_len(size_of_val(&self.name) as _);
            return send.flags(libc::MSG_DONTWAIT).build();
        }
        // SAFETY: the struct holds only integers, for which zero is a valid value.
        let mut size: SegmentSize = unsafe { std::mem::zeroed() };
        size.header.cmsg_len = (size_of::<libc::cmsghdr>() + size_of::<u16>()) as _;
        (size.header.cmsg_level, size.header.cmsg_type) = (libc::SOL_UDP, libc::UDP_SEGMENT);
        size.bytes = self.segment_bytes as u16;
        let (header, size) = self.message.insert((socket::header(Some(&self.name), vectors), size));
        header.msg_control = std::ptr::from_mut(size).cast();
        header.msg_controllen = size_of::<SegmentSize>() as _;
        opcode::SendMsg::new(file, header).flags(libc::MSG_DONTWAIT as u32).build()
    }
}

#[derive(Default)]
pub(crate) struct Runs {
    runs: Vec<Run>,
    vectors: Vec<libc::iovec>,
}

impl Runs {
    /// Notes where `datagram` lies. It must stay there until the batch is sent.
    #[inline]
    pub(crate) fn push(&mut self, port: u16, datagram: &[u8]) {
        let (bytes, vector) = (datagram.len(), socket::vector(datagram));
        let Some(run) = self.runs.last_mut().filter(|run| run.takes(port, bytes)) else {
            let (name, first_vector) = (socket::loopback(port), self.vectors.len());
            let run = Run {
                name,
                segment_bytes: bytes,
                segments: 1,
                bytes,
                first_vector,
                vectors: 1,
                message: None,
            };
            self.runs.push(run);
            return self.vectors.push(vector);
        };
        run.segments += 1;
        run.bytes += bytes;
        match self.vectors.last_mut() {
            Some(last) if last.iov_base.wrapping_byte_add(last.iov_len) == vector.iov_base => {
                last.iov_len += bytes
            }
            _ => {
                run.vectors += 1;
                self.vectors.push(vector);
            }
        }
    }

    /// The requests point into this batch, which must stay as it is until they are submitted.
    pub(crate) fn requests(&mut self, file: Fixed) -> impl Iterator<Item = squeue::Entry> {
        let vectors = &self.vectors;
        self.runs.iter_mut().map(move |run| run.request(file, vectors))
    }

    pub(crate) fn clear(&mut self) {
        self.runs.clear();
        self.vectors.clear();
    }
}
