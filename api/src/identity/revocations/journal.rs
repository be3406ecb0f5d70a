//! The file of revocations: a line that gives its version, then one for each change. A later line wins.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, BufWriter, Read, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use muster_shared::{Subject, TenantId, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::table::{Record, Table};
use crate::StartError;

const FILE: &str = "revocations.jsonl";
const VERSION: u32 = 1;
/// How far the file may outgrow twice its live records before it is rewritten.
const SPARE_LINES: usize = 64;

#[derive(Serialize, Deserialize)]
struct Line {
    tenant: TenantId,
    subject: Subject,
    revoked_at_ms: Timestamp,
    suspended_until_ms: Option<Timestamp>,
}

pub(super) struct Journal {
    folder: PathBuf,
    /// How many records the file has; unknown if it may end in part of a line or lack a change.
    lines: Option<usize>,
}

impl Journal {
    /// Reads the file into `table`. It writes nothing, so a second start by mistake harms no running API.
    pub(super) fn open(folder: &Path, table: &Table) -> Result<Self, StartError> {
        let (path, mut bytes) = (folder.join(FILE), Vec::new());
        let opened = OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(&path);
        let read = opened.and_then(|mut file| file.read_to_end(&mut bytes)).map_err(|error| {
            format!("{error}; the folder must exist, and the API's user must be able to write to it")
        });
        let lines = read.and_then(|_| replay(&String::from_utf8_lossy(&bytes), table));
        Ok(Self {
            folder: folder.into(),
            lines: lines.map_err(|problem| StartError::State { path, problem })?,
        })
    }

    /// Puts on the disk what `table` now says of one player, so saves may run in any order.
    pub(super) fn save(&mut self, table: &Table, tenant: TenantId, subject: Subject) -> io::Result<()> {
        let Some(record) = table.get(tenant, subject) else { return Ok(()) };
        let lines = self.lines.take().filter(|&lines| lines < 2 * table.total() + SPARE_LINES);
        self.lines = Some(match lines {
            Some(lines) if self.append(tenant, subject, record).is_ok() => lines + 1,
            _ => self.rewrite(table)?,
        });
        Ok(())
    }

    fn append(&self, tenant: TenantId, subject: Subject, record: Record) -> io::Result<()> {
        let mut file = OpenOptions::new().append(true).open(self.folder.join(FILE))?;
        file.write_all(&encode(tenant, subject, record)?)?;
        file.sync_data()
    }

    fn rewrite(&self, table: &Table) -> io::Result<usize> {
        let (draft, records) = (self.folder.join(format!("{FILE}.new")), table.all());
        let file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        let mut writer = BufWriter::new(file);
        writeln!(writer, "{}", json!({"version": VERSION}))?;
        for &(tenant, subject, record) in &records {
            writer.write_all(&encode(tenant, subject, record)?)?;
        }
        writer.into_inner()?.sync_all()?;
        fs::rename(draft, self.folder.join(FILE))?;
        File::open(&self.folder)?.sync_all()?;
        Ok(records.len())
    }
}

fn encode(tenant: TenantId, subject: Subject, record: Record) -> io::Result<Vec<u8>> {
    let Record { revoked_at: revoked_at_ms, suspended_until: suspended_until_ms } = record;
    let mut bytes = serde_json::to_vec(&Line { tenant, subject, revoked_at_ms, suspended_until_ms })?;
    bytes.push(b'\n');
    Ok(bytes)
}

/// Returns how many records there are, if another can be appended to them.
fn replay(text: &str, table: &Table) -> Result<Option<usize>, String> {
    let lines = text.trim_start_matches('\u{feff}').split_inclusive('\n').zip(1..);
    let mut lines = lines.filter(|(line, _)| !line.trim().is_empty());
    let Some((head, _)) = lines.next() else { return Ok(None) };
    if !serde_json::from_str::<Value>(head).is_ok_and(|head| head["version"] == VERSION) {
        return Err(format!(
            "does not begin with version {VERSION}; run the release that wrote it, or restore it"
        ));
    }
    let mut count = 0;
    for (text, number) in lines {
        match serde_json::from_str(text) {
            Ok(Line { tenant, subject, revoked_at_ms, suspended_until_ms }) => {
                table.restore(
                    tenant,
                    subject,
                    Record { revoked_at: revoked_at_ms, suspended_until: suspended_until_ms },
                );
                count += 1;
            }
            // A crash cut the write short, so its caller was never told that it had worked.
            Err(_) if !text.ends_with('\n') => {}
            Err(_) => {
                return Err(format!(
                    "line {number} is damaged; restore the file, or delete that line to forget it"
                ));
            }
        }
    }
    Ok(text.ends_with('\n').then_some(count))
}
