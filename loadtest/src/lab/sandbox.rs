//! Namespaces that keep the lab from the machine's network, and take all of it with them when it ends.

use std::{
    env, fs, io,
    os::unix::process::ExitStatusExt,
    path::PathBuf,
    process::{self, Command, Stdio},
    thread,
};

use anyhow::{Context, Result};
use nix::{
    mount::{MsFlags, mount},
    sched::{CloneFlags, unshare},
    unistd::{getgid, getuid},
};

const INSIDE: &str = "MUSTER_LAB_INSIDE";
/// Gets a tmpfs of the lab's own, so that no file outlives the lab either.
const SCRATCH: &str = "/dev/shm";
const TOOLS: [(&str, &str); 2] = [("ip", "iproute2"), ("nft", "nftables")];

/// Returns only in a copy of this process that is the first of new user, network, mount and process
/// namespaces. When that copy ends, the kernel ends all that it started. There must be no other thread yet.
pub(super) fn enter() -> Result<()> {
    if process::id() == 1 && env::var_os(INSIDE).is_some() {
        // The pipe closes however the original ends, SIGKILL included.
        thread::spawn(|| {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            process::exit(1)
        });
        return Ok(());
    }
    let mut command = Command::new(env::current_exe()?);
    command.args(env::args_os().skip(1)).env(INSIDE, "1").env("TMPDIR", SCRATCH);
    command.env("PATH", env::join_paths(tool_folders()?)?).stdin(Stdio::piped());
    isolate().context(
        "the lab needs user namespaces, and cannot make one; allow them (the sysctls \
         user.max_user_namespaces and kernel.apparmor_restrict_unprivileged_userns, or a container's \
         seccomp profile), or run it as root",
    )?;
    let mut copy = command.spawn().context("cannot start the lab in its namespaces")?;
    let _lifeline = copy.stdin.take();
    let status = copy.wait()?;
    process::exit(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()))
}

/// An ordinary user's PATH often lacks the folders that hold the network tools.
fn tool_folders() -> Result<Vec<PathBuf>> {
    let mut folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders.extend(["/usr/sbin", "/sbin"].map(PathBuf::from));
    for (tool, package) in TOOLS {
        let found = folders.iter().find(|folder| folder.join(tool).is_file());
        found.with_context(|| format!("the lab needs `{tool}`; install the package {package}"))?;
    }
    Ok(folders)
}

fn isolate() -> Result<()> {
    let (user, group) = (getuid(), getgid());
    unshare(
        CloneFlags::CLONE_NEWUSER
            | CloneFlags::CLONE_NEWNET
            | CloneFlags::CLONE_NEWNS
            | CloneFlags::CLONE_NEWPID,
    )?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("0 {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("0 {group} 1"))?;
    let none = None::<&str>;
    mount(none, "/", none, MsFlags::MS_REC | MsFlags::MS_PRIVATE, none)?;
    mount(Some("tmpfs"), SCRATCH, Some("tmpfs"), MsFlags::empty(), none)
        .with_context(|| format!("cannot mount a tmpfs on {SCRATCH}"))
}
