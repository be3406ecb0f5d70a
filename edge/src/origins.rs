//! Which web pages may call.

use http::{HeaderMap, HeaderValue, header};
use reqwest::Url;

use crate::ConfigError;

const ANY: &str = "*";

/// The allowed origins, spelt as browsers send them.
pub struct Origins(Vec<String>);

impl Origins {
    /// Reads those that the setting `key` lists.
    pub fn new(key: &'static str, listed: &[String]) -> Result<Self, ConfigError> {
        let read = |text: &String| {
            origin(text.trim()).ok_or_else(|| {
                let problem = format!(
                    "{text:?} is no origin; write one like \"https://play.example.com\", with no path and no \
                     wildcard, or \"*\" alone for every page"
                );
                ConfigError::new(key, problem)
            })
        };
        listed.iter().map(read).collect::<Result<_, _>>().map(Self)
    }

    /// The request's origin, if it is allowed.
    pub fn allow(&self, headers: &HeaderMap) -> Option<HeaderValue> {
        let origin = headers.get(header::ORIGIN)?;
        self.lists(origin.as_bytes()).then(|| origin.clone())
    }

    /// Whether `origin`, as a browser sent it, is allowed.
    pub fn lists(&self, origin: &[u8]) -> bool {
        self.0.iter().any(|allowed| allowed == ANY || allowed.as_bytes() == origin)
    }
}

fn origin(text: &str) -> Option<String> {
    if text == ANY {
        return Some(ANY.into());
    }
    let url = Url::parse(text).ok()?;
    let (host, port) = (url.host_str()?, url.port().map(|port| format!(":{port}")).unwrap_or_default());
    let bare = matches!(url.path(), "" | "/") && url.query().is_none() && url.username().is_empty();
    (bare && !host.contains('*')).then(|| format!("{}://{host}{port}", url.scheme()))
}
