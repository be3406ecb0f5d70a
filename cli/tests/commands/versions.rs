//! Each role works with a later release of its neighbour, and names one that is too far off.

use std::{
    io::{Read, Write},
    os::unix::net::{UnixListener, UnixStream},
    path::Path,
};

use muster_load::service::{DEADLINE, Process};
use muster_shared::{
    Epoch,
    control::{self, Hello, Sample},
    gateway,
};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    calls::{initialised, read},
    rig::{self, eventually},
};

const UNKNOWN_MESSAGE: u8 = 100;

/// One end of a link, played as a later release: it appends a field to all that it sends.
struct Later(UnixStream);

impl Later {
    fn new(stream: UnixStream) -> Self {
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        Self(stream)
    }

    fn calling(socket: &Path, min_version: u16) -> Self {
        let mut link = Self::new(UnixStream::connect(socket).unwrap());
        link.send(Hello { min_version, max_version: 3 });
        link
    }

    fn answering(listener: &UnixListener, welcome: impl Serialize) -> Self {
        listener.set_nonblocking(true).unwrap();
        let mut accepted = None;
        eventually("the API called", || {
            accepted = listener.accept().ok();
            accepted.is_some()
        });
        let mut link = Self::new(accepted.unwrap().0);
        assert_eq!(link.read(), Some(Hello { min_version: 1, max_version: 1 }));
        link.send(welcome);
        link
    }

    fn send(&mut self, message: impl Serialize) {
        let mut frame = Vec::new();
        control::encode(&(message, "a later field"), &mut frame);
        self.0.write_all(&frame).unwrap();
    }

    /// `None` once the link is closed.
    fn read<T: DeserializeOwned>(&mut self) -> Option<T> {
        let mut length = [0; 4];
        self.0.read_exact(&mut length).ok()?;
        let mut body = vec![0; u32::from_be_bytes(length) as usize];
        self.0.read_exact(&mut body).unwrap();
        Some(control::decode(&body).unwrap())
    }
}

fn start(role: &str, dir: &Path) -> Process {
    Process::spawn(rig::muster(&[role, "--json", "--config"]).arg(dir.join("muster.toml"))).unwrap()
}

/// Both welcomes begin with the version.
fn assert_serves_a_later_api<Event: DeserializeOwned>(
    role: &str,
    socket: &str,
    query: impl Serialize,
) -> Event {
    let dir = initialised();
    let (process, socket) = (start(role, dir.path()), dir.path().join(socket));
    process.event("ready").unwrap();
    let mut too_late = Later::calling(&socket, 2);
    assert_eq!([too_late.read::<u16>(), too_late.read()], [Some(1), None]);
    eventually("the mismatch is named", || process.log().contains("control versions 2 to 3"));

    let mut api = Later::calling(&socket, 1);
    assert_eq!(api.read::<u16>(), Some(1));
    api.send(UNKNOWN_MESSAGE);
    api.send(query);
    api.read().unwrap()
}

#[test]
fn a_mediator_serves_a_later_api() {
    let answer = assert_serves_a_later_api("mediator", "control.sock", control::Command::QueryStats);
    assert!(matches!(answer, control::Event::Stats(_)));
}

#[test]
fn a_gateway_serves_a_later_api() {
    let answer = assert_serves_a_later_api("gateway", "gateway.sock", gateway::Command::QueryStats);
    assert!(matches!(answer, gateway::Event::Stats(_)));
}

#[test]
fn an_api_works_with_a_later_mediator_and_gateway() {
    let dir = initialised();
    let [mediator, gateway] =
        ["control.sock", "gateway.sock"].map(|name| UnixListener::bind(dir.path().join(name)).unwrap());
    let api = start("api", dir.path());
    let operator = api.event("ready").unwrap()["operator"].as_str().unwrap().to_owned();
    let (epoch, addresses) = (Epoch::from_bytes([1; 8]), vec!["127.0.0.1:9".parse().unwrap()]);
    let of_mediator = |version| control::Welcome {
        version,
        epoch,
        addresses: addresses.clone(),
        observers: Vec::new(),
        backend: "later".into(),
        local: addresses.clone(),
    };
    let of_gateway = |version| gateway::Welcome { version, epoch, addresses: Default::default() };

    eventually("the mismatches are named", || {
        assert!(Later::answering(&mediator, of_mediator(7)).read::<control::Command>().is_none());
        assert!(Later::answering(&gateway, of_gateway(8)).read::<gateway::Command>().is_none());
        ["speaks control version 7", "speaks control version 8"].iter().all(|said| api.log().contains(said))
    });

    let mut mediator = Later::answering(&mediator, of_mediator(1));
    let mut gateway = Later::answering(&gateway, of_gateway(1));
    let sample =
        |name: &str| vec![Sample { name: name.into(), help: "Later.".into(), labels: vec![], value: 7 }];
    mediator.send(UNKNOWN_MESSAGE);
    gateway.send(UNKNOWN_MESSAGE);
    let (from_mediator, from_gateway) = (sample("muster_mediator_later"), sample("muster_gateway_later"));
    std::thread::spawn(move || {
        while let Some(command) = mediator.read::<control::Command>() {
            if command == control::Command::QueryStats {
                mediator.send(control::Event::Stats(from_mediator.clone()));
            }
        }
    });
    std::thread::spawn(move || {
        while let Some(command) = gateway.read::<gateway::Command>() {
            if command == gateway::Command::QueryStats {
                gateway.send(gateway::Event::Stats(from_gateway.clone()));
            }
        }
    });
    let key = read(dir.path(), "secrets/operator-key");
    eventually("both links carry answers", || {
        let page = scrape(&operator, key.trim());
        page.contains("muster_mediator_later 7") && page.contains("muster_gateway_later 7")
    });
}

fn scrape(operator: &str, key: &str) -> String {
    let mut stream = std::net::TcpStream::connect(operator.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(DEADLINE)).unwrap();
    let request = format!("GET /metrics HTTP/1.0\r\nAuthorization: Bearer {key}\r\n\r\n");
    stream.write_all(request.as_bytes()).unwrap();
    std::io::read_to_string(stream).unwrap()
}
