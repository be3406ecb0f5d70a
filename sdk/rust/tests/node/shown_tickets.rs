//! Tickets that are shown through the game's own transport.

use muster_sdk::{Applicant, Decision, Event, Origin, Outcome, PeerId, TicketError, node::Mode};

use crate::world::{HOST, LONG, World};

/// A client that has been told to show its ticket.
struct Bearer {
    client: usize,
    origin: Origin,
    ticket: Vec<u8>,
}

fn bearer(world: &mut World) -> Bearer {
    let client = world.client(Mode::SharedSocket);
    let attempt = world.attempt(client);
    world.begin(client, &attempt);
    world.run_until(LONG, |world| !world.peers[client].events.is_empty());
    let Some(Event::ShowTicket { address, ticket, .. }) = world.peers[client].events.pop() else {
        panic!("the client was not told to show its ticket");
    };
    assert_eq!(address, Some(world.peers[HOST].address));
    Bearer { client, origin: Origin::Address(world.peers[client].address), ticket }
}

fn redeem(world: &mut World, origin: Origin, ticket: &[u8]) -> Result<Applicant, TicketError> {
    world.peers[HOST].node.redeem(world.now, origin, ticket)
}

/// Redeems the ticket as its owner shows it, and returns what the client is told.
fn verdict(world: &mut World, bearer: &Bearer, decision: Decision) -> Outcome {
    let applicant = redeem(world, bearer.origin, &bearer.ticket).unwrap();
    let verdict = world.peers[HOST].node.decide(world.now, &applicant, decision);
    assert_eq!(world.outcome(bearer.client), verdict);
    verdict
}

#[test]
fn a_shown_ticket_is_spent_whatever_the_verdict() {
    for (decision, outcome) in
        [(Decision::Admit, Outcome::Connected), (Decision::Reject, Outcome::HostRejected)]
    {
        let mut world = World::new(Mode::SharedSocket);
        let bearer = bearer(&mut world);
        assert_eq!(world.peers[HOST].outcomes(), []);
        assert_eq!(verdict(&mut world, &bearer, decision), outcome);
        assert_eq!(redeem(&mut world, bearer.origin, &bearer.ticket), Err(TicketError::Spent));
        world.run_for(LONG);
        assert_eq!(world.peers[HOST].outcomes(), [outcome]);
    }
}

#[test]
fn a_copy_from_elsewhere_is_refused_and_spends_nothing() {
    let mut world = World::new(Mode::SharedSocket);
    let (owner, neighbour) = (bearer(&mut world), bearer(&mut world));
    let other_port = Origin::Address((world.peers[owner.client].address.ip(), 9).into());
    let other_link = Origin::Peer(world.peers[HOST].asked[1].peer);
    for origin in [neighbour.origin, other_port, other_link, Origin::Peer(PeerId(99))] {
        assert_eq!(redeem(&mut world, origin, &owner.ticket), Err(TicketError::WrongClient));
    }
    assert_eq!(verdict(&mut world, &owner, Decision::Admit), Outcome::Connected);
}

#[test]
fn a_wrong_proof_is_refused_and_spends_nothing() {
    let mut world = World::new(Mode::SharedSocket);
    let bearer = bearer(&mut world);
    let mut wrong = bearer.ticket.clone();
    *wrong.last_mut().unwrap() ^= 1;
    assert_eq!(redeem(&mut world, bearer.origin, &wrong), Err(TicketError::WrongClient));
    for length in 0..bearer.ticket.len() {
        assert_eq!(redeem(&mut world, bearer.origin, &bearer.ticket[..length]), Err(TicketError::Malformed));
    }
    assert_eq!(verdict(&mut world, &bearer, Decision::Admit), Outcome::Connected);
}

#[test]
fn a_ticket_that_is_never_shown_expires() {
    let mut world = World::new(Mode::SharedSocket);
    let bearer = bearer(&mut world);
    assert_eq!(world.outcome(bearer.client), Outcome::TimedOut);
    assert_eq!(redeem(&mut world, bearer.origin, &bearer.ticket), Err(TicketError::Expired));
    assert_eq!(world.peers[HOST].outcomes(), [Outcome::TimedOut]);
}

#[test]
fn a_managed_client_cannot_join_a_game_on_its_own_socket() {
    let mut world = World::new(Mode::SharedSocket);
    let client = world.client(Mode::Managed);
    assert_eq!(world.join(client), Outcome::Incompatible);
    world.run_for(LONG);
    assert_eq!(world.peers[HOST].outcomes(), [Outcome::Incompatible]);
}
