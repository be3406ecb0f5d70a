//! The local channel on which commands talk to a running role: one JSON line each way on a Unix socket.

mod client;
mod server;

use std::{
    fs::File,
    io,
    os::fd::AsRawFd,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
};

pub(crate) use self::{
    client::ask,
    server::{Call, Server},
};
use crate::role::Role;

/// Raised only when an old command or field changes its meaning: after an upgrade, two releases talk here.
const VERSION: u32 = 1;
const LONGEST_LINE: u64 = 64 * 1024;

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case")]
pub(crate) enum Request {
    Reload,
    Upgrade(Upgrade),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Upgrade {
    pub(crate) executable: PathBuf,
    /// Replaces the mediator's `--workers`.
    pub(crate) workers: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Upgraded {
    pub(crate) pid: u32,
    pub(crate) workers: usize,
    pub(crate) backend: String,
    pub(crate) paused_ms: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "result", rename_all = "snake_case")]
pub(crate) enum Reply {
    Reloaded(Reloaded),
    Upgraded(Upgraded),
    Refused { message: String },
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Reloaded {
    /// The changed keys that only a restart applies.
    pub(crate) needs_restart: Vec<String>,
    /// How long it takes until all who hold the role's public keys have been given the new ones.
    pub(crate) settles_in_ms: u64,
}

#[derive(Serialize, Deserialize)]
struct Line<T> {
    version: u32,
    #[serde(flatten)]
    body: T,
}

/// `control.sock` has `control.api.sock` beside it.
fn socket_of(role: Role, control_socket: &Path) -> PathBuf {
    control_socket.with_extension(format!("{role}.sock"))
}

/// A socket's address is short, so it is named through its open folder, which may be of any depth.
struct Address {
    path: PathBuf,
    _folder: File,
}

impl Address {
    fn of(socket: &Path) -> io::Result<Self> {
        let folder = File::open(socket.parent().unwrap_or(socket))?;
        let name = socket.file_name().unwrap_or_default();
        Ok(Self {
            path: Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(name),
            _folder: folder,
        })
    }
}

async fn send(stream: &mut UnixStream, body: impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(&Line { version: VERSION, body })?;
    line.push(b'\n');
    stream.write_all(&line).await
}

async fn receive<T: DeserializeOwned>(stream: &mut UnixStream) -> io::Result<T> {
    let mut text = String::new();
    if BufReader::new(stream.take(LONGEST_LINE)).read_line(&mut text).await? == 0 {
        return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the connection was closed"));
    }
    match serde_json::from_str::<Line<serde_json::Value>>(&text)? {
        Line { version: VERSION, body } => Ok(serde_json::from_value(body)?),
        Line { version, .. } => Err(io::Error::other(format!("got version {version}, not {VERSION}"))),
    }
}
