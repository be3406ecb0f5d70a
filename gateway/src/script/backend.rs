//! A script's calls to the studio's backend.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

use muster_edge::{
    ConfigError,
    outbound::{Destination, Failure, Message, SigningKeys},
};
use muster_shared::{Timestamp, Token};
use serde_json::Value;

use super::{BackendConfig, journal::Journal, json};
use crate::engine::logic::Reply;

const URL_KEY: &str = "gateway.games.backend.url";
const PATH_BYTES: usize = 256;

pub(super) struct Backend {
    destination: Destination,
    keys: SigningKeys,
    timeout: Duration,
    max_calls: u32,
    journal: Arc<Journal>,
}

impl Backend {
    pub(super) fn new(
        config: &BackendConfig,
        secrets: &BTreeMap<String, Token>,
        journal: Arc<Journal>,
    ) -> Result<Self, ConfigError> {
        Ok(Self {
            destination: Destination::new(URL_KEY, &config.url)?,
            keys: SigningKeys::new("gateway.games.backend.secret", &config.secret, secrets)?,
            timeout: Duration::from_millis(config.timeout_ms.into()),
            max_calls: config.max_calls,
            journal,
        })
    }

    /// Posts `data`, a JSON object, to a path that [`clean_path`] returned.
    pub(super) async fn ask(&self, path: &str, data: &[u8]) -> Reply {
        let reply = match self.journal.open_call(self.max_calls) {
            None => Err(format!("the tenant has {} calls open, which is its max_calls", self.max_calls)),
            Some(_open) => match tokio::time::timeout(self.timeout, self.post(path, data)).await {
                Ok(reply) => reply.map_err(|failure| failure.to_string()),
                Err(_) => Err(format!("no answer within {} ms", self.timeout.as_millis())),
            },
        };
        self.journal.called(path, &reply);
        reply
    }

    async fn post(&self, path: &str, data: &[u8]) -> Result<(u16, bytes::Bytes), Failure> {
        let mut data: Value = serde_json::from_slice(data).map_err(|_| Failure::Content("JSON"))?;
        // The signature covers only the body, so the body says whose call it is and where it was sent.
        data["tenant"] = self.journal.tenant().into();
        data["path"] = path.into();
        let now = Timestamp(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64);
        let message = Message::new("room.call", now, &data);
        let (client, request) = self.destination.post(&message, &self.keys).build_split();
        let mut request = request?;
        let base = self.destination.url().path().trim_end_matches('/');
        request.url_mut().set_path(&format!("{base}/{path}"));

        let mut response = client.execute(request).await?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            if body.len() + chunk.len() > json::TEXT_BYTES {
                return Err(Failure::TooLarge(json::TEXT_BYTES));
            }
            body.extend_from_slice(&chunk);
        }
        Ok((response.status().as_u16(), body.into()))
    }
}

pub(super) fn check_url(text: &str) -> Result<(), ConfigError> {
    Destination::parse(URL_KEY, text).map(drop)
}

/// `path` without a leading slash, if no server could read it as leaving the base URL.
pub(super) fn clean_path(path: &[u8]) -> Result<&str, String> {
    let is_segment = |segment: &str| {
        !segment.is_empty()
            && !segment.starts_with('.')
            && segment.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte))
    };
    let path = str::from_utf8(path.strip_prefix(b"/").unwrap_or(path)).ok();
    path.filter(|path| path.len() <= PATH_BYTES && path.split('/').all(is_segment)).ok_or_else(|| {
        format!(
            "a path is up to {PATH_BYTES} letters, digits and `-_.~` in parts between `/`, none empty or \
             starting with `.`; put anything else in the body"
        )
    })
}
