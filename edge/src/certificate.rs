//! A listener's certificate, which follows its files.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use ring::digest::{SHA256, digest};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde::{Deserialize, Serialize};

use crate::ConfigError;

/// A table that names a certificate, such as `[api.tls]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TlsConfig {
    /// A PEM file: the server's certificate, then the rest of its chain.
    pub certificate: PathBuf,
    /// A PEM file: the certificate's private key, unencrypted.
    pub key: PathBuf,
}

/// A certificate and its key, as their files last held a usable pair.
pub struct Certificate {
    pair: Pair,
    server: ArcSwap<ServerConfig>,
    /// What the last reading found, so that each change is judged and logged once. Contents are compared
    /// because a swapped symbolic link or a restored file need not look newer.
    seen: Mutex<Result<Vec<u8>, ConfigError>>,
}

impl Certificate {
    /// Reads the files, whose relative paths start at `base_dir`. Errors name the two `settings`.
    pub fn load(
        config: &TlsConfig,
        base_dir: &Path,
        settings: [&'static str; 2],
    ) -> Result<Arc<Self>, ConfigError> {
        let pair = Pair {
            certificate: File { setting: settings[0], path: base_dir.join(&config.certificate) },
            key: File { setting: settings[1], path: base_dir.join(&config.key) },
        };
        let pem = pair.read()?;
        let (server, seen) = (ArcSwap::from_pointee(pair.server(&pem)?), Mutex::new(Ok(fingerprint(&pem))));
        Ok(Arc::new(Self { pair, server, seen }))
    }

    /// What to serve now, for HTTP/1.1. It is another `Arc` after each change.
    pub fn server(&self) -> Arc<ServerConfig> {
        self.server.load_full()
    }

    /// Takes up changed files. If they cannot be used, it warns once and keeps what it has.
    pub async fn follow(self: &Arc<Self>) {
        let this = self.clone();
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || this.refresh()).await {
            tracing::warn!(%error, "keeping the old certificate");
        }
    }

    fn refresh(&self) -> Result<(), ConfigError> {
        let pem = self.pair.read();
        let found = pem.as_ref().map(fingerprint).map_err(Clone::clone);
        if std::mem::replace(&mut *self.seen.lock(), found.clone()) != found {
            self.server.store(Arc::new(self.pair.server(&pem?)?));
            tracing::info!(file = ?self.pair.certificate.path, "serving a new certificate");
        }
        Ok(())
    }
}

fn fingerprint(pem: &[Vec<u8>; 2]) -> Vec<u8> {
    digest(&SHA256, &pem.concat()).as_ref().to_vec()
}

struct Pair {
    certificate: File,
    key: File,
}

impl Pair {
    fn read(&self) -> Result<[Vec<u8>; 2], ConfigError> {
        Ok([self.certificate.read()?, self.key.read()?])
    }

    fn server(&self, [chain, key]: &[Vec<u8>; 2]) -> Result<ServerConfig, ConfigError> {
        let chain = CertificateDer::pem_slice_iter(chain).collect::<Result<Vec<_>, _>>().ok();
        let chain = chain.filter(|chain| !chain.is_empty()).ok_or_else(|| {
            self.certificate.error("holds no whole certificate; give the chain as PEM (`BEGIN CERTIFICATE`)")
        })?;
        // The parser's own errors may quote the file.
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| {
            self.key.error("holds no private key; give it as PEM (`BEGIN PRIVATE KEY`), with no passphrase")
        })?;
        #[allow(deprecated, reason = "ring is already here, and builds with a C compiler alone")]
        let provider = rustls::crypto::ring::default_provider();
        let mut server = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|error| self.explain(&error, &self.certificate.path))?;
        server.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(server)
    }

    fn explain(&self, error: &rustls::Error, certificate: &Path) -> ConfigError {
        match error {
            rustls::Error::InconsistentKeys(_) => self.key.error(&format!(
                "is not the key of {}; use the matching pair, with the server's certificate first in its chain",
                certificate.display()
            )),
            rustls::Error::InvalidCertificate(cause) => {
                self.certificate.error(&format!("is no valid X.509 v3 certificate ({cause}); issue it again"))
            }
            _ => self.key.error(&format!(
                "cannot be used ({error}); use RSA of 2048 to 4096 bits, ECDSA on P-256 or P-384, or Ed25519"
            )),
        }
    }
}

struct File {
    setting: &'static str,
    path: PathBuf,
}

impl File {
    fn read(&self) -> Result<Vec<u8>, ConfigError> {
        let bytes = fs::read(&self.path).map_err(|cause| {
            self.error(&format!("cannot be read: {cause}; check the path, and that this user may read it"))
        })?;
        Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
    }

    fn error(&self, problem: &str) -> ConfigError {
        ConfigError::new(self.setting, format!("{} {problem}", self.path.display()))
    }
}
