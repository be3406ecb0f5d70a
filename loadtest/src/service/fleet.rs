//! Several nodes with the same keys and tenants, on one store and behind one balancer.

use std::{fs, os::unix::fs::DirBuilderExt, path::Path};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::{Options, Service, Store, balancer::Balancer, port::Port, until};

/// Running nodes, numbered from 0. Dropping it kills them.
pub struct Fleet {
    /// The balancer's URL, with no trailing slash.
    pub api: String,
    nodes: Vec<Service>,
    balancer: Balancer,
    _ports: Vec<[Port; 3]>,
}

impl Fleet {
    /// Starts `count` nodes, and waits until each is ready.
    ///
    /// `options` gives each node's, by its number. They may `set("[api.fleet]", ..)` anything but the store's
    /// settings and `node`, which is [`Fleet::name`].
    pub fn start(store: &Store, count: usize, options: impl Fn(usize) -> Options) -> Result<Self> {
        // A stranger may take a port between its probe and the node's start.
        let fleet = Self::launch(store, count, &options).or_else(|_| Self::launch(store, count, &options))?;
        (0..count).try_for_each(|node| fleet.await_ready(node)).map(|()| fleet)
    }

    fn launch(store: &Store, count: usize, options: &impl Fn(usize) -> Options) -> Result<Self> {
        let (mut ports, mut starting) = (Vec::new(), Vec::<(Options, TempDir, _)>::new());
        for node in 0..count {
            let own = [Port::reserve()?, Port::reserve()?, Port::reserve()?];
            let (mut options, dir) =
                (join(options(node), store, node, &own), TempDir::with_prefix("muster-")?);
            if let Some((_, first, _)) = starting.first() {
                copy_keys(first.path(), dir.path())?;
            }
            options.customise(dir.path())?;
            let up = options.launch.spawn(dir.path())?;
            starting.push((options, dir, up));
            ports.push(own);
        }
        let nodes = starting
            .into_iter()
            .map(|(options, dir, up)| Service::await_ready(options.launch, dir.into(), up));
        let nodes = nodes.collect::<Result<_>>()?;
        let balancer = Balancer::start(ports.iter().map(|[http, ..]| http.address()))?;
        Ok(Self { api: format!("http://{}", balancer.address), nodes, balancer, _ports: ports })
    }

    /// A node's `api.fleet.node`.
    pub fn name(node: usize) -> String {
        format!("node-{node}")
    }

    /// One node, even if it is dead. Its keys and tenant are every node's.
    pub fn node(&self, node: usize) -> &Service {
        &self.nodes[node]
    }

    /// Every node, by its number.
    pub fn nodes(&self) -> &[Service] {
        &self.nodes
    }

    /// Whether the node passed the balancer's last check of `/readyz`.
    pub fn is_ready(&self, node: usize) -> bool {
        self.balancer.is_ready(node)
    }

    /// Waits until [`Fleet::is_ready`].
    pub fn await_ready(&self, node: usize) -> Result<()> {
        until(&format!("node {node} is ready"), || self.is_ready(node).then_some(()).context("it is not"))
            .with_context(|| self.nodes[node].up.log())
    }

    /// [`Service::kill`]: the machine is lost.
    pub fn kill(&mut self, node: usize) -> Result<()> {
        self.nodes[node].kill().map(|()| self.balancer.forget(node))
    }

    /// Kills the node if it runs, starts it again, and waits until it is ready. Its API, operator's listener
    /// and mediator keep their ports; its gateway does not.
    pub fn restart(&mut self, node: usize) -> Result<()> {
        self.kill(node)?;
        self.nodes[node] = self.nodes[node].successor()?;
        self.await_ready(node)
    }

    /// [`Service::metric`], summed over the nodes that were not killed.
    pub fn metric(&self, selector: &str) -> Result<u64> {
        let live: Vec<_> = self.nodes.iter().filter(|node| !node.is_killed()).collect();
        ensure!(!live.is_empty(), "every node is dead");
        live.into_iter().map(|node| node.metric(selector)).sum()
    }
}

impl Drop for Fleet {
    /// An orderly stop would drain each node into the others.
    fn drop(&mut self) {
        self.nodes.iter_mut().for_each(|node| drop(node.kill()));
    }
}

fn join(mut options: Options, store: &Store, node: usize, [http, operator, udp]: &[Port; 3]) -> Options {
    let table = format!("\n[api.fleet]\nnode = {:?}\n{}", Fleet::name(node), store.settings());
    options.edits.insert(0, Box::new(move |text| text + &table));
    (options.launch.http, options.launch.udp) = (http.address(), udp.address());
    let options = store.secrets().iter().fold(options, |options, (name, value)| options.secret(name, value));
    options.flag(format!("--operator={}", operator.address())).flag("--observe=127.0.0.1:0")
}

/// `muster init` keeps every key that it finds.
fn copy_keys(from: &Path, to: &Path) -> Result<()> {
    let to = to.join("secrets");
    fs::DirBuilder::new().mode(0o700).create(&to)?;
    for entry in fs::read_dir(from.join("secrets"))? {
        let entry = entry?;
        fs::copy(entry.path(), to.join(entry.file_name()))?;
    }
    Ok(())
}
