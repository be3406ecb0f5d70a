//! Children that end with this process, even when it is killed.

#![allow(unsafe_code)]

use std::{
    io,
    os::unix::process::CommandExt,
    process::{Child, Command},
    sync::mpsc::{self, Sender},
    thread,
};

use nix::{
    sys::{prctl::set_pdeathsig, signal::Signal},
    unistd::{getpid, getppid},
};

/// The kernel kills the child once this is gone.
pub(super) struct Tether {
    _held: Sender<()>,
}

/// The kernel watches the thread that forked, and a fixture may outlive the test that started it. So each
/// child gets a thread of its own, which inherits the caller's namespaces and cores.
pub(super) fn spawn(mut command: Command) -> io::Result<(Child, Tether)> {
    let parent = getpid();
    let arm = move || {
        set_pdeathsig(Signal::SIGKILL)?;
        if getppid() == parent { Ok(()) } else { Err(io::ErrorKind::BrokenPipe.into()) }
    };
    // SAFETY: between fork and exec, `arm` makes two system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(arm) };
    let ((answer, spawned), (_held, released)) = (mpsc::channel(), mpsc::channel());
    thread::Builder::new().name("tether".into()).spawn(move || {
        let _ = answer.send(command.spawn());
        let _ = released.recv();
    })?;
    Ok((spawned.recv().map_err(io::Error::other)??, Tether { _held }))
}
