//! Matches patterns as Lua does, but under the meter.

use std::sync::Arc;

use mlua::{Error, Lua, LuaString, MultiValue, Result, Table, Value};

use super::{
    Meter,
    pattern::{Class, Item, Pattern},
};

const CHECK_EVERY_STEPS: usize = 2048;

/// Adds `search` and `find` to `host`. Both take a position from 1, and return what `string.find` does.
pub(super) fn install(lua: &Lua, host: &Table, meter: &Arc<Meter>) -> Result<()> {
    let own = meter.clone();
    let search = move |lua: &Lua, (subject, pattern, from, previous): (LuaString, LuaString, usize, _)| {
        Search::new(lua, &own, &subject.as_bytes()).pattern(&pattern.as_bytes(), from - 1, previous)
    };
    host.set("search", lua.create_function(search)?)?;
    let own = meter.clone();
    let find = move |lua: &Lua, (subject, pattern, from, plain): (LuaString, LuaString, usize, bool)| {
        let (subject, pattern) = (subject.as_bytes(), pattern.as_bytes());
        let search = Search::new(lua, &own, &subject);
        if plain || !pattern.iter().any(|byte| b"^$*+?.([%-".contains(byte)) {
            search.plain(&pattern, from - 1)
        } else {
            search.pattern(&pattern, from - 1, None)
        }
    };
    host.set("find", lua.create_function(find)?)
}

struct Search<'a> {
    lua: &'a Lua,
    meter: &'a Meter,
    subject: &'a [u8],
    /// Each capture's start and end. One of a position has no end.
    captures: Vec<(usize, Option<usize>)>,
    steps: usize,
}

impl<'a> Search<'a> {
    fn new(lua: &'a Lua, meter: &'a Meter, subject: &'a [u8]) -> Self {
        Self { lua, meter, subject, captures: Vec::new(), steps: 0 }
    }

    fn plain(mut self, needle: &[u8], from: usize) -> Result<MultiValue> {
        for start in from..=self.subject.len() {
            if let Some(end) = self.literal(needle, start)? {
                return self.found(start, end);
            }
        }
        self.lua.pack_multi(Value::Nil)
    }

    /// The first match from `from` on that does not end where the `previous` one did.
    fn pattern(mut self, pattern: &[u8], from: usize, previous: Option<usize>) -> Result<MultiValue> {
        let pattern = Pattern::parse(pattern).map_err(Error::runtime)?;
        self.captures.resize(pattern.captures, (0, None));
        for start in (from..=self.subject.len()).take(if pattern.anchored { 1 } else { usize::MAX }) {
            if let Some(end) = self.matches(&pattern.items, start)?.filter(|end| Some(*end) != previous) {
                return self.found(start, end);
            }
        }
        self.lua.pack_multi(Value::Nil)
    }

    fn found(&self, start: usize, end: usize) -> Result<MultiValue> {
        let mut values = self.lua.pack_multi((start + 1, end))?;
        for &(start, end) in &self.captures {
            values.push_back(match end {
                Some(end) => Value::String(self.lua.create_string(&self.subject[start..end])?),
                None => self.lua.pack(start + 1)?,
            });
        }
        Ok(values)
    }

    /// Where a match of `items` that starts at `at` ends.
    fn matches(&mut self, items: &[Item<'_>], mut at: usize) -> Result<Option<usize>> {
        for (index, item) in items.iter().enumerate() {
            self.spend(1)?;
            let next = match *item {
                Item::Greedy { class, least, most } => {
                    return self.greedy(class, least, most, &items[index + 1..], at);
                }
                Item::Lazy(class) => return self.lazy(class, &items[index + 1..], at),
                Item::One(class) => self.is_at(class, at).then_some(at + 1),
                Item::Open(capture) | Item::Position(capture) => {
                    self.captures[capture] = (at, None);
                    Some(at)
                }
                Item::Close(capture) => {
                    self.captures[capture].1 = Some(at);
                    Some(at)
                }
                Item::Again(capture) => match self.captures[capture] {
                    (start, Some(end)) => self.literal(&self.subject[start..end], at)?,
                    (_, None) => None,
                },
                Item::Balanced(first, last) => self.balanced(first, last, at)?,
                Item::Frontier(class) => {
                    let byte = |at: usize| self.subject.get(at).copied().unwrap_or(0);
                    (!class.has(byte(at.wrapping_sub(1))) && class.has(byte(at))).then_some(at)
                }
                Item::End => (at == self.subject.len()).then_some(at),
            };
            let Some(next) = next else { return Ok(None) };
            at = next;
        }
        Ok(Some(at))
    }

    fn greedy(
        &mut self,
        class: Class<'_>,
        least: usize,
        most: usize,
        rest: &[Item<'_>],
        at: usize,
    ) -> Result<Option<usize>> {
        let mut longest = 0;
        while longest < most && self.is_at(class, at + longest) {
            self.spend(1)?;
            longest += 1;
        }
        for length in (least..=longest).rev() {
            if let Some(end) = self.matches(rest, at + length)? {
                return Ok(Some(end));
            }
        }
        Ok(None)
    }

    fn lazy(&mut self, class: Class<'_>, rest: &[Item<'_>], mut at: usize) -> Result<Option<usize>> {
        loop {
            let end = self.matches(rest, at)?;
            if end.is_some() || !self.is_at(class, at) {
                return Ok(end);
            }
            at += 1;
        }
    }

    fn balanced(&mut self, first: u8, last: u8, at: usize) -> Result<Option<usize>> {
        if self.subject.get(at) != Some(&first) {
            return Ok(None);
        }
        let mut depth = 1;
        for (index, &byte) in self.subject.iter().enumerate().skip(at + 1) {
            self.spend(1)?;
            depth += if byte == last { -1 } else { i64::from(byte == first) };
            if depth == 0 {
                return Ok(Some(index + 1));
            }
        }
        Ok(None)
    }

    fn literal(&mut self, text: &[u8], at: usize) -> Result<Option<usize>> {
        self.spend(1 + text.len() / 64)?;
        Ok(self.subject[at..].starts_with(text).then_some(at + text.len()))
    }

    fn is_at(&self, class: Class<'_>, at: usize) -> bool {
        self.subject.get(at).is_some_and(|&byte| class.has(byte))
    }

    fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        if self.steps < CHECK_EVERY_STEPS {
            return Ok(());
        }
        self.steps = 0;
        self.meter.check(self.lua)
    }
}
