//! A command's end of the channel.

use std::{
    io::{self, ErrorKind},
    path::Path,
    time::Duration,
};

use anyhow::{Result, anyhow};
use tokio::{net::UnixStream, time::timeout};

use super::{Address, Reply, Request, receive, send, socket_of};
use crate::role::Role;

/// Room for a role that is still starting.
const PATIENCE: Duration = Duration::from_secs(20);
/// The mediator has its own deadlines for an upgrade, and its verdict is worth waiting for.
const UPGRADE_PATIENCE: Duration = Duration::from_secs(300);

/// The role's reply, or `None` if it is not running.
pub(crate) async fn ask(role: Role, control_socket: &Path, request: Request) -> Result<Option<Reply>> {
    let socket = socket_of(role, control_socket);
    let patience = if matches!(request, Request::Upgrade(_)) { UPGRADE_PATIENCE } else { PATIENCE };
    let exchange = async {
        let address = Address::of(&socket)?;
        let mut stream = UnixStream::connect(&address.path).await?;
        send(&mut stream, request).await?;
        receive(&mut stream).await
    };
    let result: io::Result<Reply> = timeout(patience, exchange).await.unwrap_or_else(|late| Err(late.into()));
    let error = match result {
        Ok(reply) => return Ok(Some(reply)),
        Err(error) => error,
    };
    let remedy = match error.kind() {
        ErrorKind::NotFound | ErrorKind::ConnectionRefused => return Ok(None),
        ErrorKind::PermissionDenied => "run as the service's user or as root",
        _ => "see its log, and use the same release of muster as it runs",
    };
    Err(anyhow!("cannot talk to the {role} at {}: {error}; {remedy}", socket.display()))
}
