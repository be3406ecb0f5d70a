//! A TCP balancer on loopback that follows `/readyz`.

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use anyhow::Result;
use tokio::{
    io::{self, AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    runtime::Builder,
    sync::oneshot,
    time::{sleep, timeout},
};

const BETWEEN_CHECKS: Duration = Duration::from_millis(100);
const CHECK_TIMEOUT: Duration = Duration::from_secs(2);

struct Backend {
    address: SocketAddr,
    is_ready: AtomicBool,
}

/// New connections go to the ready nodes in turn, or to any if none is ready. Open ones are left alone.
pub(super) struct Balancer {
    pub(super) address: SocketAddr,
    backends: Vec<Arc<Backend>>,
    _stop: oneshot::Sender<()>,
}

impl Balancer {
    pub(super) fn start(nodes: impl Iterator<Item = SocketAddr>) -> Result<Self> {
        let backends: Vec<_> =
            nodes.map(|address| Arc::new(Backend { address, is_ready: false.into() })).collect();
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let (address, (_stop, stopped), served) =
            (listener.local_addr()?, oneshot::channel(), backends.clone());
        thread::Builder::new().name("balancer".into()).spawn(move || {
            Builder::new_current_thread().enable_all().build()?.block_on(async {
                served.iter().cloned().for_each(|backend| drop(tokio::spawn(watch(backend))));
                tokio::spawn(accept(TcpListener::from_std(listener)?, served));
                let _ = stopped.await;
                io::Result::Ok(())
            })
        })?;
        Ok(Self { address, backends, _stop })
    }

    pub(super) fn is_ready(&self, node: usize) -> bool {
        self.backends[node].is_ready.load(Relaxed)
    }

    pub(super) fn forget(&self, node: usize) {
        self.backends[node].is_ready.store(false, Relaxed);
    }
}

async fn watch(backend: Arc<Backend>) {
    loop {
        let answer = timeout(CHECK_TIMEOUT, check(backend.address)).await;
        backend.is_ready.store(matches!(answer, Ok(Ok(true))), Relaxed);
        sleep(BETWEEN_CHECKS).await;
    }
}

async fn check(address: SocketAddr) -> io::Result<bool> {
    let (mut stream, mut answer) = (TcpStream::connect(address).await?, String::new());
    stream.write_all(format!("GET /readyz HTTP/1.0\r\nHost: {address}\r\n\r\n").as_bytes()).await?;
    stream.read_to_string(&mut answer).await?;
    Ok(answer.split(' ').nth(1) == Some("200"))
}

async fn accept(listener: TcpListener, backends: Vec<Arc<Backend>>) {
    for turn in 0_usize.. {
        let Ok((client, _)) = listener.accept().await else {
            sleep(BETWEEN_CHECKS).await;
            continue;
        };
        let (mut ready, others): (Vec<_>, Vec<_>) =
            backends.iter().partition(|backend| backend.is_ready.load(Relaxed));
        let first = turn % ready.len().max(1);
        ready.rotate_left(first);
        tokio::spawn(carry(client, ready.into_iter().chain(others).map(|backend| backend.address).collect()));
    }
}

/// To the first of `choices` that takes the connection.
async fn carry(mut client: TcpStream, choices: Vec<SocketAddr>) -> io::Result<()> {
    let mut server = TcpStream::connect(&choices[..]).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}
