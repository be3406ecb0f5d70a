//! A world with one host and one client.

use std::time::Duration;

use muster_load::sim::{Packet, Player, Site, SiteId, Tenant, World, is_mediator};
use muster_sdk::{Outcome, Path, node::Mode};
use muster_shared::wire::Kind;

pub(crate) const SECOND: Duration = Duration::from_secs(1);
pub(crate) const FRAME: Duration = Duration::from_millis(20);
pub(crate) const MODES: [Mode; 2] = [Mode::Managed, Mode::SharedSocket];

pub(crate) struct Duel {
    pub(crate) world: World,
    /// The host, and the client.
    pub(crate) players: [Player; 2],
    pub(crate) sites: [SiteId; 2],
}

impl Duel {
    pub(crate) fn new(tenant: impl Into<Tenant>, host: impl Into<Site>, client: impl Into<Site>) -> Self {
        Self::within(World::new(1, tenant), Mode::Managed, host, client)
    }

    pub(crate) fn within(
        mut world: World,
        mode: Mode,
        host: impl Into<Site>,
        client: impl Into<Site>,
    ) -> Self {
        let sites = [world.add_site(host), world.add_site(client)];
        Self::at(world, mode, sites)
    }

    pub(crate) fn at(mut world: World, mode: Mode, sites: [SiteId; 2]) -> Self {
        world.start_capture();
        Self { players: sites.map(|site| world.add_player(site, mode)), world, sites }
    }

    /// Has both games send a numbered stream once they are connected.
    pub(crate) fn streaming(mut self) -> Self {
        self.players.iter().for_each(|player| self.world[*player].game.interval = Some(FRAME));
        self
    }

    /// Lists the match and asks to join it. Returns the time of the request.
    pub(crate) fn start(&mut self) -> Duration {
        assert!(self.world.host(self.players[0]));
        self.world.run(SECOND);
        self.world.join(self.players[1], self.players[0]);
        self.world.now()
    }

    /// Says whether both sides come to be on `path` within `limit`.
    pub(crate) fn reaches(&mut self, path: Path, limit: Duration) -> bool {
        let is_on =
            |world: &World, player: Player| world[player].stats().is_some_and(|stats| stats.path == path);
        self.world.run_until(limit, |world| self.players.iter().all(|player| is_on(world, *player)))
    }

    #[track_caller]
    pub(crate) fn connect(&mut self, path: Path) {
        self.start();
        assert!(
            self.reaches(path, 8 * SECOND),
            "not on {path}: {:?}",
            self.world[self.players[1]].game.events
        );
    }

    pub(crate) fn outcomes(&self) -> [Vec<Outcome>; 2] {
        self.players.map(|player| self.world[player].game.outcomes())
    }

    pub(crate) fn paths(&self) -> [Vec<Path>; 2] {
        self.players.map(|player| self.world[player].game.paths())
    }

    /// Runs for `span`, and returns the longest that either game then went without a datagram.
    pub(crate) fn longest_gap(&mut self, span: Duration) -> Duration {
        let start = self.world.now();
        self.world.run(span);
        let gaps = self.players.map(|player| {
            let times =
                self.world[player].game.receipts.iter().map(|receipt| receipt.at).filter(|at| *at > start);
            let times: Vec<_> = [start].into_iter().chain(times).chain([start + span]).collect();
            times.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap()
        });
        gaps[0].max(gaps[1])
    }

    #[track_caller]
    pub(crate) fn assert_streams_are_whole(&self) {
        for player in self.players {
            let mut numbers: Vec<_> =
                self.world[player].game.receipts.iter().map(|receipt| receipt.number).collect();
            numbers.sort_unstable();
            assert!(numbers.len() > 10);
            assert_eq!(numbers.iter().zip(0..).find(|(number, expected)| *number != expected), None);
        }
    }

    pub(crate) fn captured(&self, kind: Kind) -> impl Iterator<Item = &Packet> {
        self.world
            .capture()
            .iter()
            .map(|(_, packet)| packet)
            .filter(move |packet| Kind::of(&packet.bytes) == Some(kind))
    }
}

pub(crate) fn is_between_peers(packet: &Packet) -> bool {
    !is_mediator(packet.from) && !is_mediator(packet.to)
}
