//! `muster keys rotate`. Each step leaves files that work, and from which another run carries on.

use std::{
    fs::{File, TryLockError},
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use jiff::Timestamp;
use muster_shared::{Secret, limits, ticket::TicketSigner};
use ring::digest::{SHA256, digest};
use serde_json::json;

use super::reload;
use crate::{
    config::{
        Config, Location,
        secrets::{
            self,
            ring::{RingFile, Stage},
        },
    },
    files,
    output::Output,
};

/// For a clock that is set meanwhile.
const MARGIN: Duration = Duration::from_secs(5 * 60);
/// No lease, reservation or report token outlasts this.
const SHORT_LIVED: Duration = Duration::from_secs(60 * 60);
/// For a renewal that was answered just before the reload.
const IN_FLIGHT: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The keys to rotate [default: all]
    #[arg(value_name = "KEY", ignore_case = true)]
    kinds: Vec<Kind>,
    /// Do one half only, for keys that several machines share: copy the secrets to all of them after each
    #[arg(long, ignore_case = true)]
    step: Option<Step>,
    #[command(flatten)]
    location: Location,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Step {
    /// Add the new keys, as accepted
    Accept,
    /// Make them current
    Use,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    /// Signs connection tickets
    Ticket,
    /// Authenticates player tokens and leases
    Token,
    /// Seals relay grants
    Grant,
}

impl Kind {
    /// Its word, and its secret's name.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Ticket => ("ticket", secrets::TICKET_SEED),
            Self::Token => ("token", secrets::TOKEN_KEY),
            Self::Grant => ("grant", secrets::GRANT_KEY),
        }
    }

    /// The longest life of anything that the key signs.
    fn life(self, config: &Config) -> Duration {
        match self {
            Self::Ticket => *limits::ATTEMPT_RANGE.end(),
            Self::Token => Duration::from_secs(config.api.token_seconds).max(SHORT_LIVED),
            Self::Grant => limits::GRANT,
        }
    }

    /// A ticket key's id is the one that `/v1/keys` publishes. The others' only tell keys apart.
    fn id(self, key: &Secret) -> String {
        match self {
            Self::Ticket => TicketSigner::new(key).public_key().id().to_string(),
            _ => hex::encode(
                &digest(&SHA256, &[b"muster/fingerprint/1", &key.as_bytes()[..]].concat()).as_ref()[..4],
            ),
        }
    }

    fn read(self, config: &Config) -> Result<RingFile> {
        config.secrets().ring_file(self.names().1).map_err(|error| config.blame_secrets(error))
    }

    fn ids(self, ring: &RingFile) -> Vec<String> {
        ring.keys().all().iter().map(|key| self.id(key)).collect()
    }
}

struct Rotation<'a> {
    config: &'a Config,
    dir: &'a Path,
    kinds: Vec<Kind>,
    step: Option<Step>,
    output: Output,
}

pub(super) async fn run(args: &Args, output: Output) -> Result<()> {
    let file = args.location.file();
    let config = Config::load(&file)?;
    let provider = config.secrets();
    let dir = provider.folder().ok_or_else(|| unwritable(&config))?;
    let chosen = |kind: &Kind| args.kinds.is_empty() || args.kinds.contains(kind);
    let kinds: Vec<_> = Kind::value_variants().iter().copied().filter(chosen).collect();
    kinds.iter().try_for_each(|kind| kind.read(&config).map(drop))?;
    check_step(&config, args.step, &kinds)?;
    let _alone = lock(dir)?;
    let rotation = Rotation { config: &config, dir, kinds, step: args.step, output };
    rotation.carry_out(&file).await.map_err(|error| anyhow!("{error:#}; run this command again to finish"))
}

/// A key that one node used before another accepted it would fail joins there.
fn check_step(config: &Config, step: Option<Step>, kinds: &[Kind]) -> Result<()> {
    ensure!(
        step.is_some() || config.api.fleet.is_none(),
        "in a fleet every node must accept a key before any uses it; run this with `--step accept`, copy the \
         secrets to the other nodes and reload them, then do the same with `--step use`"
    );
    for kind in kinds.iter().filter(|_| step == Some(Step::Use)) {
        let (ring, word) = (kind.read(config)?, kind.names().0);
        let has_new = ring.has(Stage::Next) || ring.has(Stage::Replaced);
        ensure!(has_new, "there is no new {word} key; add one with `--step accept`, or name the keys to use");
    }
    Ok(())
}

impl Rotation<'_> {
    async fn carry_out(&self, file: &Path) -> Result<()> {
        self.change(|kind, ring| {
            self.introduce(kind, ring);
            Ok(())
        })?;
        let settles_in = reload::running_roles(file, self.output).await?.unwrap_or_default();
        if self.step == Some(Step::Accept) {
            self.kinds.iter().try_for_each(|kind| show("accepted", *kind, self.config, self.output))?;
            self.output.note("Copy the secrets to every other node and reload it, then run `--step use`.");
            return Ok(());
        }
        // Hosts check tickets themselves, with the keys that their last renewal gave them.
        if !settles_in.is_zero() && self.kinds.contains(&Kind::Ticket) {
            let wait = settles_in + IN_FLIGHT;
            self.output.event(
                json!({"event": "waiting", "ms": wait.as_millis() as u64}),
                format!("Waiting {} s, until every host knows the new ticket key.", wait.as_secs()),
            );
            tokio::time::sleep(wait).await;
        }
        self.change(|_, ring| if ring.has(Stage::Replaced) { Ok(()) } else { ring.promote() })?;
        reload::running_roles(file, self.output).await?;
        // Only now has the old key signed for the last time.
        self.change(|kind, ring| {
            ring.retire_replaced(Timestamp::now().checked_add(kind.life(self.config) + MARGIN)?);
            Ok(())
        })?;
        self.kinds.iter().try_for_each(|kind| show("rotated", *kind, self.config, self.output))
    }

    fn introduce(&self, kind: Kind, ring: &mut RingFile) {
        let word = kind.names().0;
        for id in ring.prune(Timestamp::now()).iter().map(|key| kind.id(key)) {
            let text = format!("Removed the expired {word} key {id}.");
            self.output.event(json!({"event": "pruned", "kind": word, "id": id}), text);
        }
        if !ring.has(Stage::Next) && !ring.has(Stage::Replaced) {
            ring.add_next(Secret::random(&mut rand::rng()));
        }
    }

    fn change(&self, step: impl Fn(Kind, &mut RingFile) -> Result<()>) -> Result<()> {
        for &kind in &self.kinds {
            let (path, mut ring) = (self.dir.join(kind.names().1), kind.read(self.config)?);
            step(kind, &mut ring).with_context(|| path.display().to_string())?;
            files::rewrite(&path, &ring.expose())?;
        }
        Ok(())
    }
}

/// Shows the signing keys, if this process can be expected to read them.
pub(super) fn list(config: &Config, output: Output) -> Result<()> {
    if config.secrets().folder().is_none() {
        return Ok(());
    }
    Kind::value_variants().iter().try_for_each(|kind| show("key", *kind, config, output))
}

fn show(event: &str, kind: Kind, config: &Config, output: Output) -> Result<()> {
    let (word, mut accepted) = (kind.names().0, kind.ids(&kind.read(config)?));
    let id = accepted.remove(0);
    let others =
        if accepted.is_empty() { String::new() } else { format!("; also accepts {}", accepted.join(", ")) };
    output.event(
        json!({"event": event, "kind": word, "id": id, "accepted": accepted}),
        format!("{word:9}  {id:16}  current{others}"),
    );
    Ok(())
}

fn lock(dir: &Path) -> Result<File> {
    let lock = files::lock_file(&dir.join(".rotation.lock"))?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => {
            Err(anyhow!("another rotation is under way in {}; let it finish", dir.display()))
        }
        Err(TryLockError::Error(error)) => {
            Err(error).with_context(|| format!("cannot lock {}", dir.display()))
        }
    }
}

fn unwritable(config: &Config) -> anyhow::Error {
    config.blame(
        "secrets.provider",
        "only the file provider can be written; rotate these secrets where they are kept: add a new key after \
         the old one and restart, then put it first and restart, and remove the old one once its tokens expire",
    )
}
