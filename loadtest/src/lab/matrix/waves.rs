//! Making many tries at once without distorting their times.
//!
//! Building or removing a site takes the cores, and a lock in the kernel that listing interfaces needs too.
//! So that work is done between waves of joins, while earlier tries only wait on the relay.

use std::{
    thread::{self, ScopedJoinHandle},
    time::Duration,
};

use anyhow::Result;

use super::{
    Pair,
    attempt::{Ground, Try},
};
use crate::{
    lab::{Lab, finish, peer::Mode, player::POLL, side_by_side, station::Station},
    terminal::say,
};

/// Between two joins of a wave.
const STAGGER: Duration = Duration::from_millis(50);
/// A wave's last join is over by then, or late already.
const QUIET: Duration = Duration::from_millis(350);
/// With the largest wave, this keeps within the number of sites that the lab has room for.
const MOST_WAITING: usize = 32;
pub(super) const LARGEST_WAVE: u8 = 16;

type Watcher<'scope, 'lab> = ScopedJoinHandle<'scope, (Result<Try>, Ground<'lab>)>;

pub(super) fn make_tries(lab: &Lab, plan: &[(Mode, Pair)], wave_size: usize) -> Result<Vec<Try>> {
    let (station, mut tries) = (Station::public(lab)?, Vec::new());
    thread::scope(|scope| {
        let mut watchers = Vec::new();
        for (wave, number) in plan.chunks(wave_size).zip(1_usize..) {
            tries.extend(clear_away(&mut watchers, MOST_WAITING)?);
            let grounds =
                side_by_side(wave.iter(), wave_size, |&(mode, pair)| Ground::build(lab, mode, pair))?;
            let games = side_by_side(grounds, wave_size, |ground| Ok((ground.set_up(&station)?, ground)))?;
            for (game, ground) in games {
                watchers.push(scope.spawn(move || (ground.play(game), ground)));
                thread::sleep(STAGGER);
            }
            thread::sleep(QUIET);
            if number.is_multiple_of(10) {
                say(format!("{} of {} tries made", tries.len(), plan.len()));
            }
        }
        tries.extend(clear_away(&mut watchers, 0)?);
        Ok(tries)
    })
}

/// Collects the tries that have ended and removes their sites, once at most `running` are left.
fn clear_away(watchers: &mut Vec<Watcher>, running: usize) -> Result<Vec<Try>> {
    while watchers.iter().filter(|watcher| !watcher.is_finished()).count() > running {
        thread::sleep(POLL);
    }
    let ended: Vec<_> = watchers.extract_if(.., |watcher| watcher.is_finished()).map(finish).collect();
    side_by_side(ended, LARGEST_WAVE.into(), |(made, _ground)| made)
}
