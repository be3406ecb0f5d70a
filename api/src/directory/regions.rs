//! Regions: where this service is, and where the studio's others are.

use std::collections::{BTreeMap, BTreeSet};

use axum::http::StatusCode;
use muster_shared::{
    Outcome,
    http::{Region, Regions},
};
use reqwest::Url;
use serde::{Deserialize, Serialize};

use crate::{
    ConfigError, Scope,
    app::State,
    fleet::Node,
    http::{Refusal, Reply, json},
    identity::Caller,
};

const NAME_BYTES: usize = 32;

/// The `[api.region]` table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RegionConfig {
    /// This service's region, in any letter case.
    pub name: String,
    /// The URLs of other services that have the same tenants and keys, by their regions.
    pub others: BTreeMap<String, String>,
}

impl Default for RegionConfig {
    fn default() -> Self {
        Self { name: "default".into(), others: BTreeMap::new() }
    }
}

impl RegionConfig {
    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        const OTHERS: &str = "api.region.others";
        check_name("api.region.name", &self.name)?;
        let mut names = BTreeSet::from([self.own()]);
        for (name, url) in &self.others {
            check_name(OTHERS, name)?;
            if !names.insert(canonical(name)) {
                let problem = format!(
                    "{name:?} is this service's own region or is listed twice (letter case is ignored); remove it"
                );
                return Err(ConfigError::new(OTHERS, problem));
            }
            if !Url::parse(url).is_ok_and(|url| is_plain(&url)) {
                let problem = format!(
                    "the URL of {name:?} must be like \"https://us.example.com\", with no user, query or fragment"
                );
                return Err(ConfigError::new(OTHERS, problem));
            }
        }
        Ok(())
    }

    pub(super) fn own(&self) -> String {
        canonical(&self.name)
    }

    /// This node's own, then those of the `fleet`, then the other services'.
    fn all(&self, fleet: &[Node]) -> Vec<Region> {
        let other = |(name, url): (&String, &String)| {
            (canonical(name), Some(url.trim().trim_end_matches('/').to_owned()))
        };
        let mut apis: BTreeMap<_, _> = self.others.iter().map(other).collect();
        apis.extend(
            fleet.iter().map(|node| node.region.clone()).chain([self.own()]).map(|name| (name, None)),
        );
        let mut regions: Vec<_> = apis.into_iter().map(|(name, api)| Region { name, api }).collect();
        regions.sort_by_cached_key(|region| (region.api.is_some(), region.name != self.own()));
        regions
    }

    pub(super) fn check_served_here(&self, name: &str) -> Result<(), Refusal> {
        let name = canonical(name);
        let detail = match self.all(&[]).into_iter().find(|region| region.name == name) {
            Some(Region { api: None, .. }) => return Ok(()),
            Some(Region { api: Some(api), .. }) => {
                format!("the region {name:?} is served at {api}; ask there")
            }
            None => format!("there is no region {name:?}; GET /v1/regions lists them"),
        };
        Err(Refusal::new(Outcome::NotFound, detail))
    }
}

pub(super) fn canonical(name: &str) -> String {
    name.trim().to_ascii_lowercase()
}

fn check_name(key: &'static str, name: &str) -> Result<(), ConfigError> {
    let is_word = name.trim().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if is_word && (1..=NAME_BYTES).contains(&name.trim().len()) {
        return Ok(());
    }
    let problem = format!(
        "{name:?} is no region name; use 1 to {NAME_BYTES} letters, digits, `-`, `_` and `.`, such as \"eu-west\""
    );
    Err(ConfigError::new(key, problem))
}

/// Every player is shown these URLs, so they may hold no secret.
fn is_plain(url: &Url) -> bool {
    let extras = [url.password(), url.query(), url.fragment()];
    matches!(url.scheme(), "http" | "https") && url.username().is_empty() && extras == [None; 3]
}

/// List the regions
#[utoipa::path(
    get, path = "/v1/regions", operation_id = "list_regions", tag = "regions",
    responses((status = 200, description = "Every region", body = Regions)),
    security(("publisher_key" = []), ("player_token" = [])),
)]
pub(super) async fn list(app: State, caller: Caller) -> Reply {
    caller.visitor(Scope::Browse)?;
    let nodes = app.fleet.as_ref().map(|fleet| fleet.nodes().borrow().clone()).unwrap_or_default();
    Ok(json(StatusCode::OK, &Regions { regions: app.settings().config.region.all(&nodes) }))
}
