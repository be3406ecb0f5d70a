/// Remembers which of the last `64 * WORDS` counters were seen, so that each is accepted once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReplayWindow<const WORDS: usize> {
    /// One past the highest counter accepted.
    next: u64,
    /// A ring of bits, indexed by counter.
    seen: [u64; WORDS],
}

impl<const WORDS: usize> Default for ReplayWindow<WORDS> {
    fn default() -> Self {
        Self { next: 0, seen: [0; WORDS] }
    }
}

impl<const WORDS: usize> ReplayWindow<WORDS> {
    const BITS: u64 = 64 * WORDS as u64;

    /// One past the highest counter accepted so far.
    pub const fn next(&self) -> u64 {
        self.next
    }

    /// Marks `counter` as seen, and says whether it was new. Call it only for an authenticated message.
    #[inline]
    pub fn accept(&mut self, counter: u64) -> bool {
        if counter >= self.next {
            let Some(next) = counter.checked_add(1) else { return false };
            self.forget(self.next, next);
            self.next = next;
        } else if self.next - counter > Self::BITS {
            return false;
        }
        let (word, bit) = Self::position(counter);
        let new = self.seen[word] & bit == 0;
        self.seen[word] |= bit;
        new
    }

    #[inline]
    fn forget(&mut self, from: u64, to: u64) {
        if to - from >= Self::BITS {
            self.seen = [0; WORDS];
            return;
        }
        for (word, bit) in (from..to).map(Self::position) {
            self.seen[word] &= !bit;
        }
    }

    #[inline]
    const fn position(counter: u64) -> (usize, u64) {
        ((counter % Self::BITS / 64) as usize, 1 << (counter % 64))
    }
}
