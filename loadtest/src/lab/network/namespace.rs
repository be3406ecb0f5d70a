//! A network namespace: one machine or router.

use std::{
    fs::{self, File},
    io::Write,
    net::{Ipv4Addr, UdpSocket},
    os::fd::AsRawFd,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use nix::sched::{CloneFlags, setns, unshare};

const CURRENT: &str = "/proc/thread-self/ns/net";

/// It has no name, and vanishes with its last handle, socket and process.
pub(crate) struct Namespace {
    handle: File,
    /// How `ip` can refer to it.
    pub(super) path: String,
}

impl Namespace {
    pub(super) fn new() -> Result<Self> {
        let home = File::open(CURRENT)?;
        unshare(CloneFlags::CLONE_NEWNET).context("cannot make a network namespace")?;
        let handle = File::open(CURRENT);
        setns(home, CloneFlags::CLONE_NEWNET)?;
        // `/proc` is the machine's, and knows this process by another id than its own.
        let (handle, process) = (handle?, fs::read_link("/proc/self")?);
        Ok(Self { path: format!("/proc/{}/fd/{}", process.display(), handle.as_raw_fd()), handle })
    }

    /// Sockets and processes that `work` makes stay in this namespace.
    pub(crate) fn enter<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let home = File::open(CURRENT)?;
        setns(&self.handle, CloneFlags::CLONE_NEWNET)?;
        let result = work();
        setns(home, CloneFlags::CLONE_NEWNET)?;
        result
    }

    pub(crate) fn udp_socket(&self) -> Result<UdpSocket> {
        self.enter(|| Ok(UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?))
    }

    /// `name` is a path below `/proc/sys/net`.
    pub(super) fn set(&self, name: &str, value: &str) -> Result<()> {
        let path = format!("/proc/sys/net/{name}");
        self.enter(|| fs::write(&path, value).with_context(|| format!("cannot write {path}")))
    }

    /// Runs `ip` commands, one a line.
    pub(crate) fn ip(&self, commands: &str) -> Result<()> {
        self.feed("ip", "-batch", commands)
    }

    /// Applies nftables commands, as one transaction.
    pub(crate) fn nft(&self, commands: &str) -> Result<()> {
        self.feed("nft", "-f", commands)
    }

    fn feed(&self, tool: &str, flag: &str, input: &str) -> Result<()> {
        let mut command = Command::new(tool);
        command.args([flag, "-"]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = self.enter(|| command.spawn().with_context(|| format!("cannot start `{tool}`")))?;
        let written = writeln!(child.stdin.take().context("the tool has no standard input")?, "{input}");
        let output = child.wait_with_output()?;
        ensure!(
            output.status.success(),
            "`{tool}` failed; the lab needs a kernel with veth, bridges, IPv6 and nftables NAT:\n{}",
            String::from_utf8_lossy(&output.stderr).trim_end()
        );
        Ok(written?)
    }
}
