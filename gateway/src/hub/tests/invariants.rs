//! Generated histories of one small room, against a model of who may sit in it.

use std::collections::{BTreeMap, BTreeSet};

use muster_shared::{Token, room::*};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use tokio::time::sleep;

use super::{client::*, rig::*};
use crate::hub::wire::Hangup;

const ROOM: RoomId = RoomId(1);
const CAPACITY: usize = 2;

#[derive(Clone, Copy, Debug)]
enum Step {
    Hold,
    Claim,
    Join,
    Reconnect,
    Break,
    Close,
    Cut,
    Wait,
}

#[derive(Default)]
struct Model {
    /// The good tickets and reconnect tokens, whose owners are exactly those with a claim to a seat.
    tickets: BTreeMap<u8, Token>,
    tokens: BTreeMap<u8, Token>,
    connected: BTreeMap<u8, Client>,
    issued: Vec<Token>,
}

impl Model {
    fn claimants(&self) -> BTreeSet<u8> {
        self.tickets.keys().chain(self.tokens.keys()).copied().collect()
    }

    async fn take(&mut self, rig: &mut Rig, step: Step, user: u8) {
        let claimants = self.claimants();
        let fits = claimants.contains(&user) || claimants.len() < CAPACITY;
        match step {
            Step::Hold => {
                let ticket = rig.ticket(user, ROOM).await.ok();
                assert_eq!(ticket.is_some(), fits);
                self.issued.extend(ticket.clone());
                self.tickets.extend(ticket.map(|ticket| (user, ticket)));
            }
            Step::Join => {
                let client = rig.player(user).await;
                client.send(FromClient::RoomJoin(ROOM));
                self.enter(user, client, fits && !claimants.is_empty()).await;
            }
            Step::Claim | Step::Reconnect => {
                let pass = if let Step::Claim = step {
                    self.tickets.remove(&user)
                } else {
                    self.tokens.get(&user).cloned()
                };
                self.enter(user, rig.show(&pass.clone().unwrap_or(Token::new("mj1."))), pass.is_some()).await;
            }
            Step::Break => drop(self.connected.remove(&user)),
            Step::Close => {
                if let Some(client) = self.connected.remove(&user) {
                    client.hang_up(Hangup::Closed);
                    self.tokens.remove(&user);
                }
            }
            Step::Cut => {
                rig.cut(user);
                drop((self.tickets.remove(&user), self.tokens.remove(&user), self.connected.remove(&user)));
            }
            Step::Wait => {
                sleep(GRACE).await;
                self.tickets.clear();
                self.tokens.retain(|user, _| self.connected.contains_key(user));
            }
        }
    }

    async fn enter(&mut self, user: u8, mut client: Client, expected: bool) {
        client.heard().await;
        assert_eq!(client.reconnect_token().is_some(), expected);
        if let Some(token) = client.reconnect_token() {
            self.issued.push(token.clone());
            if self.tokens.insert(user, token).is_none() {
                self.tickets.remove(&user);
            }
            self.connected.insert(user, client);
        }
    }

    async fn check(&self, rig: &mut Rig) {
        let taken = self.claimants().len();
        let expected = (taken > 0).then_some((self.tokens.len() as u16, (CAPACITY - taken) as u16));
        assert_eq!(rig.seats().await, Vec::from_iter(expected));
        for token in &self.issued {
            let good = self.tickets.values().chain(self.tokens.values()).any(|good| good == token);
            assert_eq!(rig.hub.0.passes.get(&crate::engine::host::Pass::of(token)).is_some(), good);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn seats_tickets_and_tokens_follow_the_model(history in vec((steps(), 1..4u8), 1..40)) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        runtime.block_on(async {
            let (mut rig, mut model) = (Rig::new(), Model::default());
            for (step, user) in history {
                model.take(&mut rig, step, user).await;
                settle().await;
                model.check(&mut rig).await;
            }
        });
    }
}

fn steps() -> impl Strategy<Value = Step> {
    use Step::*;
    select(vec![Hold, Hold, Hold, Claim, Claim, Join, Join, Reconnect, Break, Close, Cut, Wait])
}
