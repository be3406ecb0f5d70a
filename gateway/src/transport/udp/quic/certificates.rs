//! What QUIC presents: the operator's certificate, or else one that browsers accept by its hash.

use std::{
    fmt,
    sync::Arc,
    time::{Duration, SystemTime},
};

use arc_swap::{ArcSwap, ArcSwapOption};
use muster_edge::Certificate;
use rcgen::{CertificateParams, DnType, KeyPair, PKCS_ECDSA_P256_SHA256};
use ring::digest::{SHA256, digest};
use rustls::{
    crypto::CryptoProvider,
    pki_types::PrivatePkcs8KeyDer,
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// How long each is served.
const TERM: Duration = DAY.saturating_mul(7);
/// It is valid this long before and after, for players' clocks. Browsers allow 14 days in all.
const MARGIN: Duration = DAY.saturating_mul(3);

pub(super) fn provider() -> CryptoProvider {
    #[allow(deprecated, reason = "ring is already here, and builds with a C compiler alone")]
    rustls::crypto::ring::default_provider()
}

pub(in crate::transport::udp) struct Certificates {
    operators: ArcSwapOption<Certificate>,
    /// The one being served, and the next.
    development: ArcSwap<[Development; 2]>,
}

impl Certificates {
    pub(in crate::transport::udp) fn new(now: SystemTime) -> Self {
        let development = ArcSwap::from_pointee([now, now + TERM].map(Development::new));
        Self { operators: ArcSwapOption::empty(), development }
    }

    pub(in crate::transport::udp) fn prefer(&self, operators: Option<Arc<Certificate>>) {
        self.operators.store(operators);
    }

    /// Moves on to the certificate for `now`, however far the clock has jumped.
    pub(in crate::transport::udp) fn renew(&self, now: SystemTime) {
        let [current, next] = &**self.development.load();
        if !current.serves_at(now) {
            let current = if next.serves_at(now) { next.clone() } else { Development::new(now) };
            let next = Development::new(current.from + TERM);
            self.development.store(Arc::new([current, next]));
        }
    }

    pub(in crate::transport::udp) fn hashes(&self) -> Vec<[u8; 32]> {
        if self.operators.load().is_some() {
            return Vec::new();
        }
        self.development.load().iter().map(Development::hash).collect()
    }
}

impl ResolvesServerCert for Certificates {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        match &*self.operators.load() {
            Some(certificate) => certificate.server().cert_resolver.resolve(hello),
            None => Some(self.development.load()[0].key.clone()),
        }
    }
}

impl fmt::Debug for Certificates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Certificates")
    }
}

#[derive(Clone)]
struct Development {
    from: SystemTime,
    key: Arc<CertifiedKey>,
}

impl Development {
    fn new(from: SystemTime) -> Self {
        let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).expect("the system has randomness");
        let mut params = CertificateParams::new(["localhost".to_owned()]).expect("the name is ASCII");
        params.distinguished_name.push(DnType::CommonName, "Muster development certificate");
        (params.not_before, params.not_after) = ((from - MARGIN).into(), (from + TERM + MARGIN).into());
        let certificate = params.self_signed(&key).expect("a new key can sign");
        let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
        let key =
            CertifiedKey::from_der(vec![certificate.into()], key, &provider()).expect("they are a pair");
        Self { from, key: Arc::new(key) }
    }

    /// A clock that is set back a little does not void the published hashes.
    fn serves_at(&self, now: SystemTime) -> bool {
        (self.from - DAY..self.from + TERM).contains(&now)
    }

    fn hash(&self) -> [u8; 32] {
        digest(&SHA256, &self.key.cert[0]).as_ref().try_into().expect("SHA-256 has 32 bytes")
    }
}

#[cfg(test)]
mod tests {
    use rustls::{client::danger::ServerCertVerifier, pki_types::UnixTime};
    use wtransport::tls::{Sha256Digest, client::ServerHashVerification};

    use super::*;

    /// The verifier applies WebTransport's rules: the hash, the dates, two weeks at most, and P-256.
    fn accepted(certificates: &Certificates, hashes: &[[u8; 32]], clock: SystemTime) -> bool {
        let served = &certificates.development.load()[0].key.cert[0];
        let clock = UnixTime::since_unix_epoch(clock.duration_since(SystemTime::UNIX_EPOCH).unwrap());
        let verifier = ServerHashVerification::new(hashes.iter().copied().map(Sha256Digest::new));
        verifier.verify_server_cert(served, &[], &"localhost".try_into().unwrap(), &[], clock).is_ok()
    }

    #[test]
    fn hashes_a_week_old_are_accepted_throughout_with_a_clock_two_days_off() {
        let start = SystemTime::UNIX_EPOCH + DAY * 20_000;
        let certificates = Certificates::new(start);
        let mut published = Vec::new();
        for day in 0..40 {
            let now = start + DAY * day;
            certificates.renew(now);
            published.push(certificates.hashes());
            let week_old = &published[day.saturating_sub(7) as usize];
            for clock in [now - DAY * 2, now, now + DAY * 2] {
                assert!(accepted(&certificates, week_old, clock), "day {day}");
            }
        }
        assert!(!accepted(&certificates, &published[0], start + DAY * 39));
        published.dedup();
        assert_eq!(published.len(), 6);
    }

    #[test]
    fn a_jump_of_the_clock_either_way_brings_a_valid_certificate() {
        let start = SystemTime::UNIX_EPOCH + DAY * 20_000;
        let certificates = Certificates::new(start);
        for now in [start + DAY * 100, start - DAY * 100] {
            assert!(!accepted(&certificates, &certificates.hashes(), now));
            certificates.renew(now);
            assert!(accepted(&certificates, &certificates.hashes(), now));
        }
    }
}
