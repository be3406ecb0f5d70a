//! The SDK's ENet example, on the game's own socket.

#[path = "../../../sdk/rust/examples/shared_socket/enet_game.rs"]
mod enet_game;

use std::net::{SocketAddr, UdpSocket};

use muster_load::service::Service;
use muster_sdk::{
    Applicant, Asked, Decision, Event, HostOptions, JoinOptions, Outcome, Refusal, RelayPolicy, TicketError,
};
use rusty_enet as enet;

use self::enet_game::{EnetGame, Happening};
use crate::rig;

fn socket() -> UdpSocket {
    UdpSocket::bind("127.0.0.1:0").unwrap()
}

/// A host, and a client that has been told to show its ticket but has not yet done so.
struct Match {
    host: EnetGame,
    client: EnetGame,
    address: SocketAddr,
    ticket: Vec<u8>,
}

impl Match {
    fn new(service: &Service, admit: fn(&Applicant) -> Decision) -> Self {
        let (udp, mut options) = (socket(), HostOptions::new("enet"));
        options.relay = Some(RelayPolicy::Never);
        let address = udp.local_addr().unwrap();
        let mut host =
            EnetGame::new(udp, rig::publisher(service).host_shared(address, options, admit)).unwrap();
        let code = rig::until("the match is listed", || match host.poll().unwrap()? {
            Happening::Muster(Event::Listed { code, .. }) => Some(code),
            other => panic!("{other:?}"),
        });

        let udp = socket();
        let muster = rig::guest(service).join_shared(udp.local_addr().unwrap(), JoinOptions::code(code));
        let mut client = EnetGame::new(udp, muster).unwrap();
        let ticket = rig::until("the client has a ticket to show", || {
            assert!(host.poll().unwrap().is_none());
            match client.poll().unwrap()? {
                Happening::Muster(Event::ShowTicket { ticket, .. }) => Some(ticket),
                other => panic!("{other:?}"),
            }
        });
        Self { host, client, address, ticket }
    }

    /// Runs an echoing host and the client, until something happens at the client.
    fn play(&mut self) -> Happening {
        rig::until("the client hears something", || {
            if let Some(Happening::Message(peer, bytes)) = self.host.poll().unwrap() {
                self.host.send(peer, &bytes);
            }
            self.client.poll().unwrap()
        })
    }

    /// Shows the client's ticket from a plain ENet peer, and waits for it to be thrown out.
    fn replay_ticket(&mut self) -> Vec<Refusal> {
        let mut thief = enet::Host::new(socket(), enet::HostSettings::default()).unwrap();
        thief.connect(self.address, 1, 0).unwrap();
        let mut refusals = Vec::new();
        rig::eventually("the thief is dropped", || {
            match self.host.poll().unwrap() {
                Some(Happening::Refused(refusal)) => refusals.push(refusal),
                other => assert!(other.is_none(), "{other:?}"),
            }
            match thief.service().unwrap() {
                Some(enet::Event::Connect { peer, .. }) => {
                    for message in [&self.ticket[..], b"let me play"] {
                        peer.send(0, &enet::Packet::reliable(message)).unwrap();
                    }
                    false
                }
                event => matches!(event, Some(enet::Event::Disconnect { .. })),
            }
        });
        refusals
    }
}

#[test]
fn an_enet_game_joins_on_its_own_socket_and_refuses_a_replayed_ticket() {
    let service = rig::service();
    let mut game = Match::new(&service, |_| Decision::Admit);
    assert_eq!(game.replay_ticket(), [Refusal::Ticket(TicketError::WrongClient)]);

    let Happening::Muster(Event::Connected { peer: host, .. }) = game.play() else { panic!("not admitted") };
    let level = vec![7; 20_000];
    game.client.send(host, &level);
    assert!(matches!(game.play(), Happening::Message(from, echo) if from == host && echo == level));

    assert_eq!(game.replay_ticket(), [Refusal::Ticket(TicketError::Spent)]);
}

#[test]
fn a_rejection_of_a_shown_ticket_reaches_the_client() {
    let service = rig::service();
    let admit =
        |asked: &Applicant| if asked.stage == Asked::WithTicket { Decision::Reject } else { Decision::Admit };
    match Match::new(&service, admit).play() {
        Happening::Muster(Event::Failed(error)) => assert_eq!(error.outcome(), Outcome::HostRejected),
        other => panic!("{other:?}"),
    }
}
