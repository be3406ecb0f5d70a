//! Why a mediator does not start.

use std::{io, net::SocketAddr, path::PathBuf};

use crate::ConfigError;

/// Why a mediator did not start. Each message holds the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// A setting cannot work.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// Another socket holds the UDP port.
    #[error(
        "UDP address {0} is already in use; stop the mediator or program there, or change mediator.listen \
         (--udp), or for an observer mediator.observe (--observe)"
    )]
    PortInUse(SocketAddr),
    /// The UDP address cannot be bound for another reason.
    #[error(
        "cannot listen on UDP {0}: {1}; set mediator.listen (or mediator.observe) to an address of this machine \
         and a port that this user may bind (a public address behind NAT belongs in mediator.advertise)"
    )]
    Listen(SocketAddr, io::Error),
    /// A running process answers on the control socket.
    #[error("control socket {0:?} is already in use; stop that mediator, or give this one another path")]
    ControlInUse(PathBuf),
    /// The control socket cannot be made.
    #[error(
        "cannot create control socket {0:?}: {1}; give an unused path of at most 107 bytes in a folder that \
         this user may write to"
    )]
    ControlSocket(PathBuf, io::Error),
    /// The backend `io_uring` was asked for, and does not work here.
    #[error(
        "io_uring is not usable: {0}; it needs Linux 6.1, kernel.io_uring_disabled=0, a seccomp profile that \
         allows it and room under `ulimit -l`; or set mediator.backend to auto or mmsg"
    )]
    IoUring(io::Error),
    /// Threads, memory or descriptors ran out.
    #[error("cannot start the mediator's threads: {0}; lower mediator.workers or raise the process's limits")]
    Resources(io::Error),
}
