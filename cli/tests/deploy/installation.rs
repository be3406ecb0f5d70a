//! The manual's installation, below a temporary root: each role runs as its unit's user and group, says that
//! it is ready, and can read none of the others' secrets.

use std::{
    fs,
    io::{self, Write},
    os::unix::{
        fs::{PermissionsExt, chown},
        net::UnixDatagram,
        process::CommandExt,
    },
    path::Path,
    process::Command,
};

use muster_load::service::{DEADLINE, Process};
use nix::unistd::geteuid;

use crate::rig::{self, MUSTER, have, run, shipped};

const ROLES: [(&str, &[&str]); 3] = [
    ("mediator", &["grant-key"]),
    ("gateway", &[]),
    ("api", &["operator-key", "subject-key", "ticket-seed", "token-key"]),
];

/// The id, in the `passwd` or `group` file, of the name that a role's unit gives after `setting`.
fn id(root: &Path, role: &str, setting: &str, file: &str) -> u32 {
    let unit = rig::read(&format!("systemd/muster-{role}.service"));
    let name = unit.lines().find_map(|line| line.strip_prefix(setting)).unwrap();
    let table = fs::read_to_string(root.join("etc").join(file)).unwrap();
    let entry = table.lines().find_map(|line| line.strip_prefix(&format!("{name}:x:"))).unwrap();
    entry.split(':').next().unwrap().parse().unwrap()
}

fn as_role(root: &Path, role: &str, program: &Path) -> Command {
    let mut command = Command::new(program);
    command.uid(id(root, role, "User=", "passwd")).gid(id(root, role, "Group=", "group")).current_dir(root);
    command
}

fn install(root: &Path) {
    let (dir, flag) = (root.join("etc/muster"), format!("--root={}", root.display()));
    run(Command::new("install").args(["-d", "-m", "755"]).args([root, &root.join("etc")]));
    // The build folder may be closed to other users.
    run(Command::new("install").arg(MUSTER).arg(root));
    run(Command::new("systemd-sysusers").arg(&flag).arg(shipped("systemd/sysusers.conf")));
    let any = "127.0.0.1:0";
    run(Command::new(MUSTER).args(["init", "--http", any, "--udp", any, "--workers=1", "--dir"]).arg(&dir));
    run(Command::new("systemd-tmpfiles").args([&flag, "--create"]).arg(shipped("systemd/tmpfiles.conf")));

    let mut config: toml::Table = fs::read_to_string(dir.join("muster.toml")).unwrap().parse().unwrap();
    for (key, folder, file) in [("control_socket", "run", "control.sock"), ("state_dir", "state", "")] {
        fs::create_dir(root.join(folder)).unwrap();
        chown(root.join(folder), Some(id(root, "api", "User=", "passwd")), None).unwrap();
        config.insert(key.into(), root.join(folder).join(file).to_str().unwrap().into());
    }
    fs::write(dir.join("muster.toml"), config.to_string()).unwrap();
}

fn assert_each_reads_only_its_own(root: &Path) {
    for (role, own) in ROLES {
        let secrets = fs::read_dir(root.join("etc/muster/secrets")).unwrap().map(|file| file.unwrap().path());
        let mut readable: Vec<_> = secrets
            .chain([root.join("etc/muster/credentials.env")])
            .filter(|file| {
                as_role(root, role, Path::new("/bin/cat")).arg(file).output().unwrap().status.success()
            })
            .map(|file| file.file_name().unwrap().to_str().unwrap().to_owned())
            .collect();
        readable.sort();
        assert_eq!(readable, own, "as the {role}");
    }
}

fn start(root: &Path, role: &str) -> Process {
    let socket = root.join(format!("{role}.notify"));
    let manager = UnixDatagram::bind(&socket).unwrap();
    manager.set_read_timeout(Some(DEADLINE)).unwrap();
    fs::set_permissions(&socket, fs::Permissions::from_mode(0o666)).unwrap();
    let mut command = as_role(root, role, &root.join("muster"));
    command.args([role, "--json", "--config", "etc/muster/muster.toml"]).env("NOTIFY_SOCKET", socket);
    let process = Process::spawn(&mut command).unwrap();
    process.event("ready").unwrap();
    let mut message = [0; 64];
    let length = manager.recv(&mut message).unwrap();
    assert_eq!(message[..length].trim_ascii(), b"READY=1");
    process
}

#[test]
fn each_role_runs_on_its_own_secrets_alone_even_after_a_rotation() {
    if !geteuid().is_root() {
        return writeln!(io::stderr().lock(), "NOT TESTED: only root can run the roles as other users")
            .unwrap();
    }
    if !have(&["systemd-sysusers", "--version"]) {
        return;
    }
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    install(root);
    assert_each_reads_only_its_own(root);

    let _roles = ROLES.map(|(role, _)| start(root, role));
    let (dir, key) =
        (root.join("etc/muster"), || fs::read(root.join("etc/muster/secrets/grant-key")).unwrap());
    let before = key();
    run(Command::new(MUSTER).args(["keys", "rotate", "grant", "--dir"]).arg(dir));
    assert_ne!(key(), before);
    assert_each_reads_only_its_own(root);
}
