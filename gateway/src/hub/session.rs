//! An accepted connection: it finds rooms, and passes all else on to its own.

use std::sync::Arc;

use muster_shared::{
    Outcome,
    limits::ENVELOPE_BYTES,
    room::{FromClient, Label, RoomId, kind},
};
use tokio::{
    sync::oneshot,
    time::{Instant, sleep_until},
};

use super::{
    Core,
    counters::Count,
    inbox::{Input, Stay},
    names,
    outbox::Ending,
    room::Founding,
    tenant::{Enrolment, Found},
    wire::{Hangup, Incoming, Reader},
};
use crate::engine::{host::Line, logic::Member, pace::Pace, refusal::Refusal, room::Request};

/// How many messages a create or a join counts as, since it may start a script and is reported to the API.
const JOIN_COST: u32 = 50;
/// How much a connection sends between looks at the room's readers. Light senders thus seldom wait.
const QUANTUM_BYTES: usize = 16 * 1024;
/// What an envelope counts for in a quantum, beyond its body.
const ENTRY_BYTES: usize = 64;
const BOUND: Refusal = Refusal::fixed(
    Outcome::Forbidden,
    "this connection is good for one room only; connect with a player token",
);

enum Target {
    Id(RoomId),
    Name(String, Label),
}

pub(super) struct Session {
    core: Arc<Core>,
    enrolment: Enrolment,
    member: Member,
    /// The last room joined. Whether the seat is still there is for the room to say.
    stay: Option<Stay>,
    /// The only room that a ticket or a reconnect token is good for.
    bound_to: Option<RoomId>,
    pace: Pace,
    quantum_bytes: usize,
}

impl Session {
    pub(super) fn new(core: &Arc<Core>, enrolment: Enrolment, member: Member, stay: Option<Stay>) -> Self {
        let pace = Pace::new(core.config.load().messages_per_second, Instant::now().into_std());
        let bound_to = stay.as_ref().map(|stay| stay.room.id);
        Self { core: core.clone(), enrolment, member, stay, bound_to, pace, quantum_bytes: 0 }
    }

    /// Returns when the connection has ended.
    pub(super) async fn run(mut self, reader: &mut impl Reader) {
        let hangup = loop {
            match reader.read().await {
                Ok(incoming) => self.handle(incoming).await,
                Err(hangup) => break hangup,
            }
        };
        let line = &self.enrolment.line;
        match hangup {
            Hangup::Closed => line.abort(Ending::Final(Outcome::Closed)),
            Hangup::Lost => line.abort(Ending::Lost),
            Hangup::TooLarge => {
                line.end(Outcome::TooLarge, &format!("an envelope may have {ENVELOPE_BYTES} bytes"))
            }
            Hangup::Malformed => {
                line.end(Outcome::InvalidRequest, "expected envelopes: u32 length, u16 kind, body")
            }
        }
    }

    async fn handle(&mut self, Incoming { kind, body, delivery }: Incoming) {
        self.take_turn(kind).await;
        let body_bytes = body.len();
        let target = match FromClient::decode(kind, body) {
            Ok(FromClient::RoomJoin(room)) => Target::Id(room),
            Ok(FromClient::RoomCreate(name)) => Target::Name(name, Label::default()),
            Ok(FromClient::RoomOpen { name, label }) => Target::Name(name, label),
            Ok(envelope) => {
                return self.pass_on(Request { kind, envelope, came: delivery }, body_bytes).await;
            }
            Err(error) => {
                return self
                    .enrolment
                    .line
                    .tell(&Refusal::new(Outcome::InvalidRequest, error.to_string()).of(kind));
            }
        };
        if let Err(refusal) = Box::pin(self.switch(&target, kind)).await {
            self.enrolment.line.tell(&refusal.of(kind));
        }
    }

    async fn take_turn(&mut self, kind: u16) {
        self.core.counters.add(Count::Received, 1);
        let cost =
            if matches!(kind, kind::ROOM_CREATE | kind::ROOM_JOIN | kind::ROOM_OPEN) { JOIN_COST } else { 1 };
        if let Some(turn) = self.pace.spend(cost, Instant::now().into_std()) {
            self.core.counters.add(Count::Paced, 1);
            sleep_until(turn.into()).await;
        }
        // A reader with much buffered never waits, and would keep the writer from its turn.
        tokio::task::coop::consume_budget().await;
    }

    async fn pass_on(&mut self, request: Request, body_bytes: usize) {
        let line = &self.enrolment.line;
        let Some(Stay { room, .. }) = &self.stay else { return request.answer_unseated(line) };
        self.quantum_bytes += body_bytes + ENTRY_BYTES;
        if self.quantum_bytes >= QUANTUM_BYTES {
            self.quantum_bytes = 0;
            room.let_readers_catch_up().await;
        }
        room.post(line, request, body_bytes).await;
    }

    /// Takes the new seat before giving up the old, so that a refusal costs nothing.
    async fn switch(&mut self, target: &Target, request: u16) -> Result<(), Refusal> {
        if self.bound_to.is_some_and(|bound| !matches!(target, Target::Id(room) if *room == bound)) {
            return Err(BOUND);
        }
        if let Some(new) = self.enter(target).await?
            && let Some(old) = self.stay.replace(new)
        {
            old.leave().await;
        }
        self.stay.iter().for_each(|stay| stay.greet(request));
        Ok(())
    }

    async fn by_name(&self, name: &str, label: &Label) -> Result<Found, Refusal> {
        let (core, tenant) = (&self.core, &self.enrolment.tenant);
        let (id, by) = (RoomId(rand::random_range(1..1 << 53)), self.member.person.clone());
        let founding = Founding { id, name: name.into(), label: label.clone(), by };
        if names::needs_claim(core, name) {
            if let Some(room) = tenant.find(core, &founding)? {
                return Ok(Found::Old(room));
            }
            names::claim(core, tenant.id, name).await?;
        }
        tenant.find_or_found(core, founding)
    }

    /// Wins a seat. There is no new stay if it is in the same room as the last.
    async fn enter(&self, target: &Target) -> Result<Option<Stay>, Refusal> {
        let Enrolment { tenant, line, .. } = &self.enrolment;
        loop {
            let (reply, seated) = oneshot::channel();
            let join = Input::Join { line: line.clone(), member: self.member.clone(), reply };
            let found = match target {
                Target::Id(id) => Found::Old(tenant.room(*id).ok_or(Refusal::NO_ROOM)?),
                Target::Name(name, label) => self.by_name(name, label).await?,
            };
            let may_retry = matches!((&found, target), (Found::Old(_), Target::Name(..)));
            let room = found.begin_with(join);
            let is_new = self.stay.as_ref().is_none_or(|stay| !Arc::ptr_eq(&stay.room, &room));
            let stay = is_new.then(|| Stay::new(room, line));
            match seated.await {
                Ok(result) => return result.map(|_| stay),
                // The room emptied just now, and its name is free again.
                Err(_) if may_retry => {}
                Err(_) => return Err(Refusal::NO_ROOM),
            }
        }
    }
}
