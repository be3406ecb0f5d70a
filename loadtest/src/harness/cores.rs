//! Keeps the generator and the service that it started off each other's cores.

use anyhow::{Context, Result};
use nix::{
    sched::{CpuSet, sched_getaffinity, sched_setaffinity},
    unistd::Pid,
};

const THIS_THREAD: Pid = Pid::from_raw(0);

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Cores {
    /// Empty if the service runs elsewhere.
    service: Vec<usize>,
    generator: Vec<usize>,
}

impl Cores {
    /// Shares out the cores that this process may use.
    pub(crate) fn plan(with_service: bool) -> Result<Self> {
        let mask = sched_getaffinity(THIS_THREAD).context("cannot read this process's cores")?;
        let allowed = (0..CpuSet::count()).filter(|core| mask.is_set(*core) == Ok(true));
        Ok(Self::split(allowed.collect(), with_service))
    }

    /// An odd core goes to the generator, which plays both peers and so has more to do.
    fn split(mut service: Vec<usize>, with_service: bool) -> Self {
        let generator = match (with_service, service.len()) {
            (false, _) => std::mem::take(&mut service),
            (true, 1) => service.clone(),
            (true, count) => service.split_off(count / 2),
        };
        Self { service, generator }
    }

    /// Keeps the first core and the last, which are the least likely to be two threads of one.
    pub(crate) fn one_each(mut self) -> Self {
        self.service.truncate(1);
        self.generator.drain(..self.generator.len().saturating_sub(1));
        self
    }

    pub(super) fn generator_count(&self) -> usize {
        self.generator.len()
    }

    pub(crate) fn are_shared(&self) -> bool {
        self.service == self.generator
    }

    /// Pins this thread, and with it those that it starts.
    pub(crate) fn pin_generator(&self) -> Result<()> {
        pin(&self.generator)
    }

    /// A process that `start` spawns inherits the service's cores, and sizes its thread pools by them.
    pub(crate) fn on_service_cores<T>(&self, start: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.service.is_empty() {
            pin(&self.service)?;
        }
        let started = start()?;
        self.pin_generator().map(|()| started)
    }
}

fn pin(cores: &[usize]) -> Result<()> {
    let mut mask = CpuSet::new();
    cores.iter().try_for_each(|core| mask.set(*core))?;
    sched_setaffinity(THIS_THREAD, &mask)
        .with_context(|| format!("cannot pin to cores {cores:?}; allow the system call sched_setaffinity"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cores_are_shared_only_when_there_is_one() {
        let three = Cores::split(vec![2, 5, 7], true);
        assert_eq!(three, Cores { service: vec![2], generator: vec![5, 7] });
        assert!(!three.are_shared());
        assert!(Cores::split(vec![3], true).are_shared());
        assert_eq!(Cores::split(vec![0, 1], false), Cores { service: vec![], generator: vec![0, 1] });
    }
}
