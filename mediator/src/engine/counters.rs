//! Why datagrams are dropped, and what an engine counts.

macro_rules! drop_reasons {
    ($($variant:ident $word:literal $meaning:literal,)*) => {
        /// Why a datagram went no further.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum DropReason {
            $(#[doc = $meaning] $variant,)*
        }

        impl DropReason {
            /// Every reason.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The word used in metrics and docs.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }
    };
}

drop_reasons! {
    Oversized "oversized" "It is longer than any Muster datagram.",
    Malformed "malformed" "It is not Muster's, is of another version, or breaks the format.",
    WrongKind "wrong_kind" "It is of a kind that the mediator does not take.",
    BadSource "bad_source" "Its source is not a unicast address and port.",
    UnknownCapability "unknown_capability" "No capability of its kind has its id.",
    Expired "expired" "Its capability or relay grant has expired.",
    BadTag "bad_tag" "It was altered, or sealed with another secret.",
    WrongRole "wrong_role" "It names another role than its capability's.",
    WrongTenant "wrong_tenant" "It names another tenant than its capability's.",
    Replay "replay" "Its sequence or counter was already used.",
    Spent "spent" "Its punch capability was used from another address.",
    ObserverOnly "observer_only" "It reached an observer, and does not ask to be observed.",
    BadGrant "bad_grant" "Its relay grant was altered, or is of another key or capability.",
    Doubted "doubted" "Its relay grant may be covered by a cut that found no room.",
    UnknownRoute "unknown_route" "It names no bound end of a route that forwards.",
    WrongSource "wrong_source" "It does not come from its end's endpoint.",
    PeerUnbound "peer_unbound" "The other end of its route is not bound, has left, or is idle.",
    BindQuota "bind_quota" "Its end of the route has bound too often.",
    RouteQuota "route_quota" "Its end of the route has sent too much.",
    TenantQuota "tenant_quota" "Its tenant's routes have sent too much.",
    HandOverFull "hand_over_full" "It reached the wrong worker, and the owner's queue was full.",
    SendFailed "send_failed" "The kernel refused to send it.",
}

/// One engine's counts. They are plain numbers, since only its own thread writes them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Pairs of peers introduced.
    pub introductions: u64,
    /// Challenges sent.
    pub challenges: u64,
    /// Presence grants ignored because the table was full.
    pub presences_refused: u64,
    /// Attempts refused, for any reason.
    pub attempts_refused: u64,
    /// Presences held now.
    pub presences: usize,
    /// Attempts held now.
    pub attempts: usize,
    /// Routes held now, with the entries of pairs that only pass news on.
    pub routes: usize,
    /// Introductions and binds that found no room for a route.
    pub routes_refused: u64,
    /// Routes ended by a cut.
    pub routes_cut: u64,
    /// Cuts that found no room, and left only a mark on their session or subject.
    pub cuts_blurred: u64,
    /// Binds accepted, without repeats.
    pub binds: u64,
    /// Datagrams forwarded.
    pub relayed_datagrams: u64,
    /// Their bytes, without the relay header.
    pub relayed_bytes: u64,
    /// Endpoints proved at a private address while the advertised one is public.
    pub private_sources: u64,
    drops: [u64; DropReason::ALL.len()],
}

impl Counters {
    /// How many datagrams were dropped for `reason`.
    pub const fn drops(&self, reason: DropReason) -> u64 {
        self.drops[reason as usize]
    }

    pub(crate) const fn count_drops(&mut self, reason: DropReason, count: u64) {
        self.drops[reason as usize] += count;
    }

    pub(super) fn save(mut self) -> Vec<(String, u64)> {
        self.totals().map(|(name, count)| (name.to_owned(), *count)).collect()
    }

    pub(super) fn add(&mut self, saved: &[(String, u64)]) {
        for (name, count) in self.totals() {
            let earlier = saved.iter().find(|(known, _)| known == name).map_or(0, |&(_, count)| count);
            *count = count.saturating_add(earlier);
        }
    }

    /// Every count that only grows.
    fn totals(&mut self) -> impl Iterator<Item = (&'static str, &mut u64)> {
        macro_rules! named {
            ($($name:ident),*) => {{
                let Self { $($name,)* drops, presences: _, attempts: _, routes: _ } = self;
                let reasons = DropReason::ALL.iter().map(|reason| reason.as_str());
                [$((stringify!($name), $name)),*].into_iter().chain(reasons.zip(drops))
            }};
        }
        named!(
            introductions,
            challenges,
            presences_refused,
            attempts_refused,
            routes_refused,
            routes_cut,
            cuts_blurred,
            binds,
            relayed_datagrams,
            relayed_bytes,
            private_sources
        )
    }
}
