//! Calls between the APIs, over the store's sharded publish and subscribe. Each process has one channel.

mod inbox;
pub(super) mod message;
mod outbox;
mod queue;

use std::{sync::Arc, time::Duration};

use ahash::AHashMap;
use futures_util::future::join_all;
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};
use tokio::{sync::oneshot, time::timeout};

pub(super) use self::inbox::Handler;
use self::{message::Kind, outbox::Outbox, queue::Queue};
use super::{Fleet, FleetError, Node, NodeId, metrics::Flaw, node::Process};
use crate::app::App;

/// Enough for a long poll from each of 100,000 hosts.
const CALLS_IN_FLIGHT: usize = 128 << 10;

/// A request to another node, served at most once. It and its reply travel as JSON of up to 8 MiB each, whose
/// unknown fields are ignored. Each is listed in `calls.rs`.
pub(crate) trait Call: Serialize + DeserializeOwned + Send + Sync + 'static {
    const NAME: &str;
    /// Whether such calls are served one after another as they arrive, and so must be quick.
    const IN_ORDER: bool = false;
    type Reply: Serialize + DeserializeOwned + Send;

    /// At another node it runs to its end, even if the caller has given up.
    fn serve(self, app: Arc<App>, from: NodeId) -> impl Future<Output = Self::Reply> + Send;
}

type Answer = Result<Vec<u8>, FleetError>;

#[derive(Default)]
pub(super) struct Bus {
    outbox: Outbox,
    arrivals: Arc<Queue<Vec<u8>>>,
    waiting: Mutex<Waiting>,
}

#[derive(Default)]
struct Waiting {
    last_id: u64,
    calls: AHashMap<u64, (Process, oneshot::Sender<Answer>)>,
}

/// Forgets a call when its caller gives up.
struct Awaited<'a>(&'a Bus, u64);

impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        self.0.waiting.lock().calls.remove(&self.1);
    }
}

impl Bus {
    pub(super) fn waiting(&self) -> usize {
        self.waiting.lock().calls.len()
    }

    /// Fails the calls to each process for which no answer can come.
    pub(super) fn abandon(&self, error: FleetError, is_lost: impl Fn(Process) -> bool) {
        for (_, (_, caller)) in self.waiting.lock().calls.extract_if(|_, (to, _)| is_lost(*to)) {
            let _ = caller.send(Err(error));
        }
    }

    fn expect(&self, from: Process) -> Result<(Awaited<'_>, oneshot::Receiver<Answer>), FleetError> {
        let Waiting { last_id, calls } = &mut *self.waiting.lock();
        if calls.len() >= CALLS_IN_FLIGHT {
            return Err(FleetError::Overloaded);
        }
        let (caller, answer) = oneshot::channel();
        *last_id += 1;
        calls.insert(*last_id, (from, caller));
        Ok((Awaited(self, *last_id), answer))
    }

    fn answer(&self, id: u64, from: Process, answer: Answer) {
        let calls = &mut self.waiting.lock().calls;
        if calls.get(&id).is_some_and(|(to, _)| *to == from)
            && let Some((_, caller)) = calls.remove(&id)
        {
            let _ = caller.send(answer);
        }
    }
}

impl Fleet {
    /// A call to this node itself is served directly, even while the store is down.
    pub(crate) async fn call<C: Call>(
        &self,
        app: &Arc<App>,
        to: NodeId,
        call: C,
        within: Duration,
    ) -> Result<C::Reply, FleetError> {
        if to == self.me() {
            return timeout(within, call.serve(app.clone(), to)).await.map_err(|_| FleetError::TimedOut);
        }
        let answer = timeout(within, self.ask(to, call)).await.unwrap_or(Err(FleetError::TimedOut));
        let reply =
            answer.and_then(|json| serde_json::from_slice(&json).map_err(|_| FleetError::Unsupported));
        self.counters.called(reply.as_ref().err().copied());
        reply
    }

    /// Calls every node at once, this one too. The results are in the order of the ids.
    pub(crate) async fn gather<C: Call + Clone>(
        &self,
        app: &Arc<App>,
        call: C,
        within: Duration,
    ) -> Vec<(NodeId, Result<C::Reply, FleetError>)> {
        let mut nodes: Vec<_> = self.others().iter().map(|other| other.node).chain([self.me()]).collect();
        nodes.sort_unstable();
        let calls: Vec<_> = nodes.iter().map(|&node| self.call(app, node, call.clone(), within)).collect();
        nodes.into_iter().zip(join_all(calls).await).collect()
    }

    /// Queues a call to every other node. If one is lost, its recipient's generation rises with the next.
    pub(crate) fn tell_others<C: Call<Reply = ()>>(&self, call: &C) {
        let others = self.others();
        if !others.is_empty()
            && let Ok(body) = serde_json::to_vec(call).map(Arc::<[u8]>::from)
        {
            for other in others {
                let _ = self.post(other, Kind::Call { name: C::NAME.into(), id: None }, body.clone());
            }
        }
    }

    /// Has the others read the heartbeats now.
    pub(super) fn alert_others(&self) {
        self.others().into_iter().for_each(|other| self.signal(other, Kind::Announcement));
    }

    /// Channels belong to no database, so its number is part of the name.
    pub(super) fn channel(&self, Process { node, epoch }: Process) -> String {
        format!("{}:bus:{}:{node}:{epoch}", self.prefix, self.access.load().dialer.address.database)
    }

    /// Takes what the subscription delivers.
    pub(super) fn letterbox(&self) -> impl Fn(Vec<u8>) + Send + Sync + use<> {
        let (arrivals, counters) = (self.bus.arrivals.clone(), self.counters.clone());
        move |sealed| {
            let bytes = sealed.len();
            if !arrivals.push(sealed, bytes) {
                counters.skip_message(Flaw::Overflow);
            }
        }
    }

    async fn ask<C: Call>(&self, to: NodeId, call: C) -> Answer {
        self.connection()?;
        let listed = self.members.nodes.borrow().iter().find(|node| node.id == to).map(Node::process);
        let to = listed.ok_or(FleetError::NodeGone)?;
        let (awaited, answer) = self.bus.expect(to)?;
        let body = serde_json::to_vec(&call).map_err(|_| FleetError::Unsupported)?;
        drop(call);
        self.post(to, Kind::Call { name: C::NAME.into(), id: Some(awaited.1) }, body.into())?;
        answer.await.unwrap_or(Err(FleetError::StoreDown))
    }

    /// Sends a message with no body, if there is room. A timeout or a heartbeat makes up for its loss.
    fn signal(&self, to: Process, kind: Kind) {
        let _ = self.post(to, kind, Arc::default());
    }

    fn others(&self) -> Vec<Process> {
        self.members.nodes.borrow().iter().filter(|node| node.id != self.me()).map(Node::process).collect()
    }
}

/// Runs until it is dropped.
pub(super) async fn run(app: &Arc<App>, fleet: &Fleet) {
    tokio::join!(fleet.keep_sending(), inbox::keep_receiving(app, fleet));
}
