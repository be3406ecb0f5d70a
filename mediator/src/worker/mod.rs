//! A worker thread's loop: one engine between one driver and one mailbox.

pub(crate) mod mailbox;

use std::{
    io, mem,
    time::{Duration, SystemTime},
};

use muster_shared::{
    Timestamp,
    control::{Command, Event},
    wire::{Datagram, RelayHeader},
};

use self::mailbox::{Mailbox, Switchboard, WakeList};
use crate::{
    driver::{Driver, Lane, SendQueue},
    engine::{DropReason, Engine, Link, MAX_SENDS_PER_INPUT, Outbox, Verdict},
    stats::{Snapshot, Traffic},
};

/// Per batch, for commands and for hand-overs each. Their sends always fit, and leave room for the sockets'.
const MAIL_PER_BATCH: usize = SendQueue::CAPACITY / MAX_SENDS_PER_INPUT / 3;

/// What one batch produces.
struct Output<'a> {
    mailbox: &'a Mailbox,
    sends: SendQueue,
    /// How many datagrams the driver holds to forward.
    forwards: u64,
    traffic: Traffic,
    wake_control: bool,
}

impl Outbox for Output<'_> {
    fn send(&mut self, link: Link, datagram: &[u8]) {
        self.sends.push(link, datagram);
    }

    fn emit(&mut self, event: Event) {
        self.traffic.events_dropped += u64::from(self.mailbox.events.push(event).is_err());
        self.wake_control = true;
    }
}

pub(crate) struct Worker<'a> {
    engine: Engine,
    board: &'a Switchboard,
    mailbox: &'a Mailbox,
    output: Output<'a>,
    to_wake: WakeList,
}

impl<'a> Worker<'a> {
    pub(crate) fn new(engine: Engine, board: &'a Switchboard, index: usize) -> Self {
        let mailbox = &board.mailboxes[index];
        let output = Output {
            mailbox,
            sends: SendQueue::new(),
            forwards: 0,
            traffic: Traffic::default(),
            wake_control: false,
        };
        Self { engine, board, mailbox, output, to_wake: WakeList::new(board) }
    }

    /// Serves until the mediator stops.
    pub(crate) fn run(mut self, mut driver: impl Driver) -> io::Result<()> {
        while !self.board.is_stopping() {
            #[expect(clippy::disallowed_methods, reason = "this is the batch's one reading of the clock")]
            let now = Timestamp::from(SystemTime::now());
            if !self.mailbox.is_congested() {
                self.engine.expire(now, &mut self.output);
                self.take_commands(now);
            }
            self.take_hand_overs(now);
            Lane::ALL.into_iter().for_each(|lane| self.take_datagrams(now, lane, &mut driver));
            self.report_private_sources();
            self.wake_others();
            self.exchange(now, &mut driver)?;
        }
        Ok(())
    }

    fn take_commands(&mut self, now: Timestamp) {
        for _ in 0..MAIL_PER_BATCH.min(self.mailbox.commands.len()) {
            match self.mailbox.commands.pop() {
                Some(Command::QueryStats) => self.publish_counters(),
                Some(command) => self.engine.apply(now, command, &mut self.output),
                None => break,
            }
            // The control thread may be waiting for room in the queue.
            self.output.wake_control = true;
        }
    }

    fn take_hand_overs(&mut self, now: Timestamp) {
        for _ in 0..MAIL_PER_BATCH.min(self.mailbox.hand_overs.len()) {
            let Some((link, datagram)) = self.mailbox.hand_overs.pop() else { break };
            if let Some(to) = self.handle(now, link, &datagram) {
                self.output.send(to, &datagram[RelayHeader::BYTES..]);
            }
        }
    }

    fn take_datagrams(&mut self, now: Timestamp, lane: Lane, driver: &mut impl Driver) {
        for _ in 0..Lane::TURN {
            if !self.output.sends.has_room() {
                break;
            }
            let Some(received) = driver.next_datagram(lane) else { break };
            self.output.traffic.received += 1;
            match received.map(|(link, datagram)| self.handle(now, link, datagram)) {
                Ok(Some(to)) => {
                    driver.forward(to);
                    self.output.forwards += 1;
                }
                Ok(None) => {}
                Err(reason) => self.engine.count_drop(reason),
            }
        }
    }

    /// Returns where to forward the datagram, if anywhere.
    #[inline]
    fn handle(&mut self, now: Timestamp, link: Link, datagram: &[u8]) -> Option<Link> {
        match self.engine.receive(now, link, datagram, &mut self.output) {
            Verdict::Forward(to) => return Some(to),
            Verdict::Handled | Verdict::Dropped(_) => {}
            Verdict::HandOver(owner) => self.hand_over(owner, link, datagram),
        }
        None
    }

    /// The control thread does the logging, which may block.
    fn report_private_sources(&mut self) {
        if self.engine.counters().private_sources > 0 && !self.board.has_private_sources() {
            self.board.note_private_sources();
            self.output.wake_control = true;
        }
    }

    #[cold]
    fn hand_over(&mut self, owner: usize, link: Link, datagram: &[u8]) {
        let Ok(copy) = Datagram::try_from(datagram) else {
            return self.engine.count_drop(DropReason::Oversized);
        };
        match self.board.mailboxes[owner].hand_overs.push((link, copy)) {
            Ok(()) => self.output.traffic.handed_over += 1,
            Err(_) => self.engine.count_drop(DropReason::HandOverFull),
        }
        self.to_wake.add(owner);
    }

    fn publish_counters(&self) {
        let mut snapshot = Snapshot { engine: *self.engine.counters(), traffic: self.output.traffic };
        snapshot.engine.count_drops(DropReason::SendFailed, snapshot.traffic.refused);
        self.mailbox.snapshots.force_push(snapshot);
    }

    fn wake_others(&mut self) {
        self.to_wake.wake(self.board);
        if mem::take(&mut self.output.wake_control) {
            self.board.control_waker.wake();
        }
    }

    fn exchange(&mut self, now: Timestamp, driver: &mut impl Driver) -> io::Result<()> {
        let refused = driver.exchange(&self.output.sends, self.timeout(now))?;
        self.output.traffic.refused += refused;
        let offered = self.output.sends.len() as u64 + mem::take(&mut self.output.forwards);
        self.output.traffic.sent += offered.saturating_sub(refused);
        self.output.sends.clear();
        Ok(())
    }

    /// A congested worker sets no deadline: the control thread wakes it once it has taken the events.
    fn timeout(&self, now: Timestamp) -> Option<Duration> {
        if !self.mailbox.hand_overs.is_empty() {
            Some(Duration::ZERO)
        } else if self.mailbox.is_congested() {
            None
        } else if !self.mailbox.commands.is_empty() {
            Some(Duration::ZERO)
        } else {
            self.engine.next_deadline().map(|deadline| deadline.since(now))
        }
    }
}
