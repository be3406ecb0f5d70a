//! Short numbers for the few things that many routes share, which keeps a route small.

struct Entry<K> {
    key: K,
    users: u32,
}

/// Searched only when a route is opened or bound. An entry without users is free.
pub(super) struct Registry<K> {
    entries: Vec<Entry<K>>,
    most: usize,
}

impl<K: Copy + PartialEq> Registry<K> {
    pub(super) fn new(most: u16) -> Self {
        Self { entries: Vec::with_capacity(most.into()), most: most.into() }
    }

    /// The number of `key`, which is added if it is new; `None` if there is no room.
    pub(super) fn acquire(&mut self, key: K) -> Option<u16> {
        if let Some(known) = self.entries.iter().position(|entry| entry.users > 0 && entry.key == key) {
            self.entries[known].users += 1;
            return Some(known as u16);
        }
        let index = self.entries.iter().position(|entry| entry.users == 0).unwrap_or(self.entries.len());
        let entry = Entry { key, users: 1 };
        match self.entries.get_mut(index) {
            Some(free) => *free = entry,
            None if index < self.most => self.entries.push(entry),
            None => return None,
        }
        Some(index as u16)
    }

    pub(super) fn release(&mut self, number: u16) {
        self.entries[usize::from(number)].users -= 1;
    }

    #[inline]
    pub(super) fn key(&self, number: u16) -> K {
        self.entries[usize::from(number)].key
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_reused_only_after_its_last_user_has_gone() {
        let mut registry = Registry::new(2);
        assert_eq!(['a', 'b', 'a', 'c'].map(|key| registry.acquire(key)), [Some(0), Some(1), Some(0), None]);
        registry.release(0);
        assert_eq!(registry.acquire('c'), None);
        registry.release(0);
        assert_eq!((registry.acquire('c'), registry.key(0)), (Some(0), 'c'));
    }
}
