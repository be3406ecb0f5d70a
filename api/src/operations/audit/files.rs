//! The audit log on disk: JSON lines in a current file and the one before it.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, Write},
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use muster_shared::http::operator::AuditEntry;
use serde::{Deserialize, Serialize};

pub(super) const CURRENT: &str = "audit.jsonl";
const PREVIOUS: &str = "audit.1.jsonl";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    #[serde(flatten)]
    entry: AuditEntry,
}

pub(super) struct Files {
    folder: PathBuf,
    last_number: u64,
}

impl Files {
    pub(super) fn open(folder: &Path) -> io::Result<Self> {
        let mut files = Self { folder: folder.to_owned(), last_number: 0 };
        files.current()?;
        files.last_number = files.newest(&|_| true, 1)?.first().map_or(0, |entry| entry.number);
        Ok(files)
    }

    /// The two files together stay within `max_bytes`.
    pub(super) fn append(&mut self, entry: AuditEntry, max_bytes: u64, sync: bool) -> io::Result<()> {
        self.last_number += 1;
        let entry = AuditEntry { number: self.last_number, ..entry };
        let mut line = serde_json::to_vec(&Line { version: VERSION, entry })?;
        line.push(b'\n');
        let mut file = self.current()?;
        if file.metadata()?.len() + line.len() as u64 > max_bytes / 2 {
            file.sync_data()?;
            fs::rename(self.folder.join(CURRENT), self.folder.join(PREVIOUS))?;
            file = self.current()?;
        }
        file.write_all(&line)?;
        if sync { file.sync_data() } else { Ok(()) }
    }

    /// Passes over lines that a crash tore, and those of another version.
    pub(super) fn newest(
        &self,
        keep: &dyn Fn(&AuditEntry) -> bool,
        limit: usize,
    ) -> io::Result<Vec<AuditEntry>> {
        let mut entries = Vec::new();
        for name in [CURRENT, PREVIOUS] {
            if entries.len() == limit {
                break;
            }
            let bytes = match fs::read(self.folder.join(name)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                read => read?,
            };
            let lines =
                bytes.rsplit(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
            let known = lines.filter_map(|Line { version, entry }| (version == VERSION).then_some(entry));
            entries.extend(known.filter(keep).take(limit - entries.len()));
        }
        Ok(entries)
    }

    /// Opened for each entry, so that an operator may move the file away. A torn last line is ended first.
    fn current(&self) -> io::Result<File> {
        let path = self.folder.join(CURRENT);
        let mut file = OpenOptions::new().create(true).read(true).append(true).mode(0o600).open(path)?;
        if let Some(end) = file.metadata()?.len().checked_sub(1) {
            let mut last = [0];
            file.read_exact_at(&mut last, end)?;
            if last != *b"\n" {
                file.write_all(b"\n")?;
            }
        }
        Ok(file)
    }
}
