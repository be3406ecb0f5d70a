//! The mediators that the API last named, kept beside the control socket, so that a gateway which starts while
//! the API is down can bridge.

use std::{
    fs,
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use muster_shared::gateway::BridgeTarget;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Contents {
    version: u32,
    mediators: Vec<BridgeTarget>,
}

pub(crate) struct Memo {
    path: PathBuf,
    mediators: Mutex<Vec<BridgeTarget>>,
}

impl Memo {
    /// A file that is missing or cannot be used leaves the bridge shut until the API has connected.
    pub(crate) fn read(control_socket: &Path) -> Self {
        let path = control_socket.with_added_extension("mediators");
        let contents = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<Contents>(&bytes).ok());
        let mediators =
            contents.filter(|contents| contents.version == VERSION).map(|contents| contents.mediators);
        Self { path, mediators: Mutex::new(mediators.unwrap_or_default()) }
    }

    pub(crate) fn mediators(&self) -> Vec<BridgeTarget> {
        self.mediators.lock().clone()
    }

    /// An empty list keeps the last.
    pub(crate) fn keep(&self, mediators: &[BridgeTarget]) {
        let mut kept = self.mediators.lock();
        if mediators.is_empty() || *kept == mediators {
            return;
        }
        *kept = mediators.to_vec();
        if let Err(error) = self.write(&Contents { version: VERSION, mediators: kept.clone() }) {
            let path = self.path.display();
            tracing::warn!(%error, "cannot write {path}; after a restart the bridge will wait for the API");
        }
    }

    fn write(&self, contents: &Contents) -> io::Result<()> {
        let draft = self.path.with_added_extension("new");
        let _ = fs::remove_file(&draft);
        let mut file = fs::OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?;
        file.write_all(&serde_json::to_vec(contents)?)?;
        fs::rename(draft, &self.path)
    }
}
