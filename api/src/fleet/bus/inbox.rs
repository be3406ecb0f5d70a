//! Receiving: each message is opened once, and a call is handed to its handler.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use tokio::{sync::Semaphore, task::JoinSet};

use super::{
    Call,
    message::{self, Head, Kind, Numbers},
    queue::Queue,
};
use crate::{
    app::{App, now},
    fleet::{Fleet, FleetError, NodeId, calls::CALLS, metrics::Flaw, node::Process},
};

/// A call takes one unit, and one more for each KiB. That holds a long poll for each of 100,000 hosts.
const SERVING_UNITS: usize = 256 << 10;

/// Gives the reply's JSON.
type Serving = BoxFuture<'static, Option<Vec<u8>>>;

/// Serves one kind of [`Call`].
pub(in crate::fleet) struct Handler {
    pub(in crate::fleet) name: &'static str,
    in_order: bool,
    start: fn(&[u8], Arc<App>, NodeId) -> Option<Serving>,
}

impl Handler {
    pub(in crate::fleet) const fn of<C: Call>() -> Self {
        Self { name: C::NAME, in_order: C::IN_ORDER, start: start::<C> }
    }
}

fn start<C: Call>(body: &[u8], app: Arc<App>, from: NodeId) -> Option<Serving> {
    let call: C = serde_json::from_slice(body).ok()?;
    Some(async move { serde_json::to_vec(&call.serve(app, from).await).ok() }.boxed())
}

struct Inbox<'a> {
    app: &'a Arc<App>,
    fleet: &'a Fleet,
    channel: String,
    numbers: Numbers,
    in_order: Arc<Queue<BoxFuture<'static, ()>>>,
    room: Arc<Semaphore>,
    tasks: JoinSet<()>,
}

/// Runs until it is dropped, which ends the calls that it serves.
pub(super) async fn keep_receiving(app: &Arc<App>, fleet: &Fleet) {
    let mut inbox = Inbox {
        app,
        fleet,
        channel: fleet.channel(fleet.process),
        numbers: Numbers::default(),
        in_order: Arc::default(),
        room: Arc::new(Semaphore::new(SERVING_UNITS)),
        tasks: JoinSet::new(),
    };
    inbox.tasks.spawn(serve_in_order(inbox.in_order.clone()));
    loop {
        tokio::select! {
            batch = fleet.bus.arrivals.next() => {
                for mut sealed in batch {
                    inbox.receive(&mut sealed).unwrap_or_else(|flaw| fleet.counters.skip_message(flaw));
                    tokio::task::consume_budget().await;
                }
            }
            Some(_) = inbox.tasks.join_next() => {}
        }
    }
}

async fn serve_in_order(queue: Arc<Queue<BoxFuture<'static, ()>>>) {
    loop {
        for call in queue.next().await {
            // One call's panic, which is logged, must not end the service of all later ones.
            let _ = std::panic::AssertUnwindSafe(call).catch_unwind().await;
            tokio::task::consume_budget().await;
        }
    }
}

impl Inbox<'_> {
    fn receive(&mut self, sealed: &mut [u8]) -> Result<(), Flaw> {
        let Fleet { access, bus, members, .. } = self.fleet;
        let (head, body) = message::open(&access.load().sealer, &self.channel, sealed, now())?;
        if self.numbers.admit(&head)? > 0 {
            members.suspect_loss();
        }
        let Head { from, kind, .. } = head;
        match kind {
            Kind::Call { name, id } => return self.take_call(from, &name, id, body),
            Kind::Reply { id } => bus.answer(id, from, Ok(body.to_vec())),
            Kind::Unsupported { id } => bus.answer(id, from, Err(FleetError::Unsupported)),
            Kind::Overloaded { id } => bus.answer(id, from, Err(FleetError::Overloaded)),
            Kind::Announcement => members.refresh(),
            Kind::Unknown => return Err(Flaw::UnknownVersion),
        }
        Ok(())
    }

    fn take_call(&mut self, from: Process, name: &str, id: Option<u64>, body: &[u8]) -> Result<(), Flaw> {
        let started = self.start(from, name, id, body);
        match (started, id) {
            (Ok(()), _) => self.fleet.counters.served(),
            (Err(Flaw::Overflow), Some(id)) => self.fleet.signal(from, Kind::Overloaded { id }),
            (Err(Flaw::Overflow), None) => self.fleet.members.suspect_loss(),
            (Err(_), Some(id)) => self.fleet.signal(from, Kind::Unsupported { id }),
            (Err(_), None) => {}
        }
        started
    }

    fn start(&mut self, from: Process, name: &str, id: Option<u64>, body: &[u8]) -> Result<(), Flaw> {
        let handler = CALLS.iter().find(|handler| handler.name == name).ok_or(Flaw::UnknownVersion)?;
        let serving = (handler.start)(body, self.app.clone(), from.node).ok_or(Flaw::Malformed)?;
        let call = serve(self.app.clone(), from, id, serving);
        if handler.in_order {
            return self.in_order.push(call.boxed(), body.len()).then_some(()).ok_or(Flaw::Overflow);
        }
        let units = 1 + (body.len() >> 10) as u32;
        let place = self.room.clone().try_acquire_many_owned(units).map_err(|_| Flaw::Overflow)?;
        self.tasks.spawn(call.map(|()| drop(place)));
        Ok(())
    }
}

async fn serve(app: Arc<App>, from: Process, id: Option<u64>, serving: Serving) {
    let reply = serving.await;
    let (Some(fleet), Some(id)) = (&app.fleet, id) else { return };
    match reply.map(|reply| fleet.post(from, Kind::Reply { id }, reply.into())) {
        Some(Ok(())) => {}
        Some(Err(_)) => fleet.signal(from, Kind::Overloaded { id }),
        None => fleet.signal(from, Kind::Unsupported { id }),
    }
}
