//! The text of a rotating secret: one key a line, the first current. A rotation records how far it has come
//! in comments, so that one atomic write moves the keys and its state together.

use std::fmt;

use anyhow::{Context, Result, anyhow, ensure};
use jiff::Timestamp;
use muster_shared::{KeyRing, Secret};

const MARK: &str = "# muster/1: ";

/// Where a key stands in a rotation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stage {
    /// Accepted, and about to become current.
    Next,
    /// No longer first, but a running role may not know that yet.
    Replaced,
    /// All that it signed has expired by then.
    Until(Timestamp),
}

#[derive(Clone)]
struct Key {
    secret: Secret,
    stage: Option<Stage>,
    /// The operator's own lines above the key, and comment beside it.
    above: String,
    beside: String,
}

/// Never empty.
#[derive(Clone)]
pub(crate) struct RingFile {
    keys: Vec<Key>,
    below: String,
}

impl RingFile {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let (mut keys, mut above) = (Vec::new(), String::new());
        for (index, line) in text.lines().enumerate() {
            let (rest, stage) = split_stage(line);
            let (words, comment) = rest.split_at(rest.find('#').unwrap_or(rest.len()));
            let mut beside = comment.trim_end().to_owned();
            let before = keys.len();
            for word in words.split(',').map(str::trim).filter(|word| !word.is_empty()) {
                let secret = word.parse().map_err(|error| anyhow!("line {}: {error}", index + 1))?;
                let (above, beside) = (std::mem::take(&mut above), std::mem::take(&mut beside));
                keys.push(Key { secret, stage, above, beside });
            }
            if keys.len() == before {
                above.extend([line, "\n"]);
            }
        }
        ensure!(!keys.is_empty(), "it holds no key of 64 hexadecimal digits");
        // A key that someone moved to the top is current, whatever its comment says.
        keys[0].stage = None;
        Ok(Self { keys, below: above })
    }

    pub(crate) fn keys(&self) -> KeyRing {
        KeyRing::new(self.keys[0].secret.clone(), self.keys[1..].iter().map(|key| key.secret.clone()))
    }

    pub(crate) fn has(&self, stage: Stage) -> bool {
        self.keys.iter().any(|key| key.stage == Some(stage))
    }

    /// Removes the keys whose time is over, and returns them.
    pub(crate) fn prune(&mut self, now: Timestamp) -> Vec<Secret> {
        let is_over = |key: &mut Key| matches!(key.stage, Some(Stage::Until(end)) if end <= now);
        let pruned: Vec<_> = self.keys.extract_if(.., is_over).collect();
        self.below.extend(pruned.iter().map(|key| key.above.as_str()));
        pruned.into_iter().map(|key| key.secret).collect()
    }

    pub(crate) fn add_next(&mut self, secret: Secret) {
        self.keys.push(Key { secret, stage: Some(Stage::Next), above: String::new(), beside: String::new() });
    }

    pub(crate) fn promote(&mut self) -> Result<()> {
        let next = self.keys.iter().position(|key| key.stage == Some(Stage::Next));
        let mut key = self.keys.remove(next.context("its new key is gone; run the command again")?);
        key.above.insert_str(0, &std::mem::take(&mut self.keys[0].above));
        (key.stage, self.keys[0].stage) = (None, Some(Stage::Replaced));
        self.keys.insert(0, key);
        Ok(())
    }

    pub(crate) fn retire_replaced(&mut self, end: Timestamp) {
        for key in self.keys.iter_mut().filter(|key| key.stage == Some(Stage::Replaced)) {
            key.stage = Some(Stage::Until(end));
        }
    }

    /// Holds the keys themselves.
    pub(crate) fn expose(&self) -> String {
        let line = |key: &Key| {
            let stage = key.stage.map(|stage| format!("{MARK}{stage}")).unwrap_or_default();
            let parts = [hex::encode(key.secret.as_bytes()), key.beside.clone(), stage];
            let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
            format!("{}{}\n", key.above, parts.join(" "))
        };
        self.keys.iter().map(line).chain([self.below.clone()]).collect()
    }
}

/// A mark that cannot be read stays a comment, and its key stays for good.
fn split_stage(line: &str) -> (&str, Option<Stage>) {
    let marked = line.rsplit_once(MARK).and_then(|(rest, words)| match words.trim() {
        "next" => Some((rest, Stage::Next)),
        "replaced" => Some((rest, Stage::Replaced)),
        other => Some((rest, Stage::Until(other.strip_prefix("until ")?.parse().ok()?))),
    });
    marked.map_or((line, None), |(rest, stage)| (rest, Some(stage)))
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Next => f.write_str("next"),
            Self::Replaced => f.write_str("replaced"),
            Self::Until(end) => write!(f, "until {end:.0}"),
        }
    }
}
