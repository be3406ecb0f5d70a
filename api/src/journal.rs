//! A file in `state_dir`: a line that gives its version, then one of JSON for each change. Readers skip the
//! fields that they do not know.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, BufWriter, Read, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use muster_shared::Outcome;
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{StartError, http::Refusal};

const VERSION: u32 = 1;
/// How far the file may outgrow twice its live records before it is rewritten.
const SPARE_LINES: usize = 64;

/// What a journal keeps on the disk.
pub(crate) trait Journalled: Send + Sync + 'static {
    const FILE: &str;
    type Line: Serialize + DeserializeOwned;

    /// Takes in a line of the file, in the order in which they were written.
    fn restore(&self, line: Self::Line);
    /// The records that have changed since it was last asked, as they now are.
    fn take_unsaved(&self) -> Vec<Self::Line>;
    fn all(&self) -> Vec<Self::Line>;
    fn total(&self) -> usize;
}

pub(crate) struct Journal<T> {
    table: Arc<T>,
    writer: Arc<Mutex<Writer>>,
}

struct Writer {
    folder: PathBuf,
    /// How many records the file has; unknown if it may end in part of a line or lack a change.
    lines: Option<usize>,
}

impl<T: Journalled> Journal<T> {
    /// Reads the file into `table`. It writes nothing, so a second start by mistake harms no running API.
    pub(crate) fn open(folder: &Path, table: Arc<T>) -> Result<Self, StartError> {
        let (path, mut bytes) = (folder.join(T::FILE), Vec::new());
        let opened = OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(&path);
        let read = opened.and_then(|mut file| file.read_to_end(&mut bytes)).map_err(|error| {
            format!("{error}; the folder must exist, and the API's user must be able to write to it")
        });
        let lines = read.and_then(|_| replay(&String::from_utf8_lossy(&bytes), &*table));
        let lines = lines.map_err(|problem| StartError::State { path, problem })?;
        Ok(Self { table, writer: Arc::new(Mutex::new(Writer { folder: folder.into(), lines })) })
    }

    /// Puts every change so far on the disk. Starts at once, and finishes even if the future is dropped.
    pub(crate) fn save(&self) -> impl Future<Output = Result<(), Refusal>> + use<T> {
        let (table, writer) = (self.table.clone(), self.writer.clone());
        let saving = tokio::task::spawn_blocking(move || writer.lock().save(&*table));
        async {
            saving.await.unwrap_or_else(|error| Err(error.into())).map_err(|error| {
                tracing::error!(%error, file = T::FILE, "cannot write in state_dir");
                let detail =
                    "the change is in force, but is not on disk and a restart would undo it; try again";
                Refusal::new(Outcome::Unavailable, detail)
            })
        }
    }
}

impl Writer {
    fn save<T: Journalled>(&mut self, table: &T) -> io::Result<()> {
        let changes = table.take_unsaved();
        if changes.is_empty() && self.lines.is_some() {
            return Ok(());
        }
        let lines = self.lines.take().filter(|&lines| lines < 2 * table.total() + SPARE_LINES);
        self.lines = Some(match lines {
            Some(lines) if self.append(T::FILE, &changes).is_ok() => lines + changes.len(),
            _ => self.rewrite(T::FILE, &table.all())?,
        });
        Ok(())
    }

    fn append(&self, name: &str, lines: &[impl Serialize]) -> io::Result<()> {
        let file = OpenOptions::new().append(true).open(self.folder.join(name))?;
        write_lines(BufWriter::new(file), lines)?.sync_data()
    }

    fn rewrite(&self, name: &str, lines: &[impl Serialize]) -> io::Result<usize> {
        let draft = self.folder.join(format!("{name}.new"));
        let file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        let mut writer = BufWriter::new(file);
        writeln!(writer, "{}", json!({"version": VERSION}))?;
        write_lines(writer, lines)?.sync_all()?;
        fs::rename(draft, self.folder.join(name))?;
        File::open(&self.folder)?.sync_all()?;
        Ok(lines.len())
    }
}

fn write_lines(mut writer: BufWriter<File>, lines: &[impl Serialize]) -> io::Result<File> {
    for line in lines {
        serde_json::to_writer(&mut writer, line)?;
        writer.write_all(b"\n")?;
    }
    Ok(writer.into_inner()?)
}

/// Returns how many records there are, if another can be appended to them.
fn replay(text: &str, table: &impl Journalled) -> Result<Option<usize>, String> {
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
            Ok(line) => {
                table.restore(line);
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
