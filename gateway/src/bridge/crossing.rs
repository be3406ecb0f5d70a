//! One connection: datagrams from its WebSocket to the mediator, and back.

use std::{
    future::poll_fn,
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    pin::pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use muster_shared::{
    limits::{HANDSHAKE, PROBED_DATAGRAM_BYTES},
    wire::{Envelope, Kind, RelayHeader},
};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::UdpSocket,
    sync::watch,
    time::{Instant, sleep_until, timeout},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Error, Message,
        protocol::{CloseFrame, frame::coding::CloseCode},
    },
};

use super::{
    allowance::Allowance,
    backlog::Backlog,
    counters::{Counters, Direction, Ending, Loss},
    places::Place,
};

/// Without a datagram from the mediator. A host reports its presence at least once a minute.
const IDLE: Duration = Duration::from_secs(90);
const CLOSING: Duration = Duration::from_secs(1);
/// How many datagrams one direction moves before the other has its turn.
const TURN: usize = 32;

pub(super) async fn run<S: AsyncRead + AsyncWrite + Unpin>(
    player: &mut WebSocketStream<S>,
    place: Place<'_>,
    mut mediators: watch::Receiver<Vec<SocketAddr>>,
    counters: &Counters,
) -> Ending {
    let connected = mediators.borrow().iter().find_map(|&to| Some((to, connect(to).ok()?)));
    let Some((address, mediator)) = connected else { return Ending::Unavailable };
    let now = Instant::now();
    let (allowance, backlog, deadline) = (Allowance::new(now), Backlog::default(), now + HANDSHAKE);
    let mut crossing = Crossing { player, mediator, place, counters, allowance, backlog, deadline };
    let mut moved = pin!(async { drop(mediators.wait_for(|known| !known.contains(&address)).await) });
    loop {
        let deadline = crossing.deadline;
        tokio::select! {
            biased;
            () = &mut moved => return Ending::Unavailable,
            () = sleep_until(deadline) => {}
            ending = poll_fn(|cx| crossing.poll(cx)) => return ending,
        }
        if crossing.deadline == deadline {
            return if crossing.place.is_answered() { Ending::Idle } else { Ending::Unanswered };
        }
    }
}

pub(super) async fn close<S: AsyncRead + AsyncWrite + Unpin>(mut player: WebSocketStream<S>, why: Ending) {
    let code = match why {
        Ending::Closed | Ending::Idle => CloseCode::Normal,
        Ending::Unanswered | Ending::Malformed => CloseCode::Policy,
        Ending::Overloaded | Ending::Unavailable => CloseCode::Again,
    };
    let _ = timeout(CLOSING, player.close(Some(CloseFrame { code, reason: why.as_str().into() }))).await;
}

fn connect(mediator: SocketAddr) -> io::Result<UdpSocket> {
    let any = if mediator.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = socket2::Socket::new(socket2::Domain::for_address(mediator), socket2::Type::DGRAM, None)?;
    socket.bind(&SocketAddr::new(any, 0).into())?;
    socket.connect(&mediator.into())?;
    socket.set_nonblocking(true)?;
    UdpSocket::from_std(socket.into())
}

struct Crossing<'a, S> {
    player: &'a mut WebSocketStream<S>,
    mediator: UdpSocket,
    place: Place<'a>,
    counters: &'a Counters,
    allowance: Allowance,
    backlog: Backlog,
    /// When the connection ends, unless the mediator sends something first.
    deadline: Instant,
}

impl<S: AsyncRead + AsyncWrite + Unpin> Crossing<'_, S> {
    /// Neither direction ever waits for the other.
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Ending> {
        let now = Instant::now();
        let _ = self.read_mediator(now, cx);
        if let Poll::Ready(Err(_)) = self.write_player(now, cx) {
            return Poll::Ready(Ending::Closed);
        }
        for _ in 0..TURN {
            match ready!(self.player.poll_next_unpin(cx)) {
                Some(Ok(Message::Binary(datagram))) => self.pass_on(&datagram, now),
                Some(Ok(Message::Text(_)) | Err(Error::Capacity(_))) => {
                    return Poll::Ready(Ending::Malformed);
                }
                Some(Ok(Message::Close(_)) | Err(_)) | None => return Poll::Ready(Ending::Closed),
                Some(Ok(_)) => {}
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    fn pass_on(&mut self, datagram: &[u8], now: Instant) {
        if !is_for_a_mediator(datagram) {
            self.counters.lost(Loss::Malformed, 1);
        } else if !self.allowance.spend(datagram.len(), self.place.is_answered(), now) {
            self.counters.lost(Loss::Rate, 1);
        } else if socket2::SockRef::from(&self.mediator).send(datagram).is_ok() {
            // Not tokio's `try_send`, which refuses until the reactor has seen a new socket.
            self.counters.carried(Direction::ToMediator, datagram.len());
        } else {
            self.counters.lost(Loss::SendFailed, 1);
        }
    }

    fn read_mediator(&mut self, now: Instant, cx: &mut Context<'_>) -> Poll<()> {
        let mut space = [0; PROBED_DATAGRAM_BYTES];
        for _ in 0..TURN {
            let mut buffer = ReadBuf::new(&mut space);
            // An error is the ICMP of a mediator that is restarting.
            if ready!(self.mediator.poll_recv(cx, &mut buffer)).is_ok() {
                self.place.answer();
                self.deadline = now + IDLE;
                let dropped = self.backlog.push(Bytes::copy_from_slice(buffer.filled()), now);
                self.counters.lost(Loss::SlowReader, dropped);
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    fn write_player(&mut self, now: Instant, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        self.counters.lost(Loss::SlowReader, self.backlog.expire(now));
        loop {
            ready!(self.player.poll_ready_unpin(cx))?;
            let Some(datagram) = self.backlog.pop() else { return self.player.poll_flush_unpin(cx) };
            self.counters.carried(Direction::ToPlayer, datagram.len());
            self.player.start_send_unpin(Message::Binary(datagram))?;
        }
    }
}

fn is_for_a_mediator(datagram: &[u8]) -> bool {
    match Kind::of(datagram) {
        Some(Kind::Relay) => datagram.len() <= PROBED_DATAGRAM_BYTES && RelayHeader::parse(datagram).is_ok(),
        Some(Kind::Presence | Kind::Punch | Kind::Bind) => Envelope::parse(datagram).is_ok(),
        _ => false,
    }
}
