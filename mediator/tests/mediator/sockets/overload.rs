//! A full worker refuses new work, and serves what runs.

use muster_shared::{
    Outcome, Shard,
    control::{Command, Event, PresenceGrant},
};

use super::{
    relaying::{assert_play, pair},
    service::{PATIENCE, now},
    *,
};
use crate::grants;

fn config(workers: usize) -> Config {
    Config { listen: vec!["127.0.0.1:0".parse().unwrap()], workers: Some(workers), ..Config::default() }
}

fn refusal(service: &mut Service, presence: &PresenceGrant) -> Option<Outcome> {
    let grant = grants::attempt(presence, service.welcome.epoch, now() + PATIENCE, &mut service.rng);
    service.api.send(&Command::OpenAttempt(grant));
    loop {
        match service.api.read() {
            Event::AttemptOpened(_) => return None,
            Event::AttemptRefused { outcome, .. } => return Some(outcome),
            _ => {}
        }
    }
}

#[test]
fn a_saturated_worker_refuses_attempts_while_play_binds_and_presences_go_on() {
    let _shared = WORKERS.read().unwrap_or_else(PoisonError::into_inner);
    // With these thresholds any play saturates, however slow the machine.
    let overload = OverloadConfig { busy_percent: 0, loss_percent: 0, enabled: true };
    let mut service = Service::start(&Config { overload, ..config(1) });
    let (address, deadline) = (service.address(), now() + 3 * PATIENCE);
    let (presence, mut host) = service.present_host(1);
    let mut ends = pair(&mut service, 0, [address; 2]);
    while refusal(&mut service, &presence) != Some(Outcome::Overloaded) {
        (0..10).for_each(|_| assert_play(&mut ends));
        assert!(now() < deadline);
    }
    ends[1].rebind(address);
    assert_play(&mut ends);
    host.send();
    host.assert_present();
    service.await_total("overloaded", None, 0);
    assert_eq!(refusal(&mut service, &presence), None);
}

#[test]
fn a_worker_without_room_for_a_presence_names_its_shards() {
    let _shared = WORKERS.read().unwrap_or_else(PoisonError::into_inner);
    let mut service = Service::start(&Config { max_sessions: 2, ..config(2) });
    service.grant_presence(1);
    assert_eq!(service.api.metric("overloaded", None), [0, 1]);
    let Event::Overloaded { shards, .. } = service.api.read() else { panic!("another event came") };
    assert!((0..=u8::MAX).all(|shard| shards.contains(Shard(shard)) == (shard % 2 == 1)));
}
