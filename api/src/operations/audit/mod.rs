//! The audit log. One thread owns its files, so that no request waits for the disk on the runtime.

mod action;
mod files;
pub(super) mod routes;

use std::{
    fmt::Display,
    io,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use muster_shared::{Outcome, TenantId, http::operator::AuditEntry};
use tokio::sync::{mpsc, oneshot};

pub(super) use self::action::{Action, uninterrupted};
use self::files::Files;
use crate::{
    Setup, StartError,
    app::{App, now},
    http::Refusal,
};

/// How many entries may wait for a slow disk.
const QUEUE: usize = 4096;

type Filter = Box<dyn Fn(&AuditEntry) -> bool + Send>;

enum Job {
    Append { entry: AuditEntry, max_bytes: u64, written: Option<oneshot::Sender<()>> },
    Read { filter: Filter, limit: usize, answer: oneshot::Sender<io::Result<Vec<AuditEntry>>> },
}

pub(super) struct AuditLog {
    jobs: mpsc::Sender<Job>,
    lost: Arc<AtomicU64>,
}

/// Records what the publisher key named `actor` did as a moderator. `action` is a snake_case word.
pub(crate) fn audit(app: &App, actor: &str, tenant: TenantId, action: &'static str, target: impl Display) {
    let tenant = app.settings().tenants.get(tenant).map_or_else(|| tenant.to_string(), |t| t.name.clone());
    let entry = entry(format!("publisher:{actor}"), action);
    append(app, AuditEntry { tenant: Some(tenant), target: Some(target.to_string()), ..entry });
}

/// An entry for something done to the whole service just now. It is numbered as it is written.
fn entry(actor: String, action: &str) -> AuditEntry {
    let action = action.to_owned();
    AuditEntry { number: 0, at_ms: now(), actor, tenant: None, action, target: None, refused: None }
}

/// Records what the service did by itself.
pub(super) fn audit_service(app: &App, action: &str, tenant: Option<&str>) {
    append(app, AuditEntry { tenant: tenant.map(str::to_owned), ..entry("service".into(), action) });
}

/// The reason stays out of the log: it may quote the file.
pub(crate) fn audit_refused_reload(app: &App) {
    append(app, AuditEntry { refused: Some(Outcome::InvalidRequest), ..entry("service".into(), "reload") });
}

fn append(app: &App, entry: AuditEntry) {
    let (log, max_bytes) = (&app.operations.audit, app.settings().config.records.audit_bytes);
    if log.jobs.try_send(Job::Append { entry, max_bytes, written: None }).is_err() {
        log.lost.fetch_add(1, Relaxed);
        tracing::error!("lost an audit entry; the disk under state_dir is too slow");
    }
}

/// Returns once the entry is on the disk, or has been counted as lost.
async fn append_durably(app: &App, entry: AuditEntry) {
    let (log, max_bytes) = (&app.operations.audit, app.settings().config.records.audit_bytes);
    let (written, done) = oneshot::channel();
    let sent = log.jobs.send(Job::Append { entry, max_bytes, written: Some(written) }).await;
    if sent.is_err() || done.await.is_err() {
        log.lost.fetch_add(1, Relaxed);
    }
}

impl AuditLog {
    pub(super) fn open(setup: &Setup) -> Result<Self, StartError> {
        let unusable = |error: io::Error| StartError::State {
            path: setup.state_dir.join(files::CURRENT),
            problem: format!("cannot keep the audit log: {error}; let the API's user write to the folder"),
        };
        let files = Files::open(&setup.state_dir).map_err(unusable)?;
        let (jobs, queue) = mpsc::channel(QUEUE);
        let log = Self { jobs, lost: Arc::default() };
        let lost = log.lost.clone();
        let thread = std::thread::Builder::new().name("muster-audit".into());
        thread.spawn(move || work(files, queue, &lost)).map_err(unusable)?;
        Ok(log)
    }

    /// The newest entries that pass `filter`, among all that were appended before this call.
    async fn read(&self, filter: Filter, limit: usize) -> Result<Vec<AuditEntry>, Refusal> {
        let (answer, answered) = oneshot::channel();
        // A job that is not taken drops its sender, which fails the wait below.
        let _ = self.jobs.send(Job::Read { filter, limit, answer }).await;
        answered.await.unwrap_or_else(|error| Err(io::Error::other(error))).map_err(|error| {
            Refusal::new(Outcome::Unavailable, format!("cannot read the audit log: {error}; check state_dir"))
        })
    }

    pub(super) fn lost(&self) -> u64 {
        self.lost.load(Relaxed)
    }
}

fn work(mut files: Files, mut queue: mpsc::Receiver<Job>, lost: &AtomicU64) {
    while let Some(job) = queue.blocking_recv() {
        match job {
            Job::Append { entry, max_bytes, written } => {
                // Under a burst only the last entry, and any that is waited for, pays for a sync.
                let sync = written.is_some() || queue.is_empty();
                if let Err(error) = files.append(entry, max_bytes, sync) {
                    lost.fetch_add(1, Relaxed);
                    tracing::error!(%error, "lost an audit entry; check the disk under state_dir");
                }
                let _ = written.map(|written| written.send(()));
            }
            Job::Read { filter, limit, answer } => drop(answer.send(files.newest(&filter, limit))),
        }
    }
}
