//! One room's task.

use std::{pin::pin, sync::Arc, time::Duration};

use muster_shared::{
    Outcome,
    room::{Label, Person, RoomId},
};
use tokio::{sync::mpsc::UnboundedReceiver, time::sleep};

use super::{
    Core,
    inbox::{Inbox, Input},
    tenant::Tenant,
    venue::Venue,
};
use crate::engine::{host::Line, refusal::Refusal, room::Room};

/// How many inputs a room takes before the writers that they woke get a turn.
const TURN_INPUTS: usize = 64;
/// How long it may take over them, if its game logic is slow.
const TURN: Duration = Duration::from_millis(1);

/// A room that is asked for.
pub(super) struct Founding {
    pub(super) id: RoomId,
    pub(super) name: String,
    pub(super) label: Label,
    pub(super) by: Person,
}

pub(super) struct RoomTask {
    room: Room<Venue>,
    founder: Person,
    inputs: UnboundedReceiver<Input>,
    /// The inbox's space that this turn has freed.
    freed_bytes: usize,
    listed: bool,
}

impl RoomTask {
    pub(super) fn new(
        core: &Arc<Core>,
        tenant: &Arc<Tenant>,
        Founding { id, name, label, by }: Founding,
        inbox: Arc<Inbox>,
        inputs: UnboundedReceiver<Input>,
    ) -> Self {
        let venue = Venue::new(core.clone(), tenant.clone(), inbox);
        let room = Room::new(venue, id, name, label, core.config.load().rules());
        Self { room, founder: by, inputs, freed_bytes: 0, listed: true }
    }

    /// Starts the room with its founder's own request.
    pub(super) fn spawn(self: Box<Self>, first: Input) -> Arc<Inbox> {
        let Venue { core, tenant, inbox, .. } = &self.room.host;
        let (runtime, inbox) =
            (core.games.runtime(tenant.id).unwrap_or_else(|| core.io.clone()), inbox.clone());
        runtime.spawn(self.run(first));
        inbox
    }

    async fn run(mut self: Box<Self>, first: Input) {
        let logic = self.room.host.core.games.logic(self.room.host.tenant.id);
        self.room.host.read_clock();
        match self.room.open(logic, &self.founder) {
            Ok(()) => {
                if self.room.debt().is_some() {
                    self.room.host.inbox.meter();
                }
                self.obey(first);
            }
            Err(refusal) => self.decline(first, Some(refusal)),
        }
        self.serve().await;
        self.unlist();
        while let Some(input) = self.inputs.recv().await {
            self.decline(input, None);
        }
    }

    async fn serve(&mut self) {
        let (mut timer, mut armed) = (pin!(sleep(Duration::ZERO)), None);
        while !self.room.is_empty() {
            self.end_turn();
            // The timer is only ever brought forward: waking early is cheaper than moving it for each call.
            if let Some(due) = self.room.next_deadline().filter(|due| armed.is_none_or(|armed| *due < armed))
            {
                timer.as_mut().reset(due.into());
                armed = Some(due);
            }
            // Joins and fresh connections also run hooks, and pausing a sender does not slow those.
            let rest = self.room.debt().unwrap_or_default().room;
            let has_more = tokio::select! {
                () = &mut timer, if armed.is_some() => {
                    armed = None;
                    self.room.host.read_clock();
                    self.room.advance();
                    true
                }
                Some(input) = next_after(rest, &mut self.inputs) => self.take_turn(input),
            };
            if has_more && !self.room.is_empty() {
                self.end_turn();
                tokio::task::yield_now().await;
            }
        }
    }

    /// Returns whether the turn ran out before the inbox did.
    fn take_turn(&mut self, first: Input) -> bool {
        let over_at = self.room.host.read_clock() + TURN;
        self.obey(first);
        for _ in 1..TURN_INPUTS {
            if self.room.is_empty() || self.inputs.is_empty() {
                return false;
            }
            if self.room.host.read_clock() >= over_at {
                break;
            }
            if let Ok(input) = self.inputs.try_recv() {
                self.obey(input);
            }
        }
        true
    }

    fn end_turn(&mut self) {
        self.room.host.flush_counts();
        self.room.host.inbox.free(std::mem::take(&mut self.freed_bytes));
        if self.room.take_change() {
            self.room.host.core.reporter.room(self.room.host.tenant.id, self.room.info());
        }
    }

    fn obey(&mut self, input: Input) {
        let room = &mut self.room;
        match input {
            Input::Envelope { line, request, bytes, pause } => {
                self.freed_bytes += bytes as usize;
                let before = room.debt().unwrap_or_default();
                room.receive(&line, request);
                if let Some(pause) = pause {
                    let _ = pause.send(room.pause_since(before));
                }
            }
            Input::Join { line, member, reply } => drop(reply.send(room.join(&line, member))),
            Input::Claim { line, id, pass, reply } => drop(reply.send(room.claim(&line, id, pass))),
            Input::Greet { line, request } => room.greet(&line, request),
            Input::Leave { line, why, done } => {
                room.leave(&line, why);
                drop(done);
            }
            Input::Lose(line) => room.lose(&line),
            Input::Hold(asked, hold) => {
                let held = room.hold(*hold).map(|()| room.info()).map_err(|refusal| refusal.outcome);
                room.host.core.reporter.held(asked, room.host.tenant.id, held);
            }
            Input::Cut(subject, why) => room.cut(subject, &why),
            Input::Close(why) => room.close(&why),
            Input::Backend(question, reply) => room.backend(question, reply),
        }
    }

    /// Answers for a room that has gone, or was refused its opening.
    fn decline(&self, input: Input, why: Option<Refusal>) {
        let Venue { core, tenant, .. } = &self.room.host;
        match (input, why) {
            (Input::Envelope { line, request, .. }, _) => request.answer_unseated(&line),
            (Input::Greet { line, request }, _) => line.tell(&Refusal::NO_ROOM.of(request)),
            (Input::Join { reply, .. }, Some(why)) => drop(reply.send(Err(why))),
            (Input::Hold(asked, _), why) => {
                core.reporter.held(asked, tenant.id, Err(why.unwrap_or(Refusal::NO_ROOM).outcome));
            }
            _ => {}
        }
    }

    fn unlist(&mut self) {
        if std::mem::take(&mut self.listed) {
            self.room.host.flush_counts();
            let Venue { core, tenant, inbox, .. } = &self.room.host;
            // The API hears of it before the name is free, and so before any new room of that name.
            core.reporter.gone(tenant.id, inbox.id);
            tenant.unlist(inbox.id);
            self.inputs.close();
            inbox.close();
        }
    }
}

async fn next_after(rest: Duration, inputs: &mut UnboundedReceiver<Input>) -> Option<Input> {
    if !rest.is_zero() {
        sleep(rest).await;
    }
    inputs.recv().await
}

/// After a panic, or with its runtime, a room still lets its members go.
impl Drop for RoomTask {
    fn drop(&mut self) {
        self.room.abandon(&Refusal::fixed(Outcome::Unavailable, "the room has failed"));
        self.unlist();
        while let Ok(input) = self.inputs.try_recv() {
            self.decline(input, None);
        }
    }
}
