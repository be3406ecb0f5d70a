//! The control socket's file, and who may connect to it.

use std::{
    fs, io,
    os::{
        fd::{AsFd, BorrowedFd},
        unix::{
            fs::{FileTypeExt, PermissionsExt},
            net::UnixStream,
        },
    },
    path::{Path, PathBuf},
};

use nix::{
    sys::socket::{getsockopt, sockopt::PeerCredentials},
    unistd::geteuid,
};
use socket2::{Domain, SockAddr, Socket, Type};

use crate::StartError;

const BACKLOG: i32 = 16;

/// Removes its file when dropped.
pub(crate) struct Listener {
    socket: Socket,
    path: PathBuf,
}

impl Listener {
    /// Takes the place of a dead mediator's socket, but never of a live one or of any other file.
    pub(crate) fn bind(path: &Path) -> Result<Self, StartError> {
        remove_stale(path).and_then(|()| Self::create(path)).map_err(|error| match error.kind() {
            io::ErrorKind::AddrInUse => StartError::ControlInUse(path.to_owned()),
            _ => StartError::ControlSocket(path.to_owned(), error),
        })
    }

    fn create(path: &Path) -> io::Result<Self> {
        let socket = new_socket()?;
        socket.bind(&SockAddr::unix(path)?)?;
        let this = Self { socket, path: path.to_owned() };
        // Nobody can connect before `listen`, so the mode is set in time.
        fs::set_permissions(path, fs::Permissions::from_mode(0o600))?;
        this.socket.listen(BACKLOG)?;
        Ok(this)
    }

    /// The next connection, if it is from this user or from root.
    pub(super) fn accept(&self) -> io::Result<UnixStream> {
        let (socket, _) = self.socket.accept()?;
        let uid = getsockopt(&socket, PeerCredentials)?.uid();
        if uid != 0 && uid != geteuid().as_raw() {
            let problem = format!("it is from user {uid}; run the API as the mediator's user");
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, problem));
        }
        socket.set_nonblocking(true)?;
        Ok(socket.into())
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        // A file that stays behind is replaced at the next start.
        let _ = fs::remove_file(&self.path);
    }
}

fn remove_stale(path: &Path) -> io::Result<()> {
    let Ok(metadata) = fs::symlink_metadata(path) else { return Ok(()) };
    if !metadata.file_type().is_socket() {
        return Err(io::Error::other("something that is no socket is there"));
    }
    match new_socket()?.connect(&SockAddr::unix(path)?) {
        Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => fs::remove_file(path),
        Err(error) if error.kind() != io::ErrorKind::WouldBlock => Err(error),
        _ => Err(io::ErrorKind::AddrInUse.into()),
    }
}

fn new_socket() -> io::Result<Socket> {
    Socket::new(Domain::UNIX, Type::STREAM.nonblocking(), None)
}
