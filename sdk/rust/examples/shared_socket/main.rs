//! An ENet echo game in the shared-socket mode: the game owns the socket, and keeps its own transport.
//!
//! With the variables of `credentials.env` exported, run it with no argument to host, and with the code that
//! the host prints to join.

mod enet_game;

use std::{env, error::Error, net::UdpSocket, process, thread::sleep, time::Duration};

use muster_sdk::{Client, Credential, Decision, Event, HostOptions, JoinOptions, RelayPolicy, Token};

use self::enet_game::{EnetGame, Happening};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const FRAME: Duration = Duration::from_millis(5);

fn main() {
    if let Err(error) = env::args().nth(1).map_or_else(host, join) {
        eprintln!("error: {error}");
        process::exit(1);
    }
}

fn host() -> Result<()> {
    let socket = UdpSocket::bind("0.0.0.0:0")?;
    let client =
        Client::new(&variable("MUSTER_API")?, Credential::Token(Token::new(variable("MUSTER_KEY")?)))?;
    let mut options = HostOptions::new("ENet echo");
    // This game sends straight to its peers' addresses.
    options.relay = Some(RelayPolicy::Never);
    let muster = client.host_shared(socket.local_addr()?, options, |_applicant| Decision::Admit);
    let mut game = EnetGame::new(socket, muster)?;
    loop {
        match game.poll()? {
            Some(Happening::Muster(Event::Listed { code, .. })) => {
                println!("Listed. Join with the code {code}")
            }
            Some(Happening::Muster(Event::Connected { peer, path, .. })) => {
                println!("Player {peer} joined ({path})")
            }
            Some(Happening::Muster(Event::Failed(error))) => return Err(error.into()),
            Some(Happening::Message(peer, bytes)) => game.send(peer, &bytes),
            Some(Happening::Refused(refusal)) => println!("Dropped a connection: {refusal}"),
            Some(Happening::Muster(_)) => {}
            None => sleep(FRAME),
        }
    }
}

fn join(code: String) -> Result<()> {
    let socket = UdpSocket::bind("0.0.0.0:0")?;
    let client =
        Client::new(&variable("MUSTER_API")?, Credential::Guest { tenant: variable("MUSTER_TENANT")? })?;
    let muster = client.join_shared(socket.local_addr()?, JoinOptions::code(code));
    let mut game = EnetGame::new(socket, muster)?;
    loop {
        match game.poll()? {
            Some(Happening::Muster(Event::Connected { peer, .. })) => game.send(peer, b"hello"),
            Some(Happening::Muster(Event::Disconnected { outcome, .. })) => {
                return Err(muster_sdk::Error::from(outcome).into());
            }
            Some(Happening::Muster(Event::Failed(error))) => return Err(error.into()),
            Some(Happening::Message(_, bytes)) => {
                println!("The host echoed {:?}", String::from_utf8_lossy(&bytes));
                return Ok(());
            }
            Some(_) => {}
            None => sleep(FRAME),
        }
    }
}

fn variable(name: &str) -> Result<String> {
    env::var(name).map_err(|_| format!("{name} is not set; export the variables of credentials.env").into())
}
