//! Finds the secrets of a run, and looks for them in a record.

use std::{collections::BTreeMap, fs, net::IpAddr, path::Path};

use base64::{Engine, prelude::*};

/// What begins each kind of credential: a publisher key, a player token, a lease, a report token, a grant
/// and a reservation.
pub(super) const PREFIXES: [&str; 6] = ["mk1.", "mp1.", "ml1.", "mr1.", "mg1.", "mv1."];
/// The JSON fields that hold a capability's key and the peers' own.
pub(super) const FIELDS: [&str; 2] = ["\"secret\":\"", "\"link_secret\":\""];

/// Each spelling of each secret, with where it came from.
#[derive(Default)]
pub(super) struct Secrets(BTreeMap<String, String>);

impl Secrets {
    pub(super) fn add(&mut self, kind: &str, secret: &str) {
        let mut spellings = vec![secret.to_owned()];
        if let Ok(bytes) = hex::decode(secret) {
            let listed = format!("{bytes:?}").trim_matches(['[', ']']).to_owned();
            spellings.extend([secret.to_uppercase(), listed.replace(' ', ""), listed]);
            spellings.extend([BASE64_STANDARD_NO_PAD.encode(&bytes), BASE64_URL_SAFE_NO_PAD.encode(&bytes)]);
        }
        self.0.extend(spellings.into_iter().map(|spelling| (spelling, kind.to_owned())));
    }

    pub(super) fn add_address(&mut self, ip: IpAddr) {
        let IpAddr::V4(v4) = ip else { panic!("the players use IPv4") };
        self.add("an address", &ip.to_string());
        self.add("an address", &format!("{:?}", v4.octets()));
    }

    /// Every key in every file of the secrets' folder.
    pub(super) fn add_files(&mut self, dir: &Path) {
        for file in fs::read_dir(dir).unwrap().map(Result::unwrap) {
            let (name, text) = (file.file_name(), fs::read_to_string(file.path()).unwrap());
            let keys = text.lines().flat_map(|line| line.split('#').next().unwrap().split(','));
            for key in keys.map(str::trim).filter(|key| !key.is_empty()) {
                self.add(name.to_str().unwrap(), key.trim_start_matches("whsec_"));
            }
        }
    }

    /// Every credential and capability in some HTTP traffic, and in the grants that it holds.
    pub(super) fn add_traffic(&mut self, traffic: &str) {
        for marker in PREFIXES.into_iter().chain(FIELDS) {
            for rest in traffic.split(marker).skip(1) {
                let secret =
                    rest.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next().unwrap();
                // Anything shorter is prose, such as an error that names the prefix.
                if secret.len() >= 16 {
                    self.add(marker, secret);
                }
                if let ("mg1.", Ok(grant)) = (marker, BASE64_URL_SAFE_NO_PAD.decode(secret)) {
                    self.add_traffic(&String::from_utf8_lossy(&grant));
                }
            }
        }
    }

    pub(super) fn has(&self, kind: &str) -> bool {
        self.0.values().any(|known| known == kind)
    }

    /// The kind of each secret in `record`, with the text that leads up to it.
    pub(super) fn leaks(&self, record: &str) -> Vec<(&str, String)> {
        let lead =
            |at: usize| String::from_utf8_lossy(&record.as_bytes()[at.saturating_sub(120)..at]).into_owned();
        self.0.iter().filter_map(|(secret, kind)| Some((kind.as_str(), lead(record.find(secret)?)))).collect()
    }
}
