//! A whole service, started with `muster up` in a temporary folder on free ports.

mod balancer;
mod fleet;
mod player;
mod port;
mod process;
mod roles;
mod store;
mod tether;

use std::{
    collections::BTreeMap,
    fs,
    io::{Read, Write},
    net::{IpAddr, Ipv4Addr, SocketAddr, TcpStream, UdpSocket},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tempfile::TempDir;

pub use self::{
    fleet::Fleet,
    player::Player,
    process::{DEADLINE, Process, until},
    store::{Store, StoreOptions, Topology},
};

/// The variables of `credentials.env`.
const VARIABLES: [&str; 5] =
    ["MUSTER_API", "MUSTER_OPERATOR", "MUSTER_TENANT", "MUSTER_KEY", "MUSTER_OPERATOR_KEY"];

type Edit = Box<dyn FnOnce(String) -> String>;

/// How to start a [`Service`].
pub struct Options {
    launch: Launch,
    edits: Vec<Edit>,
    secrets: Vec<(String, String)>,
}

impl Options {
    /// The defaults of `muster up`, on 127.0.0.1.
    pub fn new(executable: impl Into<PathBuf>) -> Self {
        let any_port = (Ipv4Addr::LOCALHOST, 0).into();
        let launch =
            Launch { executable: executable.into(), http: any_port, udp: any_port, flags: Vec::new() };
        Self { launch, edits: Vec::new(), secrets: Vec::new() }
    }

    /// The number of mediator workers.
    pub fn workers(self, workers: usize) -> Self {
        self.flag(format!("--workers={workers}"))
    }

    /// `auto`, `io_uring` or `mmsg`.
    pub fn backend(self, backend: &str) -> Self {
        self.flag(format!("--backend={backend}"))
    }

    /// The address of the public HTTP listener, the mediator and the gateway.
    pub fn ip(mut self, ip: IpAddr) -> Self {
        self.launch.http.set_ip(ip);
        self.launch.udp.set_ip(ip);
        self
    }

    /// The mediator's address alone.
    pub fn udp_ip(mut self, ip: IpAddr) -> Self {
        self.launch.udp.set_ip(ip);
        self
    }

    /// Any other argument of `muster up`.
    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.launch.flags.push(flag.into());
        self
    }

    /// Rewrites the text of the `muster.toml` that `up` generates.
    pub fn edit(mut self, edit: impl FnOnce(String) -> String + 'static) -> Self {
        self.edits.push(Box::new(edit));
        self
    }

    /// Adds `line` below `header`, such as `[api]`, in `muster.toml`.
    pub fn set(self, header: &str, line: &str) -> Self {
        let (old, new) = (format!("\n{header}\n"), format!("\n{header}\n{line}\n"));
        self.edit(move |text| text.replacen(&old, &new, 1))
    }

    /// Adds a secret that an edited `muster.toml` names.
    pub fn secret(mut self, name: &str, value: &str) -> Self {
        self.secrets.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Starts the service, and waits until it is ready.
    pub fn start(mut self) -> Result<Service> {
        let dir = TempDir::with_prefix("muster-")?;
        if !self.edits.is_empty() {
            self.customise(dir.path())?;
        }
        let up = self.launch.spawn(dir.path())?;
        Service::await_ready(self.launch, dir.into(), up)
    }

    /// Lets `muster init` write the files, then edits them.
    fn customise(&mut self, dir: &Path) -> Result<()> {
        Process::spawn(&mut self.launch.command("init", dir))?.event("initialised")?;
        let file = dir.join("muster.toml");
        let mut text = fs::read_to_string(&file)?;
        for edit in self.edits.drain(..) {
            let edited = edit(text.clone());
            ensure!(edited != text, "an edit changed nothing in:\n{text}");
            text = edited;
        }
        for (name, value) in &self.secrets {
            let path = dir.join("secrets").join(name);
            let mut file =
                fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?;
            file.write_all(value.as_bytes())?;
        }
        Ok(fs::write(file, text)?)
    }
}

/// The command line of a service.
#[derive(Clone)]
struct Launch {
    executable: PathBuf,
    http: SocketAddr,
    udp: SocketAddr,
    flags: Vec<String>,
}

impl Launch {
    fn command(&self, name: &str, dir: &Path) -> Command {
        let (http, udp) = (self.http.to_string(), self.udp.to_string());
        let mut command = Command::new(&self.executable);
        command.args(["--json", name, "--http", &http, "--udp", &udp, "--dir"]).arg(dir);
        command.args(&self.flags).args((!self.http.ip().is_loopback()).then_some("--insecure-http"));
        command
    }

    fn spawn(&self, dir: &Path) -> Result<Process> {
        Process::spawn_tethered(self.command("up", dir))
    }
}

#[derive(Deserialize)]
struct Ready {
    api: String,
    operator: String,
    udp: SocketAddr,
    backend: String,
    realtime: String,
    websocket: String,
    gateway: SocketAddr,
    quic: Option<String>,
    enet: Option<String>,
    pids: Pids,
}

/// The process ids of the roles.
#[derive(Clone, Copy, Debug, Deserialize)]
#[non_exhaustive]
pub struct Pids {
    /// The API.
    pub api: u32,
    /// The mediator.
    pub mediator: u32,
    /// The gateway.
    pub gateway: u32,
}

/// A running service. Dropping it stops it and removes its folder.
pub struct Service {
    /// The public URL, with no trailing slash.
    pub api: String,
    /// The operator's URL, with no trailing slash.
    pub operator: String,
    /// Where the mediator is reached.
    pub udp: SocketAddr,
    /// The mediator's driver.
    pub backend: String,
    /// The WebSocket URL of the first tenant's rooms.
    pub realtime: String,
    /// The gateway's WebSocket URL, with no path.
    pub websocket: String,
    /// What the gateway's WebSocket listener is bound to.
    pub gateway: SocketAddr,
    /// `HOST:PORT` of the gateway's QUIC and WebTransport, if they are on.
    pub quic: Option<String>,
    /// `HOST:PORT` of its ENet, if that is on.
    pub enet: Option<String>,
    /// The roles as first started; `up` prints a `restarted` event for each successor.
    pub pids: Pids,
    /// The first tenant's name.
    pub tenant: String,
    /// Its publisher key.
    pub key: String,
    /// The key of the operator's listener.
    pub operator_key: String,
    /// The `muster up` process.
    pub up: Process,
    launch: Launch,
    is_killed: bool,
    dir: Arc<TempDir>,
}

impl Service {
    /// Starts `executable` with the default [`Options`].
    pub fn start(executable: impl Into<PathBuf>) -> Result<Self> {
        Options::new(executable).start()
    }

    fn await_ready(launch: Launch, dir: Arc<TempDir>, up: Process) -> Result<Self> {
        let ready: Ready = serde_json::from_value(up.event("ready")?)?;
        let text = fs::read_to_string(dir.path().join("credentials.env"))?;
        let values: BTreeMap<_, _> = text.lines().filter_map(|line| line.split_once('=')).collect();
        let value = |name| values.get(name).map(|v| (*v).to_owned()).context(format!("{name} is missing"));
        Ok(Service {
            tenant: value("MUSTER_TENANT")?,
            key: value("MUSTER_KEY")?,
            operator_key: value("MUSTER_OPERATOR_KEY")?,
            api: ready.api,
            operator: ready.operator,
            udp: ready.udp,
            backend: ready.backend,
            realtime: ready.realtime,
            websocket: ready.websocket,
            gateway: ready.gateway,
            quic: ready.quic,
            enet: ready.enet,
            pids: ready.pids,
            launch,
            is_killed: false,
            up,
            dir,
        })
    }

    /// The same service again, once this one has ended. The kernel may hold an io_uring's socket a little longer.
    fn successor(&self) -> Result<Self> {
        until("the mediator's port is free", || Ok(UdpSocket::bind(self.udp)?))?;
        Self::await_ready(self.launch.clone(), self.dir.clone(), self.launch.spawn(self.dir())?)
    }

    /// The folder that holds `muster.toml`.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// `muster --json ARGS`, with the credentials in its environment.
    pub fn command(&self, args: &[&str]) -> Command {
        let values = [&self.api, &self.operator, &self.tenant, &self.key, &self.operator_key];
        let mut command = Command::new(&self.launch.executable);
        command.arg("--json").args(args).envs(VARIABLES.into_iter().zip(values));
        command
    }

    /// Runs a client command with the publisher key.
    pub fn spawn(&self, args: &[&str]) -> Result<Process> {
        Process::spawn(&mut self.command(args))
    }

    /// Runs a client command as a guest.
    pub fn spawn_guest(&self, args: &[&str]) -> Result<Process> {
        Process::spawn(self.command(args).env_remove("MUSTER_KEY").env_remove("MUSTER_OPERATOR_KEY"))
    }

    /// The operator's `/metrics` page.
    pub fn metrics(&self) -> Result<String> {
        let host = self.operator.trim_start_matches("http://");
        let mut stream = TcpStream::connect(host).context("cannot reach the operator's listener")?;
        stream.set_read_timeout(Some(DEADLINE))?;
        // HTTP/1.0 rules out a chunked answer.
        let key = &self.operator_key;
        let request = format!("GET /metrics HTTP/1.0\r\nHost: {host}\r\nAuthorization: Bearer {key}\r\n\r\n");
        stream.write_all(request.as_bytes())?;
        let mut response = String::new();
        stream.read_to_string(&mut response)?;
        let (head, body) = response.split_once("\r\n\r\n").context("/metrics gave no HTTP response")?;
        ensure!(head.split(' ').nth(1) == Some("200"), "/metrics was refused: {response}");
        Ok(body.to_owned())
    }

    /// The sum of the series that match `selector`: `name`, or `name{label="value",..}` with some or all of
    /// the labels. It is an error if none matches, so that a misspelt name never reads as zero.
    pub fn metric(&self, selector: &str) -> Result<u64> {
        let page = self.metrics()?;
        sum(&page, selector).with_context(|| format!("no series matches {selector} in:\n{page}"))
    }

    /// The value of the metric `name` for each of the mediator's workers.
    pub fn metric_by_worker(&self, name: &str) -> Result<Vec<u64>> {
        let page = self.metrics()?;
        let values: Vec<_> =
            (0..).map_while(|worker| sum(&page, &format!("{name}{{worker=\"{worker}\"}}"))).collect();
        ensure!(!values.is_empty(), "no worker has {name} in:\n{page}");
        Ok(values)
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.up.stop();
        if std::thread::panicking() {
            eprintln!("The service's log:\n{}", self.up.log());
        }
    }
}

/// [`Service::metric`] on a page that was fetched already.
pub fn sum(page: &str, selector: &str) -> Option<u64> {
    let (name, wanted) = name_and_labels(selector);
    let samples = page.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.rsplit_once(' '));
    let matching = samples.filter(|(series, _)| {
        let (found, labels) = name_and_labels(series);
        found == name && wanted.iter().all(|label| labels.contains(label))
    });
    matching.filter_map(|(_, value)| value.parse::<u64>().ok()).reduce(u64::saturating_add)
}

fn name_and_labels(series: &str) -> (&str, Vec<&str>) {
    match series.trim_end_matches('}').split_once('{') {
        Some((name, labels)) => (name, labels.split(',').filter(|label| !label.is_empty()).collect()),
        None => (series, Vec::new()),
    }
}

#[cfg(test)]
mod tests {
    use super::sum;

    #[test]
    fn a_selector_sums_the_series_that_have_its_labels() {
        let page = "# HELP m 7\nm{a=\"1\",b=\"x\"} 2\nm{a=\"2\",b=\"x\"} 3\nm{a=\"2\",b=\"y\"} 4\nmm 100\n";
        assert_eq!(sum(page, "m"), Some(9));
        assert_eq!(sum(page, "m{b=\"x\"}"), Some(5));
        assert_eq!(sum(page, "m{b=\"y\",a=\"2\"}"), Some(4));
        assert_eq!(sum(page, "m{b=\"z\"}"), None);
    }
}
