//! Running a room's game logic, and carrying out what it asks for.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use muster_shared::{
    Outcome,
    limits::ROOM_PAYLOAD_BYTES,
    room::{FromGateway, Label, Person, kind},
};

use super::Room;
use crate::engine::{
    host::Host,
    logic::{Admission, Debt, Effect, Failure, Logic, Reply, Stage},
    refusal::Refusal,
    seats::Phase,
};

/// Four for each member of the largest room. Logic that wants more has run away.
const OPEN_QUESTIONS: usize = 1024;
/// While its logic is in debt, all of a room's senders together keep to one part in this many of its share.
const SENDERS_PART: u32 = 4;
const FAILED: Refusal = Refusal::fixed(Outcome::HostRejected, "the game logic failed");
const EXHAUSTED: Refusal = Refusal::fixed(Outcome::Overloaded, "the room's game logic went over its limits");

#[derive(Default)]
pub(super) struct Game {
    logic: Option<Box<dyn Logic>>,
    /// Queued, so that no hook runs inside another's effects and places stay good meanwhile.
    effects: VecDeque<Effect>,
    /// When the last tick ran, and when the next is due.
    ticks: Option<(Instant, Instant)>,
    open_questions: usize,
    exhausted: bool,
    over: bool,
}

impl Game {
    pub(super) fn next_tick(&self) -> Option<Instant> {
        self.ticks.map(|(_, due)| due)
    }

    pub(super) fn is_over(&self) -> bool {
        self.over
    }

    pub(super) fn end(&mut self) {
        self.over = true;
    }

    pub(super) fn dismiss(&mut self) {
        (self.logic, self.ticks) = (None, None);
    }

    /// Keeps a timer running exactly while the logic wants one.
    fn schedule(&mut self, now: Instant) {
        let interval = self.logic.as_ref().and_then(|logic| logic.tick_interval());
        self.ticks = interval.map(|interval| self.ticks.unwrap_or((now, now + interval)));
    }
}

impl<H: Host> Room<H> {
    /// Opens the room for `by`, if its logic agrees.
    pub(crate) fn open(&mut self, logic: Option<Box<dyn Logic>>, by: &Person) -> Result<(), Refusal> {
        self.game.logic = logic;
        let admitted = self.admit(|logic, stage| logic.create(stage, by));
        self.settle();
        admitted?;
        if self.game.over {
            Err(Refusal::fixed(Outcome::HostRejected, "the game closed the room"))
        } else {
            Ok(())
        }
    }

    pub(crate) fn debt(&self) -> Option<Debt> {
        self.game.logic.as_ref()?.debt()
    }

    /// How long to leave unread a sender whose envelope found the debt at `before`. A cheap one costs little.
    pub(crate) fn pause_since(&self, before: Debt) -> Duration {
        let debt = self.debt().unwrap_or_default().senders;
        debt.min(debt.saturating_sub(before.senders) * SENDERS_PART * self.seats.members().len() as u32)
    }

    pub(crate) fn backend(&mut self, question: u64, reply: Reply) {
        self.game.open_questions -= 1;
        self.hook(|logic, stage| logic.backend(stage, question, reply));
        self.settle();
    }

    pub(super) fn tick(&mut self) {
        let now = self.host.now();
        let Some((last, due)) = self.game.ticks.filter(|(_, due)| *due <= now) else { return };
        let interval = self.game.logic.as_ref().and_then(|logic| logic.tick_interval());
        // Ticks keep to their grid, but missed ones are not made up for.
        self.game.ticks =
            interval.map(|every| (now, if due + every > now { due + every } else { now + every }));
        self.hook(|logic, stage| logic.tick(stage, now - last));
        self.settle();
    }

    /// Runs a hook that decides on an admission, and fails closed.
    pub(super) fn admit(
        &mut self,
        run: impl FnOnce(&mut dyn Logic, &mut Stage<'_>) -> Result<Admission, Failure>,
    ) -> Result<(), Refusal> {
        match self.hook(run) {
            None | Some(Ok(Admission::Accept)) => Ok(()),
            Some(Ok(Admission::Refuse(reason))) => Err(Refusal::new(Outcome::HostRejected, reason)),
            Some(Err(_)) => Err(FAILED),
        }
    }

    /// Runs a hook if there is logic, and queues its effects for `settle`.
    pub(super) fn hook<T>(
        &mut self,
        run: impl FnOnce(&mut dyn Logic, &mut Stage<'_>) -> Result<T, Failure>,
    ) -> Option<Result<T, Failure>> {
        let logic = self.game.logic.as_deref_mut()?;
        if self.game.exhausted {
            return Some(Err(Failure::Exhausted));
        }
        let (mut effects, members, now) = (Vec::new(), self.seats.members(), self.host.timestamp());
        let mut stage =
            Stage { id: self.id, name: &self.name, label: &self.label, members, now, effects: &mut effects };
        let result = run(logic, &mut stage);
        match result {
            Ok(_) => self.game.effects.extend(effects),
            Err(failure) => self.game.exhausted = failure == Failure::Exhausted,
        }
        self.game.schedule(self.host.now());
        Some(result)
    }

    /// Carries out what hooks have asked for. Any seat may be gone afterwards.
    pub(super) fn settle(&mut self) {
        while let Some(effect) = self.game.effects.pop_front() {
            self.apply(effect);
        }
        if std::mem::take(&mut self.game.exhausted) {
            self.abandon(&EXHAUSTED);
        }
    }

    fn apply(&mut self, effect: Effect) {
        match effect {
            Effect::Send { to, kind, body, delivery } => {
                if kind >= kind::FIRST_GAME && body.len() <= ROOM_PAYLOAD_BYTES {
                    self.deliver(to, &FromGateway::Game { kind, body }, delivery);
                }
            }
            Effect::Answer { call, result } => self.answer(call, result),
            Effect::Kick(id, reason) => {
                if let Some(place) = self.seats.of_id(id) {
                    self.evict(place, &Refusal::new(Outcome::HostRejected, reason));
                }
            }
            Effect::Close(_) if self.game.over => {}
            Effect::Close(reason) => self.close(&Refusal::new(Outcome::Closed, reason)),
            Effect::Relabel(label) => self.relabel(label),
            Effect::AskBackend { .. } if self.game.open_questions == OPEN_QUESTIONS => {
                self.game.exhausted = true
            }
            Effect::AskBackend { question, path, body } => {
                self.game.open_questions += 1;
                self.host.ask_backend(question, path, body);
            }
        }
    }

    fn relabel(&mut self, label: Label) {
        if label != self.label && label.check(&self.name).is_ok() {
            self.seats
                .announce(Phase::Loading, &FromGateway::RoomLabel { room: self.id, label: label.clone() });
            (self.label, self.changed) = (label, true);
        }
    }
}
