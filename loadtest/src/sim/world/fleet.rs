//! Several nodes, numbered from zero. One is the home, which the API lists matches at.

use muster_shared::{Standbys, control::Command};

use super::{Message, Player, World};
use crate::sim::mediator::{self, NODES};

impl World {
    /// Starts the other mediators, and makes each the standby of the rest, in the order of their numbers.
    pub fn form_fleet(&mut self) {
        while self.mediators.len() < NODES {
            self.mediators.push(self.mediators[0].sibling(self.mediators.len(), &mut self.rng));
        }
        for node in 0..NODES {
            self.set_standbys(node, &(0..NODES).filter(|other| *other != node).collect::<Vec<_>>());
        }
    }

    /// Tells a mediator of its standbys, now and after each restart.
    pub fn set_standbys(&mut self, node: usize, others: &[usize]) {
        self.mediators[node].standbys = Standbys::new(others.iter().copied().map(mediator::listeners));
        self.tell_standbys(node);
    }

    fn tell_standbys(&mut self, node: usize) {
        let (now, mediator) = (self.service_now(), &mut self.mediators[node]);
        mediator.apply(now, Command::SetStandbys(mediator.standbys));
    }

    /// Has a mediator send its pairs away, or stop doing so.
    pub fn evacuate(&mut self, node: usize, on: bool) {
        let now = self.service_now();
        self.mediators[node].apply(now, Command::Evacuate(on));
    }

    /// Kills a node's mediator, which stays away until [`World::restart_node`].
    pub fn stop_node(&mut self, node: usize) {
        self.mediators[node].restart(&mut self.rng);
        self.mediators[node].is_down = true;
    }

    /// Replaces a node's mediator with an empty one of a new epoch, which the API tells all that it must know.
    pub fn restart_node(&mut self, node: usize) {
        self.mediators[node].restart(&mut self.rng);
        self.tell_standbys(node);
        if node == self.api.home {
            (0..self.peers.len()).for_each(|index| self.grant_presence(Player(index)));
        }
    }

    /// The node that matches are listed at.
    pub fn home(&self) -> usize {
        self.api.home
    }

    /// Moves every listing to a node, and renews each host's lease there.
    pub fn set_home(&mut self, node: usize) {
        self.api.home = node;
        for host in (0..self.peers.len()).map(Player) {
            if self[host].registration.is_some() {
                self.grant_presence(host);
                self.post(host, Message::Renewed(self.api.renewal(self.service_now())));
            }
        }
    }

    /// What a mediator's `routes` gauge reads.
    pub fn routes(&self, node: usize) -> usize {
        self.mediators[node].routes()
    }

    /// Has the first gateway (0) or the second ask its peers to move.
    pub fn drain_gateway(&mut self, gateway: usize) {
        self.gateway.drain(self.now, gateway);
    }

    /// Has a gateway fall silent, as when its machine loses power, until [`World::restart_gateway`].
    pub fn silence_gateway(&mut self, gateway: usize) {
        self.gateway.silent[gateway] = true;
    }
}
