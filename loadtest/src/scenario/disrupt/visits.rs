//! Players who join a match and leave at once, at a steady rate.

use std::{
    io,
    sync::mpsc::{self, Sender},
    thread,
    time::{Duration, Instant},
};

use muster_sdk::{Event, Outcome};

use super::station::Station;

/// Each costs a system call at every turn, and they pile up while the service is away.
const TURN: Duration = Duration::from_millis(10);

/// A join that has ended.
#[derive(Clone, Copy)]
pub(super) struct Visit {
    pub(super) began: Instant,
    pub(super) ended: Instant,
    pub(super) outcome: Outcome,
}

pub(super) struct Visits {
    pub(super) ended: Vec<Visit>,
    under_way: Vec<(Instant, Station)>,
    next_turn: Instant,
    /// To a thread that may wait for their reports to reach the API.
    leavers: Sender<Station>,
}

impl Visits {
    pub(super) fn new() -> io::Result<Self> {
        let (leavers, left) = mpsc::channel();
        thread::Builder::new().spawn(move || left.into_iter().for_each(drop))?;
        Ok(Self { ended: Vec::new(), under_way: Vec::new(), next_turn: Instant::now(), leavers })
    }

    pub(super) fn begin(&mut self, now: Instant, station: Station) {
        self.under_way.push((now, station));
    }

    pub(super) fn oldest_under_way(&self) -> Option<Instant> {
        self.under_way.first().map(|(began, _)| *began)
    }

    pub(super) fn turn(&mut self, now: Instant) {
        if now < self.next_turn {
            return;
        }
        self.next_turn = now + TURN;
        let has_ended = |(began, station): &mut (Instant, Station)| {
            let visit = outcome(station, now).map(|outcome| Visit { began: *began, ended: now, outcome });
            self.ended.extend(visit);
            visit.is_some()
        };
        for (_, mut station) in self.under_way.extract_if(.., has_ended) {
            station.close();
            let _ = self.leavers.send(station);
        }
    }
}

fn outcome(station: &mut Station, now: Instant) -> Option<Outcome> {
    let mut outcome = None;
    while station.read() {}
    station.turn(now, |event| match event {
        Event::Connected { .. } => outcome = Some(Outcome::Connected),
        Event::Failed(error) => outcome = Some(error.outcome()),
        _ => {}
    });
    outcome
}

/// When a join first connected that began after `returned_at` and after every one that failed.
pub(super) fn working_since(visits: &[Visit], returned_at: Instant) -> Option<Instant> {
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
