//! How each gauge went, and whether it came back.

use std::{
    collections::BTreeMap,
    fmt::{self, Display, Formatter},
};

use anyhow::Result;
use serde::Serialize;

use crate::scenario::gauges::{Nature, Reading};

/// What a role's memory may grow by after the warm-up: a twentieth, and this for pages first touched late.
const SLACK_BYTES: u64 = 2 << 20;

#[derive(Clone, Copy)]
pub(super) enum Stage {
    WarmUp,
    Loaded,
    Settling,
}

#[derive(Serialize)]
struct Course {
    #[serde(skip)]
    nature: Nature,
    /// Before the first match: a count's baseline.
    idle: u64,
    /// At the end of the warm-up: memory's baseline.
    warm: u64,
    peak: u64,
    /// At the end of the same load.
    loaded: u64,
    end: u64,
}

impl Course {
    fn new(nature: Nature, idle: u64) -> Self {
        Self { nature, idle, warm: idle, peak: idle, loaded: idle, end: idle }
    }

    fn note(&mut self, stage: Stage, value: u64) {
        (self.peak, self.end) = (self.peak.max(value), value);
        match stage {
            Stage::WarmUp => self.warm = value,
            Stage::Loaded => self.loaded = value,
            Stage::Settling => {}
        }
    }

    /// Memory that the leavers freed could hide a leak, so it is judged under load too.
    fn is_back(&self) -> bool {
        match self.nature {
            Nature::Count => self.end <= self.idle,
            Nature::Memory => self.loaded.max(self.end) <= self.warm + self.warm / 20 + SLACK_BYTES,
        }
    }
}

#[derive(Serialize)]
pub(super) struct Courses(BTreeMap<&'static str, Course>);

impl Courses {
    pub(super) fn new(idle: &Reading) -> Result<Self> {
        Ok(Self(
            idle.gauges()?
                .into_iter()
                .map(|(name, nature, value)| (name, Course::new(nature, value)))
                .collect(),
        ))
    }

    pub(super) fn note(&mut self, stage: Stage, reading: &Reading) -> Result<()> {
        for (name, course) in &mut self.0 {
            course.note(stage, reading.get(name)?);
        }
        Ok(())
    }

    pub(super) fn counts_are_back(&self) -> bool {
        self.0.values().filter(|course| course.nature == Nature::Count).all(Course::is_back)
    }

    pub(super) fn not_back(&self) -> Vec<&'static str> {
        self.0.iter().filter(|(_, course)| !course.is_back()).map(|(name, _)| *name).collect()
    }
}

impl Display for Courses {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:38}{:>11}{:>11}{:>11}{:>11}{:>11}", "", "idle", "warm", "peak", "loaded", "end")?;
        self.0.iter().try_for_each(|(name, course @ Course { idle, warm, peak, loaded, end, .. })| {
            let mark = if course.is_back() { "" } else { "  NOT BACK" };
            writeln!(f, "{name:38}{idle:>11}{warm:>11}{peak:>11}{loaded:>11}{end:>11}{mark}")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_back(nature: Nature, [idle, warm, loaded, end]: [u64; 4]) -> bool {
        let mut course = Course::new(nature, idle << 20);
        for (stage, value) in [(Stage::WarmUp, warm), (Stage::Loaded, loaded), (Stage::Settling, end)] {
            course.note(stage, value << 20);
        }
        course.is_back()
    }

    #[test]
    fn counts_must_return_to_idle_and_memory_must_stop_growing() {
        assert!(is_back(Nature::Count, [3, 90, 95, 3]));
        assert!(!is_back(Nature::Count, [3, 90, 90, 4]));
        assert!(is_back(Nature::Memory, [10, 100, 106, 106]));
        assert!(!is_back(Nature::Memory, [10, 100, 108, 40]));
    }
}
