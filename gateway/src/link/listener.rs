//! The control socket's file, and who may connect to it.

use std::{
    fs, io,
    os::unix::fs::{FileTypeExt, PermissionsExt, lchown},
    path::{Path, PathBuf},
};

use nix::unistd::{Group, geteuid};
use tokio::net::{UnixListener, UnixSocket, UnixStream};

const BACKLOG: u32 = 16;

pub(crate) struct Listener {
    socket: UnixListener,
    _file: SocketFile,
    /// Whether the file admits a group too.
    is_shared: bool,
}

/// Removes the file when dropped.
struct SocketFile(PathBuf);

impl Listener {
    /// Takes the place of a dead gateway's socket, but never of a live one or of any other file.
    pub(crate) async fn bind(path: &Path, group: Option<&str>) -> io::Result<Self> {
        let group = group.map(group_id).transpose()?;
        remove_stale(path).await?;
        let socket = UnixSocket::new_stream()?;
        socket
            .bind(path)
            .map_err(|error| advise(&error, "give a short path in a folder that this user may write"))?;
        let file = SocketFile(path.to_owned());
        // Nobody can connect before `listen`, so the mode is set in time.
        if group.is_some() {
            lchown(path, None, group)
                .map_err(|error| advise(&error, "put the gateway's user in mediator.control_group"))?;
        }
        fs::set_permissions(path, fs::Permissions::from_mode(if group.is_some() { 0o660 } else { 0o600 }))?;
        Ok(Self { socket: socket.listen(BACKLOG)?, _file: file, is_shared: group.is_some() })
    }

    /// The next connection, if it is from this user or from root. With a group, the file's mode alone decides:
    /// credentials leave out supplementary groups.
    pub(super) async fn accept(&self) -> io::Result<UnixStream> {
        let (stream, _) = self.socket.accept().await?;
        check_peer(stream.peer_cred()?.uid(), geteuid().as_raw(), self.is_shared).map(|()| stream)
    }
}

impl Drop for SocketFile {
    fn drop(&mut self) {
        // A file that stays behind is replaced at the next start.
        let _ = fs::remove_file(&self.0);
    }
}

fn check_peer(peer: u32, own: u32, is_shared: bool) -> io::Result<()> {
    if is_shared || peer == own || peer == 0 {
        return Ok(());
    }
    let remedy = "run the API as the gateway's user, or set mediator.control_group";
    Err(io::Error::other(format!("it is from user {peer}; {remedy}")))
}

fn group_id(group: &str) -> io::Result<u32> {
    let by_name = || Some(Group::from_name(group.trim()).ok()??.gid.as_raw());
    // To `chown`, the highest number means "leave it as it is".
    let id = group.trim().parse().ok().filter(|&id| id != u32::MAX).or_else(by_name);
    id.ok_or_else(|| io::Error::other(format!("there is no group {group:?}; correct mediator.control_group")))
}

async fn remove_stale(path: &Path) -> io::Result<()> {
    let Ok(metadata) = fs::symlink_metadata(path) else { return Ok(()) };
    if !metadata.file_type().is_socket() {
        return Err(io::Error::other("something that is no socket is there; give another path"));
    }
    match UnixStream::connect(path).await {
        Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => fs::remove_file(path),
        Err(error) if error.kind() != io::ErrorKind::WouldBlock => Err(advise(&error, "give another path")),
        _ => Err(io::Error::other("another process listens there; stop it, or give another path")),
    }
}

fn advise(error: &io::Error, remedy: &str) -> io::Error {
    io::Error::other(format!("{error}; {remedy}"))
}

#[cfg(test)]
mod tests {
    use super::check_peer;

    #[test]
    fn another_user_is_admitted_only_through_the_group() {
        assert!(check_peer(1001, 1000, false).unwrap_err().to_string().contains("user 1001"));
        for (peer, is_shared) in [(1000, false), (0, false), (1001, true)] {
            assert!(check_peer(peer, 1000, is_shared).is_ok());
        }
    }
}
