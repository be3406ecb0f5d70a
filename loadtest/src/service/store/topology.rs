//! How servers are made into a single store, a cluster, or a pair under a Sentinel.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{access::Access, server::Server};
use crate::service::until;

/// The name under which the Sentinel knows the primary.
pub(super) const MASTER: &str = "muster";
const SLOTS: usize = 16_384;

/// The shape of a [`Store`](super::Store).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Topology {
    /// One server.
    Single,
    /// Three primaries. A cluster takes writes two seconds after its start at the earliest.
    Cluster,
    /// A primary, a replica and one Sentinel.
    Sentinel,
}

pub(super) struct Servers {
    topology: Topology,
    access: Access,
    /// Under a Sentinel, the primary is first.
    pub(super) data: Vec<Server>,
    pub(super) sentinel: Option<Server>,
}

impl Servers {
    pub(super) fn start(
        topology: Topology,
        executable: &Path,
        data: &Access,
        watch: &Access,
    ) -> Result<Self> {
        let count = match topology {
            Topology::Single => 1,
            Topology::Sentinel => 2,
            Topology::Cluster => 3,
        };
        let mut servers = Self {
            topology,
            access: data.clone(),
            data: (0..count).map(|_| Server::new(executable, data)).collect::<Result<_>>()?,
            sentinel: (topology == Topology::Sentinel).then(|| Server::new(executable, watch)).transpose()?,
        };
        servers.launch()?;
        if topology == Topology::Cluster {
            servers.form_cluster()?;
        }
        servers.settle().map(|()| servers)
    }

    pub(super) fn kill(&mut self) {
        self.data.iter_mut().chain(&mut self.sentinel).for_each(Server::kill);
    }

    /// A cluster's servers remember each other and their slots.
    pub(super) fn restart(&mut self) -> Result<()> {
        self.kill();
        self.launch()?;
        self.settle()
    }

    pub(super) fn primaries(&self) -> &[Server] {
        if self.topology == Topology::Cluster { &self.data } else { &self.data[..1] }
    }

    pub(super) fn fail_over(&mut self) -> Result<()> {
        let sentinel = self.sentinel.as_ref().context("only a store with a Sentinel can fail over")?;
        self.data[0].kill();
        self.data.swap(0, 1);
        until("the Sentinel agrees to fail over", || sentinel.ask::<()>(&["SENTINEL", "FAILOVER", MASTER]))?;
        until("the Sentinel names the new primary", || {
            let (_, port): (String, u16) = sentinel.ask(&["SENTINEL", "GET-MASTER-ADDR-BY-NAME", MASTER])?;
            ensure!(port == self.data[0].port.number, "it names the old one");
            Ok(())
        })?;
        self.start_data(1)?;
        self.await_replica()
    }

    fn launch(&mut self) -> Result<()> {
        (0..self.data.len()).try_for_each(|index| self.start_data(index))?;
        if self.topology == Topology::Sentinel {
            // A Sentinel asks for the replicas when it starts, and then only every ten seconds.
            self.await_replica()?;
        }
        let mut text = format!("sentinel monitor {MASTER} 127.0.0.1 {} 1\n", self.data[0].port.number);
        // It fails over when told, and never because the machine is busy.
        text += &format!("sentinel down-after-milliseconds {MASTER} 600000\n");
        text += &self.login_directives(
            &format!("sentinel auth-user {MASTER}"),
            &format!("sentinel auth-pass {MASTER}"),
        );
        let Some(sentinel) = &mut self.sentinel else { return Ok(()) };
        sentinel.start(&text, &["--sentinel"])?;
        // By default a pause of 2 s stops it from acting for 30 s.
        sentinel.ask(&["SENTINEL", "DEBUG", "TILT-TRIGGER", "600000"])
    }

    fn start_data(&mut self, index: usize) -> Result<()> {
        let mut text = String::from("save \"\"\nrepl-diskless-sync-delay 0\n");
        text += &self.login_directives("masteruser", "masterauth");
        if self.topology == Topology::Cluster {
            text += &format!("cluster-enabled yes\ncluster-port {}\n", self.data[index].bus.number);
        } else if index > 0 {
            text += &format!("replicaof 127.0.0.1 {}\n", self.data[0].port.number);
        }
        self.data[index].start(&text, &[])
    }

    fn login_directives(&self, for_name: &str, for_password: &str) -> String {
        let login = &self.access.login;
        let lines = [(for_name, &login.username), (for_password, &login.password)].into_iter();
        lines.filter_map(|(directive, value)| Some(format!("{directive} {:?}\n", value.as_ref()?))).collect()
    }

    fn await_replica(&self) -> Result<()> {
        self.data[1].wait_for(&["INFO", "replication"], "master_link_status:up")
    }

    fn form_cluster(&self) -> Result<()> {
        let edge = |index: usize| index * SLOTS / self.data.len();
        for (index, server) in self.data.iter().enumerate() {
            let (first, last) = (edge(index).to_string(), (edge(index + 1) - 1).to_string());
            server.ask::<()>(&["CLUSTER", "ADDSLOTSRANGE", &first, &last])?;
            server.ask::<()>(&["CLUSTER", "SET-CONFIG-EPOCH", &(index + 1).to_string()])?;
            for other in &self.data[..index] {
                let (port, bus) = (other.port.number.to_string(), other.bus.number.to_string());
                server.ask::<()>(&["CLUSTER", "MEET", "127.0.0.1", &port, &bus])?;
            }
        }
        Ok(())
    }

    fn settle(&self) -> Result<()> {
        if self.topology != Topology::Cluster {
            return Ok(());
        }
        self.data.iter().try_for_each(|server| server.wait_for(&["CLUSTER", "INFO"], "cluster_state:ok"))
    }
}
