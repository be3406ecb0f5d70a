//! Players who join a match and leave at once, at a steady rate.

use std::{
    sync::{Weak, mpsc},
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use muster_sdk::{Client, Event, Outcome};
use parking_lot::Mutex;

use super::{Beat, station::Station};
use crate::traffic::Stamped;

/// Each costs a system call at every turn, and they pile up while the service is away.
const TURN: Duration = Duration::from_millis(20);

/// A join that has ended.
#[derive(Clone, Copy)]
pub(in crate::scenario) struct Visit {
    began: Instant,
    ended: Instant,
    pub(in crate::scenario) outcome: Outcome,
}

#[derive(Default)]
pub(in crate::scenario) struct Visits {
    pub(in crate::scenario) ended: Vec<Visit>,
    under_way: Vec<(Instant, Station)>,
    is_stopped: bool,
}

impl Visits {
    pub(in crate::scenario) fn oldest_under_way(&self) -> Option<Instant> {
        self.under_way.first().map(|(began, _)| *began)
    }

    pub(super) fn stop(&mut self) {
        self.is_stopped = true;
    }

    fn turn(&mut self, inbox: &mut Stamped, mut leave: impl FnMut(Station)) {
        let has_ended = |(began, station): &mut (Instant, Station)| {
            let visit = outcome(station, inbox).map(|outcome| Visit {
                began: *began,
                ended: Instant::now(),
                outcome,
            });
            self.ended.extend(visit);
            visit.is_some()
        };
        for (_, mut station) in self.under_way.extract_if(.., has_ended) {
            station.close();
            leave(station);
        }
    }
}

/// Sends players to the matches with `codes` in turn, until `visits` has gone.
pub(super) fn run(
    visits: &Weak<Mutex<Visits>>,
    client: &Client,
    codes: &[String],
    per_second: u32,
) -> Result<()> {
    // A leaver waits for its reports to reach the API.
    let (leavers, left) = mpsc::channel();
    thread::Builder::new().spawn(move || left.into_iter().for_each(drop))?;
    let (mut beat, mut inbox) = (Beat::new(per_second), Stamped::new());
    while let Some(visits) = visits.upgrade() {
        let mut locked = visits.lock();
        while let Some((number, _)) = beat.take(Instant::now()).filter(|_| !locked.is_stopped) {
            locked.under_way.push((Instant::now(), Station::join(client, &codes[number % codes.len()])?));
        }
        locked.turn(&mut inbox, |station| drop(leavers.send(station)));
        drop(locked);
        thread::sleep(TURN);
    }
    Ok(())
}

fn outcome(station: &mut Station, inbox: &mut Stamped) -> Option<Outcome> {
    let mut outcome = None;
    station.read(inbox, |event, _| match event {
        Event::Connected { .. } => outcome = Some(Outcome::Connected),
        Event::Failed(error) => outcome = Some(error.outcome()),
        _ => {}
    });
    station.flush();
    outcome
}

/// When a join first connected that began after `returned_at` and after every one that failed.
pub(in crate::scenario) fn working_since(visits: &[Visit], returned_at: Instant) -> Option<Instant> {
    let failed = visits.iter().filter(|visit| visit.outcome != Outcome::Connected);
    let from = failed.map(|visit| visit.began).fold(returned_at, Instant::max);
    visits.iter().filter(|visit| visit.began > from).map(|visit| visit.ended).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_join_that_works_between_failures_is_no_recovery() {
        let origin = Instant::now();
        let at = |seconds| origin + Duration::from_secs(seconds);
        let visits = [
            (0, Outcome::Connected),
            (2, Outcome::Connected),
            (4, Outcome::NotFound),
            (6, Outcome::Connected),
        ]
        .map(|(began, outcome)| Visit { began: at(began), ended: at(began + 1), outcome });
        let found = [1, 2, 3, 4].map(|count| working_since(&visits[..count], at(1)));
        assert_eq!(found, [None, Some(at(3)), None, Some(at(7))]);
    }
}
