//! What one router does, as nftables rules. Its devices are `wan` and `lan0`, `lan1` and so on.

use std::net::Ipv4Addr;

/// The ports that a sequential NAT counts through.
const SEQUENCE: std::ops::Range<u16> = 20_000..22_048;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Nat {
    None,
    FullCone,
    AddressRestricted,
    PortRestricted,
    OpenMasquerade,
    Sequential,
    Random,
    UdpBlocked,
    /// A cloud's public address: all that reaches it goes to the first machine.
    OneToOne,
    /// The same, but the machine sees everything come from the router, as behind a container's port proxy.
    Proxy,
}

const TABLE: &str = "
    table ip router {
        map owners { type inet_service : ipv4_addr; flags dynamic, timeout; timeout 2m; }
        set contacted { type inet_service . ipv4_addr; flags dynamic, timeout; timeout 2m; }
        chain inbound { type nat hook prerouting priority dstnat; }
        chain outbound { type nat hook postrouting priority srcnat; }
        chain local { type filter hook input priority filter; }
        chain transit {
            type filter hook forward priority filter;
            iifname wan ct status dnat accept
            iifname wan ct state != { established, related } drop
        }
    }";
const MASQUERADE: &str = "outbound oifname wan masquerade";
/// A packet that is dropped here leaves no flow behind. One that the router takes does, and that flow's port
/// is then not free for the machine.
const CLOSED: &str = "local iifname wan ct state new drop";
const NOTE_OWNER: &str = "transit oifname wan update @owners { udp sport : ip saddr }";
const NOTE_CONTACT: &str = "transit oifname wan update @contacted { udp sport . ip daddr }";
const TO_OWNER: &str = "inbound iifname wan dnat to udp dport map @owners";
const TO_OWNER_IF_CONTACTED: &str =
    "inbound iifname wan udp dport . ip saddr @contacted dnat to udp dport map @owners";

impl Nat {
    /// `outside` is the router's address, and `inside` its first machine's.
    pub(super) fn ruleset(self, outside: Ipv4Addr, inside: Ipv4Addr) -> Option<String> {
        let to_machine = format!("inbound iifname wan dnat to {inside}");
        let rules: &[&str] = match self {
            Self::None => return None,
            Self::FullCone => &[MASQUERADE, CLOSED, NOTE_OWNER, TO_OWNER],
            Self::AddressRestricted => &[MASQUERADE, CLOSED, NOTE_OWNER, NOTE_CONTACT, TO_OWNER_IF_CONTACTED],
            Self::PortRestricted => &[MASQUERADE, CLOSED],
            Self::OpenMasquerade => &[MASQUERADE],
            Self::Sequential => &[&count_ports(outside), MASQUERADE, CLOSED],
            Self::Random => &["outbound oifname wan masquerade fully-random", CLOSED],
            Self::UdpBlocked => &[MASQUERADE, CLOSED, "transit meta l4proto udp drop"],
            Self::OneToOne => &[MASQUERADE, &to_machine],
            Self::Proxy => &["outbound masquerade", &to_machine],
        };
        Some(rules.iter().fold(TABLE.to_owned(), |all, rule| format!("{all}\nadd rule ip router {rule}")))
    }
}

/// Only UDP moves the counter, as TCP has ports of its own.
fn count_ports(outside: Ipv4Addr) -> String {
    let ports: Vec<_> = SEQUENCE.enumerate().map(|(index, port)| format!("{index} : {port}")).collect();
    let (count, ports) = (ports.len(), ports.join(", "));
    format!(
        "outbound oifname wan meta l4proto udp snat to {outside} : numgen inc mod {count} map {{ {ports} }}"
    )
}
