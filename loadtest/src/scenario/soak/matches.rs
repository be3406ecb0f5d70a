//! Short matches, and the ways in which they end.

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use muster_load::service::DEADLINE;
use muster_sdk::{Event, Identity, Outcome, PeerId, RelayPolicy, Subject};
use muster_shared::http::{JoinRequest, Register};
use serde_json::json;

use super::churn::Stage;
use crate::{
    scenario::play::{DATAGRAM_BYTES, Station},
    traffic::Stamped,
};

const FRAME: Duration = Duration::from_millis(33);

#[derive(Default)]
struct Heard {
    code: Option<String>,
    peer: Option<PeerId>,
    subject: Option<Subject>,
    datagrams: usize,
    is_banned: bool,
    failure: Option<Outcome>,
}

/// The host is first.
struct Match {
    ends: Vec<(Station, Heard)>,
    inbox: Stamped,
}

impl Match {
    /// Half of them may go direct.
    fn list(stage: &Stage) -> Result<(Self, String)> {
        let relay = if rand::random() { RelayPolicy::Always } else { RelayPolicy::Fallback };
        let ends = vec![(Station::host(&stage.publisher, relay)?, Heard::default())];
        let mut game = Self { ends, inbox: Stamped::new() };
        game.until("listed", 0, |host| host.code.clone()).map(|code| (game, code))
    }

    /// Both ends have had some of the other's datagrams.
    fn play(stage: &Stage) -> Result<Self> {
        let (mut game, code) = Self::list(stage)?;
        game.ends.push((Station::join(&stage.guest()?, &code)?, Heard::default()));
        (0..2).try_for_each(|end| game.until("played", end, |heard| (heard.datagrams >= 5).then_some(())))?;
        Ok(game)
    }

    /// Plays frames until `pick` finds something in what one end has heard.
    fn until<T>(&mut self, what: &str, end: usize, pick: impl Fn(&Heard) -> Option<T>) -> Result<T> {
        let deadline = Instant::now() + DEADLINE;
        while Instant::now() < deadline {
            self.frame();
            if let Some(found) = pick(&self.ends[end].1) {
                return Ok(found);
            }
            if let Some(outcome) = self.ends.iter().find_map(|(_, heard)| heard.failure) {
                bail!("the match was not {what}: {outcome}");
            }
            thread::sleep(FRAME);
        }
        bail!("the match was not {what} within {DEADLINE:?}")
    }

    fn frame(&mut self) {
        for (station, heard) in &mut self.ends {
            station.read(&mut self.inbox, |event, _| match event {
                Event::Listed { code, .. } => heard.code = Some(code),
                Event::Connected { peer, subject, .. } => (heard.peer, heard.subject) = (Some(peer), subject),
                Event::Datagram { .. } => heard.datagrams += 1,
                Event::Disconnected { outcome: Outcome::Banned, .. } => heard.is_banned = true,
                Event::Disconnected { outcome, .. } => heard.failure = Some(outcome),
                Event::Failed(error) => heard.failure = Some(error.outcome()),
                _ => {}
            });
            let _ = heard.peer.map(|peer| station.sdk.send(peer, &[0; DATAGRAM_BYTES]));
            station.flush();
        }
    }
}

impl Drop for Match {
    fn drop(&mut self) {
        self.ends.iter_mut().for_each(|(station, _)| station.close());
    }
}

pub(super) fn played(stage: &Stage) -> Result<()> {
    Match::play(stage).map(drop)
}

pub(super) fn banned(stage: &Stage) -> Result<()> {
    let mut game = Match::play(stage)?;
    let (host, heard) = &mut game.ends[0];
    host.sdk.ban(heard.subject.context("the host was told no subject")?);
    game.until("left by its banned player", 1, |player| player.is_banned.then_some(()))
}

/// Neither the peer nor the mediator hears a farewell.
pub(super) fn player_vanished(stage: &Stage) -> Result<()> {
    Match::play(stage)?.ends.iter_mut().for_each(|(station, _)| station.is_cut_off = true);
    Ok(())
}

/// The lease is never renewed, nor given back.
pub(super) fn listing_abandoned(stage: &Stage) -> Result<()> {
    let request = json!({"name": "muster-load", "host_key": Identity::generate().public_key()});
    stage.runtime.block_on(stage.api.register(&serde_json::from_value::<Register>(request)?))?;
    Ok(())
}

/// The player never punches.
pub(super) fn join_abandoned(stage: &Stage) -> Result<()> {
    let (mut game, code) = Match::list(stage)?;
    let mut request = JoinRequest::new(Identity::generate().public_key(), "");
    request.code = Some(code);
    stage.runtime.block_on(stage.api.join(&request))?;
    game.frame();
    Ok(())
}
