use std::time::Duration;

/// What a probe carries and its echo brings back, so that nothing need be stored per probe.
#[derive(Clone, Copy)]
pub(super) struct Token {
    /// Microseconds into the link's life. It wraps after an hour, which no echo takes.
    sent_us: u32,
    /// The datagram size that is being tried, or zero.
    pub(super) size: u16,
    /// The candidate probed. None has the number zero, which traversal's own probes carry.
    pub(super) candidate: u16,
}

impl Token {
    pub(super) fn new(age: Duration, candidate: u16, size: u16) -> Self {
        Self { sent_us: age.as_micros() as u32, size, candidate }
    }

    pub(super) fn round_trip(self, age: Duration) -> Duration {
        Duration::from_micros((age.as_micros() as u32).wrapping_sub(self.sent_us).into())
    }
}

impl From<Token> for u64 {
    fn from(token: Token) -> Self {
        u64::from(token.sent_us) << 32 | u64::from(token.size) << 16 | u64::from(token.candidate)
    }
}

impl From<u64> for Token {
    fn from(bits: u64) -> Self {
        Self { sent_us: (bits >> 32) as u32, size: (bits >> 16) as u16, candidate: bits as u16 }
    }
}
