//! The TURN servers, each set up to do its best on one core, and to listen and relay on loopback only.

use std::{
    fs,
    net::{SocketAddr, UdpSocket},
    path::Path,
    process::Command,
};

use anyhow::Result;
use tempfile::TempDir;

use super::{
    daemon::{Daemon, free_address},
    turn::{self, Account, Client},
};
use crate::terminal::say;

/// `-n` keeps the machine's own turnserver.conf out. Without `--verbose` no session is logged.
pub(super) const COTURN: &str = "-n --listening-ip=127.0.0.1 --relay-ip=127.0.0.1 --allow-loopback-peers --relay-threads=1 \
    --no-cli --no-tcp --no-tls --no-dtls --no-tcp-relay --no-rfc5780 --no-multicast-peers \
    --lt-cred-mech --realm=localhost --log-file=stdout --pidfile=turnserver.pid";
const MULTIPLEX: &str = "--multiplex-peer";
const MULTIPLEX_PORT: &str = "--multiplex-peer-port";

pub(super) struct TurnServer {
    pub(super) daemon: Daemon,
    account: Account,
    /// turn-rs relays only between its own clients.
    reaches_plain_peers: bool,
}

impl TurnServer {
    pub(super) fn coturn(executable: &Path, options: &[String]) -> Result<Self> {
        let (dir, address, account) = (TempDir::with_prefix("muster-coturn-")?, free_address()?, account());
        let mut command = Command::new(executable);
        command.args(COTURN.split_whitespace()).arg(format!("--listening-port={}", address.port()));
        command.arg(format!("--user={}:{}", account.user, account.password));
        command.arg("--userdb").arg(dir.path().join("turndb"));
        let is_multiplexed = options.iter().any(|option| option == MULTIPLEX);
        let names_port = options.iter().any(|option| option.starts_with(MULTIPLEX_PORT));
        let shared_relay = (is_multiplexed && !names_port).then(free_address).transpose()?;
        command.args(shared_relay.map(|address| format!("{MULTIPLEX_PORT}={}", address.port())));
        let mut daemon = start(command.args(options), dir, address)?;
        // If it cannot bind that port it falls back to its slower mode, which must not be measured instead.
        shared_relay.map(|address| daemon.await_socket(address)).transpose()?;
        Ok(Self { daemon, account, reaches_plain_peers: true })
    }

    pub(super) fn turn_rs(executable: &Path) -> Result<Self> {
        let (dir, address, account) = (TempDir::with_prefix("muster-turn-rs-")?, free_address()?, account());
        let Account { user, password } = &account;
        // A receiver never sends, and must not be taken for idle.
        let settings = format!(
            "[server]\nmax-threads = 1\nrealm = 'localhost'\n\
             [[server.interfaces]]\ntransport = 'udp'\nlisten = '{address}'\nexternal = '{address}'\n\
             idle-timeout = 600\n\
             [log]\nlevel = 'error'\n\
             [auth.static-credentials]\n{user} = '{password}'\n"
        );
        fs::write(dir.path().join("turn-server.toml"), settings)?;
        let daemon = start(Command::new(executable).arg("--config=turn-server.toml"), dir, address)?;
        Ok(Self { daemon, account, reaches_plain_peers: false })
    }

    /// Binds a channel from `sender` to `receiver`, by the cheapest way that the server has.
    pub(super) fn connect(&self, sender: &UdpSocket, receiver: &UdpSocket) -> Result<()> {
        let client = |socket| Client::new(socket, self.daemon.address, &self.account);
        let mut sending = client(sender);
        let senders_relay = sending.allocate()?;
        if self.reaches_plain_peers {
            return sending.bind_channel(receiver.local_addr()?);
        }
        let mut receiving = client(receiver);
        sending.bind_channel(receiving.allocate()?)?;
        receiving.bind_channel(senders_relay)
    }

    /// How many bytes precede the payload when it arrives.
    pub(super) fn arriving_header_bytes(&self) -> usize {
        if self.reaches_plain_peers { 0 } else { turn::HEADER_BYTES }
    }
}

fn account() -> Account {
    Account { user: "compare", password: format!("{:032x}", rand::random::<u128>()) }
}

fn start(command: &mut Command, dir: TempDir, address: SocketAddr) -> Result<Daemon> {
    let mut daemon = Daemon::start(command, dir, address)?;
    let listener = daemon.await_socket(address)?;
    if let Err(error) = daemon.enlarge_buffers(listener) {
        let name = command.get_program().display();
        say(format!("warning: {name} keeps its own socket buffers ({error}); raise net.core.rmem_default"));
    }
    Ok(daemon)
}

#[cfg(test)]
mod tests {
    use muster_load::service::DEADLINE;

    use super::*;
    use crate::compare::lineup::find_in_path;

    fn coturn() -> Option<TurnServer> {
        let Some(executable) = find_in_path("turnserver") else {
            assert!(std::env::var_os("CI").is_none(), "coturn is not installed");
            let _ = std::io::Write::write_all(&mut std::io::stderr(), b"SKIPPED: coturn is not installed\n");
            return None;
        };
        Some(TurnServer::coturn(&executable, &[]).unwrap())
    }

    fn socket() -> UdpSocket {
        UdpSocket::bind("127.0.0.1:0").unwrap()
    }

    #[test]
    fn coturn_relays_on_a_bound_channel_and_refuses_a_wrong_password() {
        let Some(server) = coturn() else { return };
        let (sender, receiver, mut buffer) = (socket(), socket(), [0; 16]);
        server.connect(&sender, &receiver).unwrap();
        sender.send_to(&[&turn::header(4)[..], b"ping"].concat(), server.daemon.address).unwrap();
        receiver.set_read_timeout(Some(DEADLINE)).unwrap();
        let length = receiver.recv(&mut buffer).unwrap();
        assert_eq!(&buffer[..length], b"ping");

        let error = Client::new(&socket(), server.daemon.address, &account()).allocate().unwrap_err();
        assert!(format!("{error:#}").contains("401"), "{error:#}");
    }
}
