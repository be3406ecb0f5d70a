//! A TCP proxy before the gateway, which can be cut.

use std::{
    io,
    net::{Shutdown, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use muster_sdk::rooms::{Lobby, Room, RoomOptions};

/// The connections that it carries, or `None` while it is cut.
#[derive(Clone)]
pub(crate) struct Proxy(Arc<Mutex<Option<Vec<TcpStream>>>>);

impl Proxy {
    /// Joins through a new proxy. A later ticket from the lobby leads straight to the gateway.
    pub(crate) fn join(lobby: &Lobby, options: &RoomOptions) -> (Self, Room) {
        let mut ticket = lobby.ticket(options).unwrap();
        let url = ticket.endpoint.websocket.as_mut().unwrap();
        let gateway = url.split('/').nth(2).unwrap().to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        *url = url.replace(&gateway, &listener.local_addr().unwrap().to_string());
        let proxy = Self(Arc::new(Mutex::new(Some(Vec::new()))));
        let serving = proxy.clone();
        thread::spawn(move || {
            listener.incoming().flatten().for_each(|caller| drop(serving.carry(caller, &gateway)))
        });
        (proxy, lobby.enter(ticket))
    }

    pub(crate) fn cut(&self) {
        for stream in self.0.lock().unwrap().take().into_iter().flatten() {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }

    pub(crate) fn mend(&self) {
        self.0.lock().unwrap().get_or_insert_default();
    }

    fn carry(&self, caller: TcpStream, gateway: &str) -> io::Result<()> {
        let mut carried = self.0.lock().unwrap();
        let Some(carried) = carried.as_mut() else { return Ok(()) };
        let gateway = TcpStream::connect(gateway)?;
        for (from, to) in [(&caller, &gateway), (&gateway, &caller)] {
            let (mut from, mut to) = (from.try_clone()?, to.try_clone()?);
            thread::spawn(move || {
                let _ = io::copy(&mut from, &mut to);
                to.shutdown(Shutdown::Write)
            });
        }
        carried.extend([caller, gateway]);
        Ok(())
    }
}
