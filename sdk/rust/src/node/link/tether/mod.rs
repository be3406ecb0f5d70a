//! A peer's hold on the service after the introduction: its grant, and its end of the relay route at its home
//! mediator. The grant is good at the home's standbys too.

mod berth;
mod search;

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use muster_shared::{
    Timestamp,
    wire::{Advice, Binding, Envelope, Notice, NoticeBody, RelayGrant, Report},
};

pub(super) use self::search::Plight;
use self::{
    berth::{Berth, SLOW_RETRY},
    search::Search,
};
use crate::node::{
    context::Context,
    petition::{Petition, Warrant},
    uplink::Door,
};

const HOME: usize = 0;
/// The home, its standbys, and two that were either: the other peer may have missed a change.
const MOST_BERTHS: usize = 5;
/// Longer than most round trips.
const SILENT: Duration = Duration::from_millis(400);

pub(super) struct Tether {
    pub(super) petition: Petition,
    /// The home, its standbys in its order, and then former ones, the latest first.
    berths: Vec<Berth>,
    search: Option<Search>,
    renew_at: Instant,
}

impl Tether {
    pub(super) fn new(
        punch: &Petition,
        from: Door,
        binding: Binding,
        at: Timestamp,
        context: &mut Context,
    ) -> Self {
        let petition = punch.under(Warrant::Grant(Box::new(binding.grant.clone())));
        let berths = vec![Berth::new(petition.addresses().to_vec(), from.address, context.now)];
        let mut tether = Self { petition, berths, search: None, renew_at: context.now };
        tether.renew(binding.grant.clone(), context);
        tether.introduced(from, binding, at, context);
        tether
    }

    /// Takes in each copy of the introduction.
    pub(super) fn introduced(&mut self, from: Door, binding: Binding, at: Timestamp, context: &mut Context) {
        // A late copy must not give a former home's key back, whose counter is forgotten.
        if self.find(from.address) == Some(HOME) {
            self.berths[HOME].introduce(from, binding.route);
            self.advise(HOME, binding.advice, at, context);
        }
    }

    fn renew(&mut self, grant: RelayGrant, context: &Context) {
        self.renew_at =
            context.now + grant.expires_at.since(context.service_now()).div_f32(2.0).max(SLOW_RETRY);
        self.petition.warrant = Warrant::Grant(Box::new(grant));
    }

    fn advise(&mut self, index: usize, advice: Advice, at: Timestamp, context: &mut Context) {
        if self.berths[index].advise(advice, at) && index == HOME {
            self.arrange(context);
        }
    }

    /// Brings the list in line with the home's advice.
    fn arrange(&mut self, context: &mut Context) {
        let (Advice { standbys, .. }, like) = (self.berths[HOME].advice, self.berths[HOME].address);
        let mut place = HOME + 1;
        for addresses in standbys.iter() {
            let berth = match addresses.clone().find_map(|address| self.find(address)) {
                Some(index) if index < place => continue,
                Some(index) => self.berths.remove(index),
                None => Berth::new(addresses.collect(), like, context.now),
            };
            self.berths.insert(place, berth);
            place += 1;
        }
        for mut berth in self.berths.split_off(MOST_BERTHS.min(self.berths.len())) {
            berth.leave(None, &mut self.petition, context);
        }
        self.petition.keep_to(|address| self.berths.iter().any(|berth| berth.addresses.contains(&address)));
    }

    fn find(&self, address: SocketAddr) -> Option<usize> {
        self.berths.iter().position(|berth| berth.addresses.contains(&address))
    }

    pub(super) fn is_bridged(&self) -> bool {
        self.berths[HOME].is_bridged()
    }

    pub(super) fn has_route(&self) -> bool {
        self.berths[HOME].has_route()
    }

    /// Whether the home leaves binds unanswered.
    pub(super) fn is_silent(&self, now: Instant) -> bool {
        self.berths[HOME].is_silent(SILENT, now)
    }

    pub(super) fn is_mediator(&self, address: SocketAddr) -> bool {
        self.find(address).is_some()
    }

    /// Binds while the link is stranded without a working path, when the grant or the key runs low, to leave a
    /// bridge that is gone or no longer needed, and to move to another mediator.
    pub(super) fn poll(&mut self, plight: Plight, report: &Report, context: &mut Context) {
        self.search(plight, report, context);
        let home = &mut self.berths[HOME];
        match plight.stranded || home.needs_repair(context) {
            true => home.insist(true, &mut self.petition, report, context),
            false => home.rest(context.now),
        }
        if context.tick(&mut self.renew_at, SLOW_RETRY) {
            home.bind(&mut self.petition, report, context);
        }
        let before = self.petition.sequence();
        self.petition.try_udp(context);
        (before..self.petition.sequence()).for_each(|sequence| home.expect(sequence + 1));
        if let Some(trial) = context.uplink.next_trial() {
            context.reached(trial);
        }
    }

    /// Has the report passed on, by every mediator at which the other peer may be looking for this one.
    pub(super) fn report(&mut self, report: &Report, context: &mut Context) {
        for index in 0..self.berths.len() {
            if index == HOME || (self.is_sought(index, context.now) && self.berths[index].is_bound()) {
                self.berths[index].bind(&mut self.petition, report, context);
            }
        }
    }

    pub(super) fn leave(&mut self, context: &mut Context) {
        for berth in self.berths.iter_mut().filter(|berth| berth.has_route()) {
            berth.leave(None, &mut self.petition, context);
        }
    }

    /// Returns any notice but a challenge, a binding or advice, which are dealt with here.
    pub(super) fn receive(
        &mut self,
        from: Door,
        envelope: &Envelope<'_>,
        report: &Report,
        context: &mut Context,
    ) -> Option<Notice> {
        let Some(index) = self.find(from.address) else { return self.petition.open(from, envelope, context) };
        let is_its_own = |notice: &Notice| {
            self.berths[index].knows(notice.sequence) || matches!(notice.body, NoticeBody::Ended(_))
        };
        let notice = self.petition.unseal(envelope).filter(is_its_own)?;
        let notice = self.petition.take(from, notice, context)?;
        let is_wanted = index == HOME || self.berths[index].is_bound() || self.is_sought(index, context.now);
        let berth = &mut self.berths[index];
        match notice.body {
            // A bridge that is only being tried must not draw a bind.
            NoticeBody::Challenge { .. } if !is_wanted || from.bridge != context.uplink.bridged() => {}
            NoticeBody::Challenge { .. } => {
                berth.answered(from);
                berth.bind(&mut self.petition, report, context);
            }
            NoticeBody::Bound(Binding { grant, route, advice }) => {
                if berth.bound(from, notice.sequence, route) {
                    self.renew(grant, context);
                    self.advise(index, advice, notice.now, context);
                }
            }
            // The word that this end has left was lost. A copy of old advice must not make this peer send.
            NoticeBody::Advice(advice) if !is_wanted => {
                if notice.now > berth.advised_at {
                    berth.advise(advice, notice.now);
                    berth.leave(Some(from), &mut self.petition, context);
                }
            }
            NoticeBody::Advice(advice) => self.advise(index, advice, notice.now, context),
            _ => return Some(notice),
        }
        None
    }

    /// Sends `datagram`, whose first bytes are left free for the relay's header, through `mediator` or the home.
    pub(super) fn relay(&mut self, mediator: Option<SocketAddr>, datagram: Vec<u8>, context: &mut Context) {
        if let Some(index) = mediator.map_or(Some(HOME), |mediator| self.find(mediator)) {
            self.berths[index].relay(datagram, context);
        }
    }
}
