//! The backbone, a bridge, and the providers' routers on it.

use std::{
    net::{Ipv4Addr, Ipv6Addr},
    sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed},
};

use anyhow::{Context, Result};
use parking_lot::Mutex;

use super::{Namespace, PINNED, wire::Wire};

/// The most sites at once.
const PROVIDERS: u8 = 100;

pub(crate) struct Internet {
    backbone: Namespace,
    /// A provider keeps no state about flows, so it serves one site after another.
    idle: Mutex<Vec<Provider>>,
    providers: AtomicU8,
    lines: AtomicU32,
}

struct Provider {
    block: Block,
    _router: Namespace,
}

/// A provider's addresses, from the ranges for benchmarks and for documentation.
#[derive(Clone, Copy)]
pub(super) struct Block(u8);

impl Block {
    /// Host 1 is the provider and host 2 its customer, to whom the rest is routed.
    pub(super) fn v4(self, host: u8) -> Ipv4Addr {
        Ipv4Addr::new(198, 18, self.0, host)
    }

    /// Subnet 0 is the access link.
    pub(super) fn v6(self, subnet: u16, host: u16) -> Ipv6Addr {
        Ipv6Addr::new(0x2001, 0xdb8, self.0.into(), subnet, 0, 0, 0, host)
    }

    /// The provider's addresses on the backbone: Ethernet, IPv4 and IPv6.
    fn on_backbone(self) -> [String; 3] {
        let number = self.0;
        [format!("02:00:00:00:01:{number:02x}"), format!("198.19.0.{number}"), format!("2001:db8::{number}")]
    }

    fn routes(self) -> String {
        let ([ethernet, v4, v6], block_v4, block_v6) = (self.on_backbone(), self.v4(0), self.v6(0, 0));
        format!(
            "neighbour add {v4} lladdr {ethernet} dev backbone\nroute add {block_v4}/24 via {v4}\n\
             neighbour add {v6} lladdr {ethernet} dev backbone\nroute add {block_v6}/48 via {v6}\n"
        )
    }
}

/// A site's line to its provider.
pub(super) struct Line<'a> {
    pub(super) block: Block,
    pub(super) wire: Wire,
    /// After `wire`, so that the provider's next customer has the link alone.
    _lease: Lease<'a>,
}

struct Lease<'a>(&'a Internet, Option<Provider>);

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.0.idle.lock().extend(self.1.take());
    }
}

impl Internet {
    pub(crate) fn new() -> Result<Self> {
        let backbone = Namespace::new()?;
        backbone.set("ipv6/conf/default/disable_ipv6", "1")?;
        backbone.ip("link add name backbone up type bridge mcast_snooping 0")?;
        Ok(Self { backbone, idle: Mutex::default(), providers: AtomicU8::new(0), lines: AtomicU32::new(0) })
    }

    /// Gives `router` a device `wan` that leads to a provider.
    pub(super) fn connect(&self, router: &Namespace) -> Result<Line<'_>> {
        let idle = self.idle.lock().pop();
        let provider = idle.map_or_else(|| self.add_provider(), Ok)?;
        let (block, lease) = (provider.block, Lease(self, Some(provider)));
        // An old line's device lingers until the kernel has cleared its namespace away.
        let (line, path) = (format!("line{}", self.lines.fetch_add(1, Relaxed)), &router.path);
        self.backbone.ip(&format!("link add name {line} up type veth peer name wan netns {path}"))?;
        let wire = self.backbone.enter(|| Wire::between(&line, &format!("access{}", block.0)))?;
        Ok(Line { block, wire, _lease: lease })
    }

    fn add_provider(&self) -> Result<Provider> {
        let taken = self.providers.fetch_update(Relaxed, Relaxed, |n| (n < PROVIDERS).then_some(n + 1));
        let number = 1 + taken.ok().with_context(|| format!("the lab has room for {PROVIDERS} sites"))?;
        let (block, router) = (Block(number), Namespace::new()?);
        router.set("ipv4/ip_forward", "1")?;
        router.set("ipv6/conf/all/forwarding", "1")?;
        router.set("ipv6/conf/default/accept_dad", "0")?;
        self.backbone.ip(&format!(
            "link add name access{number} up type veth peer name customer netns {path}
             link add name port{number} up master backbone type veth peer name backbone netns {path}",
            path = router.path
        ))?;
        let [ethernet, v4, v6] = block.on_backbone();
        let others = (1..=PROVIDERS).filter(|other| *other != number).map(|other| Block(other).routes());
        router.ip(&format!(
            "link set lo up\nlink set backbone address {ethernet} up\nlink set customer {PINNED} up
             address add {v4}/24 dev backbone\naddress add {v6}/64 dev backbone
             address add {}/24 dev customer\naddress add {}/48 dev customer\n{}",
            block.v4(1),
            block.v6(0, 1),
            others.collect::<String>()
        ))?;
        Ok(Provider { block, _router: router })
    }
}
