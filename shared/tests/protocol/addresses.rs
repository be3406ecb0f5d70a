//! Which addresses may be offered as local candidates, and which count as one site.

use muster_shared::wire::{is_local_candidate, same_site};

#[test]
fn only_private_unicast_with_a_port_is_a_candidate() {
    for address in ["10.0.0.1:1", "172.31.0.1:1", "192.168.0.1:1", "[fd00::1]:1", "[::ffff:10.0.0.1]:1"] {
        assert!(is_local_candidate(address.parse().unwrap()), "{address}");
    }
    let ipv4 = ["10.0.0.1:0", "0.0.0.0:1", "127.0.0.1:1", "169.254.0.1:1", "100.64.0.1:1", "172.32.0.1:1"];
    let ipv6 = ["[::1]:1", "[fe80::1]:1", "[2001:db8::1]:1", "[::ffff:127.0.0.1]:1"];
    for address in ipv4.into_iter().chain(ipv6).chain(["224.0.0.1:1", "255.255.255.255:1", "[ff02::1]:1"]) {
        assert!(!is_local_candidate(address.parse().unwrap()), "{address}");
    }
}

#[test]
fn a_site_is_one_ipv4_address_or_one_ipv6_prefix() {
    let pairs = [
        ("203.0.113.7", "203.0.113.7", true),
        ("203.0.113.7", "::ffff:203.0.113.7", true),
        ("203.0.113.7", "203.0.113.8", false),
        ("::ffff:203.0.113.7", "::ffff:203.0.113.8", false),
        ("2001:db8:0:1::1", "2001:db8:0:1:8000::2", true),
        ("2001:db8:0:1::1", "2001:db8::1", false),
        ("203.0.113.7", "2001:db8::1", false),
    ];
    for (a, b, same) in pairs {
        assert_eq!(same_site(a.parse().unwrap(), b.parse().unwrap()), same, "{a} and {b}");
    }
}
