//! tokio-uring as it is meant to be used: tasks that each receive a datagram, then send it.

use std::{convert::Infallible, io, net::Ipv4Addr, rc::Rc};

use tokio_uring::net::UdpSocket;

use crate::socket::{DATAGRAM_BYTES, Socket};

const TASKS: usize = 64;

pub(crate) fn serve(socket: Socket, ready: impl FnOnce()) -> io::Result<Infallible> {
    tokio_uring::Runtime::new(&tokio_uring::builder())?.block_on(async {
        let shared = Rc::new((UdpSocket::from_std(socket.udp.try_clone()?), socket));
        for _ in 1..TASKS {
            tokio_uring::spawn(forward(shared.clone()));
        }
        ready();
        forward(shared).await
    })
}

async fn forward(shared: Rc<(UdpSocket, Socket)>) -> io::Result<Infallible> {
    let (udp, socket) = &*shared;
    let mut buffer = Vec::with_capacity(DATAGRAM_BYTES + 1);
    loop {
        buffer.clear();
        let received;
        (received, buffer) = udp.read(buffer).await;
        received?;
        if let Some(port) = socket.destination(&buffer) {
            (_, buffer) = udp.send_to(buffer, (Ipv4Addr::LOCALHOST, port).into()).await;
        }
    }
}
