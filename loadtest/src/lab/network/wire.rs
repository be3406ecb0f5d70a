//! An access link: it copies frames between two devices, late.

use std::{
    collections::VecDeque,
    io::{self, PipeReader, PipeWriter, Read},
    os::fd::AsFd,
    sync::Arc,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use nix::poll::{PollFd, PollFlags, ppoll};
use parking_lot::Mutex;
use socket2::Socket;

use super::packet_socket::{self, OFFLOAD_HEADER_BYTES};

/// Each way.
pub(crate) const DELAY: Duration = Duration::from_millis(10);
const LARGEST_FRAME_BYTES: usize = 1 << 17;
const ETHERNET_HEADER_BYTES: usize = 14;

type Tap = Arc<Mutex<Option<Capture>>>;

pub(crate) struct Wire {
    tap: Tap,
    /// Closing the pipe ends the thread.
    running: Option<(PipeWriter, JoinHandle<()>)>,
}

impl Wire {
    /// The devices are in the current namespace.
    pub(super) fn between(one: &str, other: &str) -> Result<Self> {
        let open = |device| packet_socket::open(device).context("cannot open a packet socket");
        let (ends, tap, (stopped, stop)) = ([open(one)?, open(other)?], Tap::default(), io::pipe()?);
        let copier = Copier { ends, tap: tap.clone(), in_flight: VecDeque::new() };
        Ok(Self { tap, running: Some((stop, thread::spawn(move || copier.run(&stopped)))) })
    }

    /// Starts a new capture of both directions.
    pub(crate) fn record(&self) {
        *self.tap.lock() = Some(Capture::default());
    }

    /// What has passed since [`Self::record`].
    pub(crate) fn captured(&self) -> Capture {
        self.tap.lock().clone().unwrap_or_default()
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

struct Copier {
    ends: [Socket; 2],
    tap: Tap,
    /// When each frame is due, and at which end.
    in_flight: VecDeque<(Instant, usize, Vec<u8>)>,
}

impl Copier {
    fn run(mut self, stopped: &PipeReader) {
        let mut buffer = vec![0; LARGEST_FRAME_BYTES];
        while self.wait(stopped) {
            (0..2).for_each(|end| self.take_in(end, &mut buffer));
            while let Some((_, end, frame)) = self.in_flight.pop_front_if(|(due, ..)| *due <= Instant::now())
            {
                let _ = self.ends[end].send(&frame);
            }
        }
    }

    /// Says whether to go on.
    fn wait(&self, stopped: &PipeReader) -> bool {
        let mut watched = [stopped.as_fd(), self.ends[0].as_fd(), self.ends[1].as_fd()]
            .map(|descriptor| PollFd::new(descriptor, PollFlags::POLLIN));
        let patience = self.in_flight.front().map(|(due, ..)| due.saturating_duration_since(Instant::now()));
        let _ = ppoll(&mut watched, patience.map(Into::into), None);
        watched[0].any() != Some(true)
    }

    fn take_in(&mut self, end: usize, buffer: &mut [u8]) {
        while let Ok(length) = self.ends[end].read(buffer) {
            let frame = &buffer[..length];
            if let Some(capture) = &mut *self.tap.lock() {
                let packet = frame.get(OFFLOAD_HEADER_BYTES + ETHERNET_HEADER_BYTES..);
                capture.0.extend(packet.map(<[u8]>::to_vec));
            }
            self.in_flight.push_back((Instant::now() + DELAY, 1 - end, frame.to_vec()));
        }
    }
}

/// IP packets, headers included.
#[derive(Clone, Default)]
pub(crate) struct Capture(Vec<Vec<u8>>);

impl Capture {
    pub(crate) fn count(&self, matches: impl Fn(&[u8]) -> bool) -> usize {
        self.0.iter().filter(|packet| matches(packet)).count()
    }

    pub(crate) fn holding(&self, bytes: &[u8]) -> usize {
        self.count(|packet| packet.windows(bytes.len()).any(|window| window == bytes))
    }

    /// How many are IPv4 packets of `protocol` whose payload `matches`.
    pub(crate) fn carrying(&self, protocol: u8, matches: impl Fn(&[u8]) -> bool) -> usize {
        // The first byte stands for IPv4 with no options, which is all that the lab's machines send.
        self.count(|packet| {
            packet.len() > 20 && packet[0] == 0x45 && packet[9] == protocol && matches(&packet[20..])
        })
    }
}
