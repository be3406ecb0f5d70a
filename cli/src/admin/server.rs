//! A role's end of the channel.

use std::{
    fs::{self, Permissions},
    io::{self, ErrorKind},
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::fs::{FileTypeExt, PermissionsExt},
    },
    path::Path,
    time::Duration,
};

use anyhow::{Result, anyhow};
use nix::unistd::{getegid, geteuid};
use tokio::{
    net::{UnixListener, UnixSocket, UnixStream},
    task::JoinSet,
    time::{sleep, timeout},
};

use super::{Address, Reply, Request, receive, send, socket_of};
use crate::role::Role;

const PATIENCE: Duration = Duration::from_secs(5);
const MOST_CALLERS: u32 = 16;
/// Descriptors that have run out do not come back at once.
const AFTER_ERROR: Duration = Duration::from_millis(100);

/// Removes its socket when dropped, unless it has been handed over.
pub(crate) struct Server {
    listener: UnixListener,
    address: Address,
    callers: JoinSet<Option<Call>>,
    owns_file: bool,
}

/// A request that awaits its reply.
pub(crate) struct Call {
    pub(crate) request: Request,
    stream: UnixStream,
}

impl Server {
    /// Takes the place of a dead role's socket, but never of a live one or of any other file.
    pub(crate) async fn bind(role: Role, control_socket: &Path) -> Result<Self> {
        let socket = socket_of(role, control_socket);
        Self::at(&socket).await.map_err(|error| match error.kind() {
            ErrorKind::AddrInUse => anyhow!(
                "{} is already in use; stop the {role} that runs there, or give this one another path",
                socket.display()
            ),
            _ => {
                anyhow!("cannot create {}: {error}; give a folder that this user may write", socket.display())
            }
        })
    }

    async fn at(socket: &Path) -> io::Result<Self> {
        let address = Address::of(socket)?;
        let is_socket = fs::symlink_metadata(&address.path).is_ok_and(|file| file.file_type().is_socket());
        let is_dead = |error: io::Error| error.kind() == ErrorKind::ConnectionRefused;
        if is_socket && UnixStream::connect(&address.path).await.is_err_and(is_dead) {
            fs::remove_file(&address.path)?;
        }
        let unbound = UnixSocket::new_stream()?;
        unbound.bind(&address.path)?;
        // Nobody can connect before `listen`, so the mode is set in time.
        fs::set_permissions(&address.path, Permissions::from_mode(0o600))?;
        Ok(Self {
            listener: unbound.listen(MOST_CALLERS)?,
            address,
            callers: JoinSet::new(),
            owns_file: true,
        })
    }

    /// Takes the socket that an earlier process of this role listened on.
    pub(crate) fn adopt(role: Role, control_socket: &Path, file: OwnedFd) -> io::Result<Self> {
        let (listener, address) =
            (UnixListener::from_std(file.into())?, Address::of(&socket_of(role, control_socket))?);
        Ok(Self { listener, address, callers: JoinSet::new(), owns_file: true })
    }

    pub(crate) fn file(&self) -> BorrowedFd<'_> {
        self.listener.as_fd()
    }

    /// Leaves the socket to the process that adopted it.
    pub(crate) const fn disown(&mut self) {
        self.owns_file = false;
    }

    /// The next request. Cancel-safe, and a silent caller holds up no other.
    pub(crate) async fn next(&mut self) -> Call {
        loop {
            let has_room = self.callers.len() < MOST_CALLERS as usize;
            tokio::select! {
                accepted = self.listener.accept(), if has_room => match accepted {
                    Ok((stream, _)) => drop(self.callers.spawn(hear(stream))),
                    Err(_) => sleep(AFTER_ERROR).await,
                },
                Some(heard) = self.callers.join_next() => if let Ok(Some(call)) = heard { return call },
            }
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if self.owns_file {
            // A file that stays behind is replaced at the next start.
            let _ = fs::remove_file(&self.address.path);
        }
    }
}

impl Call {
    /// Whether the caller could read this role's secrets anyway. Roles may share a user and differ by group.
    pub(crate) fn is_privileged(&self) -> bool {
        self.stream.peer_cred().is_ok_and(|caller| caller.uid() == 0 || caller.gid() == getegid().as_raw())
    }

    pub(crate) async fn answer(mut self, reply: Reply) {
        let _ = timeout(PATIENCE, send(&mut self.stream, reply)).await;
    }
}

async fn hear(mut stream: UnixStream) -> Option<Call> {
    let user = stream.peer_cred().ok()?.uid();
    if user != 0 && user != geteuid().as_raw() {
        tracing::warn!("refused a command from user {user}; run it as this process's user or as root");
        return None;
    }
    match timeout(PATIENCE, receive(&mut stream)).await.ok()? {
        Ok(request) => Some(Call { request, stream }),
        Err(error) => {
            let message =
                format!("cannot read the command: {error}; use the release of muster that is running");
            let _ = timeout(PATIENCE, send(&mut stream, Reply::Refused { message })).await;
            None
        }
    }
}
