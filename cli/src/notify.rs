//! Tells a service manager how this process is doing, if `NOTIFY_SOCKET` names one.

use std::{
    env, io,
    os::{
        linux::net::SocketAddrExt,
        unix::{
            ffi::OsStrExt,
            net::{SocketAddr, UnixDatagram},
        },
    },
};

use sd_notify::NotifyState;

pub(crate) const SOCKET_VARIABLE: &str = "NOTIFY_SOCKET";

pub(crate) fn ready() {
    send(Ok(vec![NotifyState::Ready]));
}

/// [`ready`] must follow, whether or not the reload succeeds.
pub(crate) fn reloading() {
    send(NotifyState::monotonic_usec_now().map(|now| vec![NotifyState::Reloading, now]));
}

/// The service goes on in another process.
pub(crate) fn main_pid(pid: u32) {
    send(Ok(vec![NotifyState::MainPid(pid)]));
}

pub(crate) fn stopping() {
    send(Ok(vec![NotifyState::Stopping]));
}

fn send(states: io::Result<Vec<NotifyState>>) {
    let Some(socket) = env::var_os(SOCKET_VARIABLE) else { return };
    let sent = states.and_then(|states| match socket.as_bytes().strip_prefix(b"@") {
        // The crate takes every name for a path.
        Some(name) => {
            let message: String = states.iter().map(|state| format!("{state}\n")).collect();
            let address = SocketAddr::from_abstract_name(name)?;
            UnixDatagram::unbound()?.send_to_addr(message.as_bytes(), &address).map(drop)
        }
        None => sd_notify::notify(&states),
    });
    if let Err(error) = sent {
        tracing::warn!("cannot notify the service manager: {error}; check {SOCKET_VARIABLE}");
    }
}
