//! Opening one connection to one server.

use std::{sync::Arc, time::Duration};

use muster_edge::named_secret;
use muster_shared::Token;
use redis::{
    AsyncConnectionConfig, ErrorKind, ProtocolVersion, RedisConnectionInfo, RedisError, RedisResult,
    aio::{AsyncPushSender, MultiplexedConnection},
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    time::timeout,
};
use tokio_rustls::{
    TlsConnector,
    rustls::{
        ClientConfig, RootCertStore,
        pki_types::{CertificateDer, ServerName, pem::PemObject},
    },
};

use super::fuse::{Fault, Fuse};
use crate::{
    ConfigError, Setup,
    fleet::{
        FleetConfig,
        address::{Endpoint, StoreAddress},
    },
};

/// Where the store is, and how to get in.
#[derive(Clone)]
pub(in crate::fleet) struct Dialer {
    pub(in crate::fleet) address: StoreAddress,
    /// How long a server may take over anything.
    pub(in crate::fleet) patience: Duration,
    username: Option<String>,
    password: Option<Token>,
    sentinel_password: Option<Token>,
    tls: Option<TlsConnector>,
}

/// What a connection is for.
pub(super) enum Purpose {
    Commands,
    Subscription(Arc<dyn AsyncPushSender>),
    Sentinel,
}

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send> Stream for S {}

impl Dialer {
    pub(in crate::fleet) fn new(config: &FleetConfig, setup: &Setup) -> Result<Self, ConfigError> {
        let address = StoreAddress::parse(&config.store)?;
        let secret = |key, name: &Option<String>| {
            name.as_ref()
                .map(|name| named_secret(key, name, &setup.secrets.named).map(Token::new))
                .transpose()
        };
        Ok(Self {
            patience: (config.node_timeout() / 2).max(Duration::from_secs(1)),
            username: config.username.as_ref().map(|user| user.trim().to_owned()),
            password: secret("api.fleet.password_secret", &config.password_secret)?,
            sentinel_password: secret(
                "api.fleet.sentinel_password_secret",
                &config.sentinel_password_secret,
            )?,
            tls: address.is_tls.then(|| connector(config, setup)).transpose()?,
            address,
        })
    }

    /// The connection and the fuse end together.
    pub(super) async fn dial(
        &self,
        server: &Endpoint,
        purpose: Purpose,
        fuse: &Fuse,
    ) -> Result<MultiplexedConnection, Fault> {
        let password_key = match purpose {
            Purpose::Sentinel => "api.fleet.sentinel_password_secret",
            _ => "api.fleet.username and api.fleet.password_secret",
        };
        let (login, options) = self.terms(purpose);
        let open = async {
            MultiplexedConnection::new_with_config(&login, self.stream(server).await?, options).await
        };
        let opened = timeout(self.patience, open).await.map_err(|_| Fault::silent(server))?;
        let (connection, driver) = opened.map_err(|error: RedisError| match error.kind() {
            ErrorKind::AuthenticationFailed => Fault::at(server, format!("{error}; check {password_key}")),
            _ => Fault::of(server, &error),
        })?;
        let closed = "the connection closed; check that the server runs, and whether it expects TLS";
        fuse.drive(driver, Fault::at(server, closed));
        Ok(connection)
    }

    fn terms(&self, purpose: Purpose) -> (RedisConnectionInfo, AsyncConnectionConfig) {
        let mut login = RedisConnectionInfo::default().set_skip_set_lib_name();
        let options = AsyncConnectionConfig::new().set_response_timeout(None).set_pipeline_buffer_size(1024);
        if matches!(purpose, Purpose::Sentinel) {
            let password = self.sentinel_password.iter();
            return (password.fold(login, |login, password| login.set_password(password.expose())), options);
        }
        login = self.username.iter().fold(login, RedisConnectionInfo::set_username);
        login = self.password.iter().fold(login, |login, password| login.set_password(password.expose()));
        match purpose {
            Purpose::Subscription(sink) => {
                (login.set_protocol(ProtocolVersion::RESP3), options.set_push_sender(sink))
            }
            _ => (login.set_db(self.address.database.into()), options),
        }
    }

    async fn stream(&self, server: &Endpoint) -> RedisResult<Box<dyn Stream>> {
        let stream = TcpStream::connect((server.host.as_str(), server.port)).await?;
        stream.set_nodelay(true)?;
        let Some(tls) = &self.tls else { return Ok(Box::new(stream)) };
        let name = ServerName::try_from(server.host.clone()).map_err(std::io::Error::other)?;
        Ok(Box::new(tls.connect(name, stream).await?))
    }
}

fn connector(config: &FleetConfig, setup: &Setup) -> Result<TlsConnector, ConfigError> {
    let refuse = |problem: String| ConfigError::new("api.fleet.ca_file", problem);
    let remedy = "give a PEM file with the certificate of the store's authority";
    let certificates = match &config.ca_file {
        Some(path) => CertificateDer::pem_file_iter(setup.base_dir.join(path))
            .and_then(Iterator::collect)
            .map_err(|error| refuse(format!("cannot read {path:?}: {error}; {remedy}")))?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut roots = RootCertStore::empty();
    if roots.add_parsable_certificates(certificates).0 == 0 {
        let source = config.ca_file.as_ref().map_or("the system".into(), |path| format!("{path:?}"));
        return Err(refuse(format!("{source} holds no authority's certificate; {remedy}")));
    }
    #[allow(deprecated, reason = "ring is already here, and builds with a C compiler alone")]
    let provider = Arc::new(tokio_rustls::rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| refuse(format!("cannot set up TLS: {error}")))?;
    Ok(Arc::new(builder.with_root_certificates(roots).with_no_client_auth()).into())
}
