//! Carries a player's HTTP from an address of their own, and keeps all that crosses.

use std::{
    io::{Read, Write},
    net::{IpAddr, Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use socket2::{Domain, Socket, Type};

/// The bytes of each direction of each connection.
type Streams = Arc<Mutex<Vec<Vec<u8>>>>;

pub(crate) struct Tap {
    /// What the player uses in place of the API's URL.
    pub(crate) url: String,
    pub(crate) ip: IpAddr,
    streams: Streams,
}

impl Tap {
    pub(crate) fn new(api: &str, ip: IpAddr) -> Self {
        let api: SocketAddr = api.trim_start_matches("http://").parse().unwrap();
        let (listener, streams) = (TcpListener::bind("127.0.0.1:0").unwrap(), Streams::default());
        let tap =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), ip, streams: streams.clone() };
        thread::spawn(move || {
            for player in listener.incoming().flatten() {
                let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
                socket.bind(&SocketAddr::new(ip, 0).into()).unwrap();
                if socket.connect(&api.into()).is_ok() {
                    let api = TcpStream::from(socket);
                    copy(player.try_clone().unwrap(), api.try_clone().unwrap(), streams.clone());
                    copy(api, player, streams.clone());
                }
            }
        });
        tap
    }

    pub(crate) fn traffic(&self) -> String {
        String::from_utf8_lossy(&self.streams.lock().unwrap().join(&b'\n')).into_owned()
    }
}

fn copy(mut from: TcpStream, mut to: TcpStream, streams: Streams) {
    thread::spawn(move || {
        let index = {
            let mut streams = streams.lock().unwrap();
            streams.push(Vec::new());
            streams.len() - 1
        };
        let mut buffer = [0; 4096];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            streams.lock().unwrap()[index].extend(&buffer[..length]);
            if to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Write);
    });
}
