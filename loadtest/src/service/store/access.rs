//! The passwords and the certificate of a store's servers.

use std::{
    fmt::Write,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use redis::{Client, Connection, TlsCertificates};

/// A frozen server takes connections and never answers.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Default)]
pub(super) struct Login {
    pub(super) username: Option<String>,
    pub(super) password: Option<String>,
}

/// How one kind of server is reached.
#[derive(Clone)]
pub(super) struct Access {
    pub(super) login: Login,
    /// The folder of the certificates, if there is TLS.
    pub(super) tls: Option<PathBuf>,
}

impl Access {
    pub(super) fn ca_file(&self) -> Option<PathBuf> {
        self.tls.as_ref().map(|dir| dir.join("ca.pem"))
    }

    /// The lines that make a server listen on `port` and ask for this.
    pub(super) fn directives(&self, port: u16) -> Result<String> {
        let mut text = String::from("bind 127.0.0.1\n");
        match self.tls.as_deref().map(Path::display) {
            None => writeln!(text, "port {port}")?,
            Some(dir) => writeln!(
                text,
                "port 0\ntls-port {port}\ntls-cert-file \"{dir}/server.pem\"\ntls-key-file \"{dir}/server.key\"\n\
                 tls-ca-cert-file \"{dir}/ca.pem\"\ntls-auth-clients no\ntls-replication yes\ntls-cluster yes"
            )?,
        }
        match (&self.login.username, &self.login.password) {
            (Some(name), Some(password)) => {
                writeln!(text, "user default off\nuser {name} on \">{password}\" ~* &* +@all")?;
            }
            (None, Some(password)) => writeln!(text, "requirepass {password:?}")?,
            (_, None) => {}
        }
        Ok(text)
    }

    pub(super) fn connect(&self, port: u16) -> Result<Connection> {
        let client = match self.ca_file() {
            None => Client::open(format!("redis://127.0.0.1:{port}"))?,
            Some(file) => {
                let trust = TlsCertificates { client_tls: None, root_cert: Some(fs::read(file)?) };
                Client::build_with_tls(format!("rediss://127.0.0.1:{port}"), trust)?
            }
        };
        let mut connection = client.get_connection_with_timeout(PATIENCE)?;
        connection.set_read_timeout(Some(PATIENCE))?;
        if let Some(password) = &self.login.password {
            redis::cmd("AUTH").arg(&self.login.username).arg(password).exec(&mut connection)?;
        }
        Ok(connection)
    }
}

/// Writes an authority, and a certificate of it for loopback.
pub(super) fn certify(dir: &Path) -> Result<()> {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "Muster's test authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
    let key = KeyPair::generate()?;
    let server = CertificateParams::new(["127.0.0.1".into(), "localhost".into()])?;
    fs::write(dir.join("ca.pem"), authority.pem())?;
    fs::write(dir.join("server.pem"), server.signed_by(&key, &authority)?.pem())?;
    Ok(fs::write(dir.join("server.key"), key.serialize_pem())?)
}
