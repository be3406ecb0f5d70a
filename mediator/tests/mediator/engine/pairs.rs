//! Pairs of peers that have been introduced and hold relay grants.

use muster_shared::{RelayPolicy, control::RelayTerms, wire::RelayHeader};

use super::*;
use crate::grants::Player;

pub(super) fn terms(policy: RelayPolicy) -> RelayTerms {
    RelayTerms { policy, ..RelayTerms::default() }
}

impl Bench {
    /// A host at `HOST` and a client at `CLIENT`.
    pub(super) fn pair(&mut self, relay: RelayTerms) -> [Player; 2] {
        let grant = AttemptGrant { relay, ..self.draft_attempt() };
        self.pair_for(&grant)
    }

    pub(super) fn pair_for(&mut self, grant: &AttemptGrant) -> [Player; 2] {
        let [mut host, mut client] = self.open(grant);
        self.prove(&mut host, HOST);
        let out = self.prove(&mut client, CLIENT);
        [host, client].map(|peer| Player::introduced(&peer, notice(&out, &peer)))
    }

    /// Binds from an address that needs no challenge.
    pub(super) fn bind(&mut self, player: &mut Player, from: &str) -> Collected {
        let out = self.send(from, &player.holder.seal());
        player.take_binding(notice(&out, &player.holder));
        out
    }

    /// Binds from an address that is challenged first.
    pub(super) fn bind_anew(&mut self, player: &mut Player, from: &str) -> Collected {
        self.fetch_cookie(&mut player.holder, from);
        self.bind(player, from)
    }

    #[track_caller]
    pub(super) fn assert_forwarded(&mut self, from: &str, datagram: &[u8], to: &str) {
        let before = *self.engine.counters();
        assert_eq!(self.receive(link(from), datagram), (Verdict::Forward(link(to)), Collected::default()));
        let (after, bytes) = (self.engine.counters(), (datagram.len() - RelayHeader::BYTES) as u64);
        assert_eq!(after.relayed_datagrams, before.relayed_datagrams + 1);
        assert_eq!(after.relayed_bytes, before.relayed_bytes + bytes);
    }

    #[track_caller]
    pub(super) fn assert_plays(&mut self, [host, client]: &mut [Player; 2], client_at: &str) {
        self.assert_forwarded(HOST, &host.wrap(100), client_at);
        self.assert_forwarded(client_at, &client.wrap(100), HOST);
    }
}
