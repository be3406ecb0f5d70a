//! What an engine lends to the shard that is handling an input.

use ahash::RandomState;
use muster_shared::{
    AttemptId, Capability, CapabilityId, Shard, Timestamp,
    wire::{Notice, NoticeBody},
};
use rand::rngs::StdRng;

use super::{
    Counters, Outbox, Settings, challenge::Cookies, endpoints::Endpoint, relay::Relay, wheel::Wheel,
};

/// What to look at when a time has come.
#[derive(Clone, Copy)]
pub(super) enum Timer {
    Presence(CapabilityId),
    Attempt(AttemptId),
}

impl Timer {
    pub(super) const fn shard(self) -> Shard {
        match self {
            Self::Presence(id) => id.shard(),
            Self::Attempt(id) => id.shard(),
        }
    }
}

/// What all of one engine's shards use.
pub(super) struct Resources {
    pub(super) settings: Settings,
    pub(super) counters: Counters,
    pub(super) cookies: Cookies,
    pub(super) timers: Wheel<Timer>,
    pub(super) relay: Relay,
    pub(super) rng: StdRng,
}

impl Resources {
    pub(super) fn new(settings: Settings, hasher: RandomState, mut rng: StdRng) -> Self {
        let cookies = Cookies::new(&mut rng);
        let relay = Relay::new(&settings, hasher);
        Self { settings, counters: Counters::default(), cookies, timers: Wheel::with_capacity(0), relay, rng }
    }
}

/// The surroundings of one input.
pub(super) struct Context<'a> {
    pub(super) now: Timestamp,
    pub(super) out: &'a mut dyn Outbox,
    pub(super) resources: &'a mut Resources,
}

impl Context<'_> {
    pub(super) fn notify(&mut self, capability: &Capability, to: Endpoint, body: NoticeBody) {
        let notice = Notice { sequence: to.sequence, now: self.now, body };
        self.out.send(to.link, &notice.seal(capability, &mut self.resources.rng));
    }
}
