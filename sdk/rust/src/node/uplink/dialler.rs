//! Which bridge to try next, and when.

use std::time::{Duration, Instant};

use rand::{RngExt, rngs::StdRng};

const FIRST_PAUSE: Duration = Duration::from_millis(200);
/// Leaves several tries within the 10 s that a silent peer is waited for.
const LONGEST_URGENT_PAUSE: Duration = Duration::from_millis(1600);
/// After this many failures no match is waiting, and a fleet of hosts must not swamp the gateway.
const URGENT_TRIES: u32 = 12;
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// Once every bridge has failed a node whose UDP had worked, the mediator is down and no bridge can help.
const OUTAGE_PAUSE: Duration = Duration::from_secs(6);
/// Keeps a node from going round and round gateways that are all draining.
const SHUNNED: Duration = Duration::from_secs(30);
/// A gateway that is restarting may be missing from a renewal or two.
const OMISSIONS: u8 = 3;

#[derive(Default)]
pub(super) struct Dialler {
    urls: Vec<String>,
    omissions: u8,
    index: usize,
    failures: u32,
    not_before: Option<Instant>,
    /// Those that a move has left or tried, and until when no other goes there.
    shunned: Vec<(String, Instant)>,
}

impl Dialler {
    pub(super) fn set_urls(&mut self, urls: &[String]) {
        self.omissions = if urls.is_empty() { self.omissions.saturating_add(1) } else { 0 };
        if !urls.is_empty() || self.omissions >= OMISSIONS {
            urls.clone_into(&mut self.urls);
        }
    }

    pub(super) fn has_urls(&self) -> bool {
        !self.urls.is_empty()
    }

    pub(super) fn due(&self, now: Instant) -> Option<&String> {
        self.urls.get(self.index.checked_rem(self.urls.len())?).filter(|_| self.not_before <= Some(now))
    }

    /// Where to move to from a gateway that is draining.
    pub(super) fn other_than(&mut self, draining: &str, now: Instant) -> Option<String> {
        self.shunned.retain(|(url, until)| *until > now && url != draining);
        self.shunned.push((draining.to_owned(), now + SHUNNED));
        let other = self.urls.iter().find(|url| self.shunned.iter().all(|(shunned, _)| shunned != *url))?;
        self.shunned.push((other.clone(), now + SHUNNED));
        Some(other.clone())
    }

    pub(super) fn fail(&mut self, url: &str, udp_had_worked: bool, now: Instant, rng: &mut StdRng) {
        let longest = if self.failures < URGENT_TRIES { LONGEST_URGENT_PAUSE } else { LONGEST_PAUSE };
        let mut pause = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(self.failures)).min(longest);
        self.failures = self.failures.saturating_add(1);
        if udp_had_worked && self.failures as usize >= self.urls.len() {
            pause = pause.max(OUTAGE_PAUSE);
        }
        self.not_before = Some(now + pause.mul_f64(rng.random_range(0.5..1.0)));
        self.index = self.urls.iter().position(|known| known == url).map_or(0, |index| index + 1);
    }

    /// The mediator has answered, by whichever way.
    pub(super) fn succeed(&mut self) {
        (self.failures, self.not_before) = (0, None);
    }
}
