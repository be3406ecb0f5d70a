//! The caller behind trusted proxies.
//!
//! Each proxy appends the address that it saw. So a header is read from the right, and only as far as the
//! first hop that is no trusted proxy: whatever lies further left, that caller may have made up.

use std::{
    iter,
    net::{IpAddr, Ipv4Addr},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use http::{HeaderMap, HeaderName, header};
use muster_shared::Network;
use serde::{Deserialize, Serialize};

use crate::{AddressRange, ConfigError};

static X_FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");
/// Longer than any real chain of proxies.
const MOST_HOPS: usize = 16;

/// The header in which trusted proxies name the caller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ForwardingHeader {
    /// `X-Forwarded-For`.
    #[default]
    #[serde(alias = "X-Forwarded-For")]
    XForwardedFor,
    /// `Forwarded`, of RFC 7239.
    #[serde(alias = "Forwarded")]
    Forwarded,
}

/// What keeps a request's credential from onlookers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    /// The listener's own TLS.
    Tls,
    /// Plain HTTP from a trusted proxy.
    Proxy,
    /// Plain HTTP from this machine.
    Loopback,
    /// Nothing: `insecure_http` let it in.
    Plain,
}

/// Where a request comes from, and how.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    /// The caller's address, as far as it can be trusted.
    pub source: IpAddr,
    /// How it came.
    pub transport: Transport,
}

/// Whose word on the caller counts.
#[derive(Clone, Copy)]
pub struct Trust<'a> {
    /// The trusted proxies.
    pub proxies: &'a [AddressRange],
    /// The one header that they set.
    pub header: ForwardingHeader,
}

impl Trust<'_> {
    /// Checks the proxies, which the setting `key` lists.
    pub fn validate(self, key: &'static str) -> Result<(), ConfigError> {
        let Some(range) = self.proxies.iter().find(|range| range.is_everything()) else { return Ok(()) };
        Err(ConfigError::new(
            key,
            format!("{range} would let anyone claim any address; list only the proxies"),
        ))
    }
}

/// Remembers which mistakes of set-up have been warned of.
pub struct Proxies {
    table: &'static str,
    warned_of_stranger: AtomicBool,
    warned_of_other_header: AtomicBool,
}

impl Proxies {
    /// Warnings name the settings of `table`, such as `api`.
    pub fn new(table: &'static str) -> Self {
        Self { table, warned_of_stranger: false.into(), warned_of_other_header: false.into() }
    }

    /// Who is behind a request from `peer`.
    pub fn arrival(&self, trust: Trust<'_>, peer: IpAddr, tls: bool, headers: &HeaderMap) -> Arrival {
        let proxied = AddressRange::any_holds(trust.proxies, peer);
        let transport = match (tls, proxied, peer.is_loopback()) {
            (true, ..) => Transport::Tls,
            (_, true, _) => Transport::Proxy,
            (.., true) => Transport::Loopback,
            _ => Transport::Plain,
        };
        if !proxied {
            if once(&self.warned_of_stranger, || forwards(headers)) {
                tracing::warn!(
                                   from = %Network::from(peer),
                                   "ignoring a forwarding header from an unlisted source; if that is your proxy, add it to \
                                    {}.trusted_proxies, or all its players share one address's limits",
                self.table
                               );
            }
            return Arrival { source: peer, transport };
        }
        let other_header = || !headers.contains_key(name(trust.header)) && forwards(headers);
        if once(&self.warned_of_other_header, other_header) {
            tracing::warn!(
                "a trusted proxy sends the other forwarding header; check {}.forwarding_header",
                self.table
            );
        }
        Arrival { source: caller(trust, peer, headers), transport }
    }
}

fn once(done: &AtomicBool, due: impl FnOnce() -> bool) -> bool {
    !done.load(Relaxed) && due() && !done.swap(true, Relaxed)
}

fn forwards(headers: &HeaderMap) -> bool {
    headers.contains_key(&X_FORWARDED_FOR) || headers.contains_key(header::FORWARDED)
}

fn name(kind: ForwardingHeader) -> HeaderName {
    match kind {
        ForwardingHeader::XForwardedFor => X_FORWARDED_FOR.clone(),
        ForwardingHeader::Forwarded => header::FORWARDED,
    }
}

/// A hop that cannot be read, such as `unknown`, leaves the proxy that wrote it as the caller.
fn caller(trust: Trust<'_>, proxy: IpAddr, headers: &HeaderMap) -> IpAddr {
    let lines = headers.get_all(name(trust.header)).into_iter().rev();
    let hops = lines.flat_map(|line| from_right(line.as_bytes(), b',')).filter(|hop| !hop.is_empty());
    let addresses = hops.take(MOST_HOPS).map_while(|hop| match trust.header {
        ForwardingHeader::XForwardedFor => address(hop),
        ForwardingHeader::Forwarded => from_right(hop, b';').find_map(for_parameter).and_then(address),
    });
    let mut caller = proxy;
    for address in addresses {
        caller = address;
        if !AddressRange::any_holds(trust.proxies, address) {
            break;
        }
    }
    caller
}

/// Splits outside quotes. From the right, a quote that the caller left open cannot swallow a proxy's hop.
fn from_right(text: &[u8], separator: u8) -> impl Iterator<Item = &[u8]> {
    let mut rest = Some(text);
    iter::from_fn(move || {
        let (text, mut quoted) = (rest?, false);
        let cut = (0..text.len()).rev().find(|&at| {
            quoted ^= text[at] == b'"' && !(quoted && text[..at].ends_with(b"\\"));
            text[at] == separator && !quoted
        });
        rest = cut.map(|at| &text[..at]);
        Some(text[cut.map_or(0, |at| at + 1)..].trim_ascii())
    })
}

fn for_parameter(pair: &[u8]) -> Option<&[u8]> {
    let (name, value) = pair.split_at(pair.iter().position(|&byte| byte == b'=')?);
    name.trim_ascii().eq_ignore_ascii_case(b"for").then_some(&value[1..])
}

/// An address, perhaps in quotes or brackets, or with a port.
fn address(hop: &[u8]) -> Option<IpAddr> {
    let text = str::from_utf8(hop).ok()?.trim().trim_matches('"');
    let address: IpAddr = match text.strip_prefix('[') {
        Some(bracketed) => bracketed.split_once(']')?.0.parse().ok()?,
        None => {
            text.parse().ok().or_else(|| text.split_once(':')?.0.parse::<Ipv4Addr>().ok().map(Into::into))?
        }
    };
    Some(address.to_canonical())
}

#[cfg(test)]
mod tests {
    use http::HeaderValue;
    use proptest::{
        prelude::*,
        test_runner::{Config, RngAlgorithm, TestRng, TestRunner},
    };

    use super::{ForwardingHeader::*, *};

    fn arrival(kind: ForwardingHeader, peer: &str, lines: &[&[u8]]) -> Arrival {
        let proxies = ["10.0.0.0/8", " ::ffff:192.168.0.0/112"].map(|range| range.parse().unwrap());
        let headers = lines.iter().map(|line| (name(kind), HeaderValue::from_bytes(line).unwrap())).collect();
        Proxies::new("api").arrival(
            Trust { proxies: &proxies, header: kind },
            peer.parse().unwrap(),
            false,
            &headers,
        )
    }

    #[test]
    fn the_right_most_untrusted_hop_is_the_caller() {
        let cases: [(_, &[&[u8]], _); 14] = [
            (XForwardedFor, &[], "10.0.0.1"),
            (XForwardedFor, &[b"192.0.2.9, 192.0.2.1 ,\t192.168.3.4,,10.0.0.2"], "192.0.2.1"),
            (XForwardedFor, &[b"192.0.2.9", b"192.0.2.1:4711", b"10.0.0.2"], "192.0.2.1"),
            (XForwardedFor, &[b"2001:db8::1"], "2001:db8::1"),
            (XForwardedFor, &[b"[2001:DB8::1]:443"], "2001:db8::1"),
            (XForwardedFor, &[b"::ffff:192.0.2.1, ::ffff:10.0.0.2"], "192.0.2.1"),
            (XForwardedFor, &[b"192.0.2.9, unknown, 10.0.0.2"], "10.0.0.2"),
            (XForwardedFor, &[b"10.0.0.3, 10.0.0.2"], "10.0.0.3"),
            (Forwarded, &[b"for=192.0.2.9, proto=https; For=192.0.2.1;by=10.0.0.1"], "192.0.2.1"),
            (Forwarded, &[b"for=\"[2001:db8::1]:_port\"", b"for=\"10.0.0.2:80\""], "2001:db8::1"),
            (Forwarded, &[b"for=192.0.2.1;host=\"a,for=192.0.2.9;b\""], "192.0.2.1"),
            (Forwarded, &[b"for=192.0.2.1;host=\"a\\\";for=192.0.2.9;b=\\\"\\\\\""], "192.0.2.1"),
            (Forwarded, &[b"for=192.0.2.9, for=_hidden"], "10.0.0.1"),
            (Forwarded, &[b"for=192.0.2.9, proto=https"], "10.0.0.1"),
        ];
        for (kind, lines, expected) in cases {
            let Arrival { source, transport } = arrival(kind, "10.0.0.1", lines);
            assert_eq!((source.to_string().as_str(), transport), (expected, Transport::Proxy));
        }
    }

    #[test]
    fn an_unlisted_source_is_its_own_caller() {
        for (peer, expected) in [("192.0.2.7", Transport::Plain), ("127.0.0.1", Transport::Loopback)] {
            let Arrival { source, transport } = arrival(XForwardedFor, peer, &[b"192.0.2.1"]);
            assert_eq!((source.to_string().as_str(), transport), (peer, expected));
        }
    }

    #[test]
    fn nothing_that_a_caller_writes_hides_the_hop_that_its_proxy_appends() {
        let config = Config { cases: 1024, failure_persistence: None, ..Config::default() };
        let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
        let checked = runner.run(&r#"(["\\,;= é]|for=|10\.0\.0\.5|192\.0\.2\.9){0,12}"#, |sent| {
            for (kind, hop) in [(XForwardedFor, "192.0.2.1"), (Forwarded, "for=\"192.0.2.1:80\"")] {
                let source = arrival(kind, "10.0.0.1", &[format!("{sent}, {hop}").as_bytes()]).source;
                prop_assert_eq!(source.to_string(), "192.0.2.1");
            }
            Ok(())
        });
        checked.unwrap();
    }
}
