//! Where requests go and with what key, and how to speak of both without giving a secret away.

use std::fmt;
use std::net::IpAddr;

use lh_core::{Error, ErrorKind, Result};
use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};

use super::Provider;
use super::secrets::Secrets;

const OLLAMA_PORT: u16 = 11434;
const QWEN_INTERNATIONAL: &str = "https://dashscope-intl.aliyuncs.com/compatible-mode/v1";

/// A key that can be sent in a header.
pub(super) struct Key {
    secret: SecretString,
    variable: Option<&'static str>,
}

impl Key {
    pub(super) fn new(key: String, variable: Option<&'static str>) -> Result<Self> {
        if !key.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            let source = variable.unwrap_or("the key");
            let message =
                format!("{source} holds a line break or a character outside ASCII: copy it again");
            return Err(Error::new(ErrorKind::Auth, message));
        }
        Ok(Self { secret: key.into(), variable })
    }
}

/// Where a dialect's requests go, below the base URL.
pub(super) struct Route {
    /// The version that the path belongs to. Without one, the base URL may name any.
    pub(super) version: Option<&'static str>,
    pub(super) path: String,
    pub(super) query: Option<(&'static str, &'static str)>,
}

/// The URL to post to. It displays without its user, password and query.
pub(super) struct Endpoint {
    pub(super) provider: Provider,
    pub(super) url: Url,
    pub(super) secrets: Secrets,
    key: Option<Key>,
}

impl Endpoint {
    pub(super) fn new(provider: Provider, mut url: Url, route: &Route, key: Option<Key>) -> Self {
        let secrets = Secrets::new(key.as_ref().map(|key| key.secret.expose_secret()), &url);
        url.set_path(&whole_path(provider, &url, route));
        if let Some((name, value)) = route.query
            && !url.query_pairs().any(|(given, _)| given == name)
        {
            url.query_pairs_mut().append_pair(name, value);
        }
        Self { provider, url, secrets, key }
    }

    /// The key, and the variable that it came from.
    pub(super) fn key(&self) -> Option<(&str, Option<&'static str>)> {
        self.key.as_ref().map(|key| (key.secret.expose_secret(), key.variable))
    }

    /// The address of a route of the server's own, beside its imitation of OpenAI's.
    pub(super) fn beside(&self, path: &str) -> Url {
        let own = self.url.path();
        let root = own.strip_suffix("/chat/completions").unwrap_or(own).trim_end_matches("/v1");
        let mut url = self.url.clone();
        url.set_path(&format!("{root}{path}"));
        url
    }

    /// Whether the server is another than the provider's default.
    pub(super) fn is_custom(&self) -> bool {
        default_at(self.provider, &self.url).is_none()
    }

    pub(super) fn is_loopback(&self) -> bool {
        let host = self.url.host_str().unwrap_or_default();
        match host.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
            Err(_) => host.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        }
    }

    /// The next step once the server has refused the key, or the lack of one.
    pub(super) fn key_advice(&self) -> String {
        let variables = self.provider.key_variables().join(" or ");
        match &self.key {
            Some(_) if self.provider == Provider::Qwen && !self.is_custom() => format!(
                "Check the key. One from outside China also needs its region's base URL, such as {QWEN_INTERNATIONAL}"
            ),
            Some(Key { variable: Some(name), .. }) => format!("Check the key in {name}"),
            Some(_) => format!("Check the key that was given in place of {variables}"),
            None => format!("Set {variables} to a key for this server"),
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&without_credentials(&self.url))
    }
}

/// The path of `route` below `base`, which may or may not end in a version.
fn whole_path(provider: Provider, base: &Url, route: &Route) -> String {
    let given = base.path().trim_end_matches('/');
    let path = route.path.as_str();
    // People often paste the whole endpoint as the base.
    if given.ends_with(path) {
        return given.to_owned();
    }
    // People give a resource's address, and its API lies below that.
    if provider == Provider::Azure && ["", "/openai"].contains(&given) {
        return format!("/openai/v1{path}");
    }
    if let Some(version) = route.version {
        let root = ["/v1", "/v1beta"].iter().find_map(|known| given.strip_suffix(known));
        return format!("{}/{version}{path}", root.unwrap_or(given));
    }
    match default_at(provider, base).filter(|default| default.path().starts_with(given)) {
        Some(default) => format!("{}{path}", default.path().trim_end_matches('/')),
        None if given.is_empty() => format!("/v1{path}"),
        // Gateways put the version anywhere in their paths, or nowhere.
        None => format!("{given}{path}"),
    }
}

/// The provider's default base URL, if that is on the same server as `url`.
fn default_at(provider: Provider, url: &Url) -> Option<Url> {
    Url::parse(provider.profile().base_url?).ok().filter(|default| default.origin() == url.origin())
}

pub(super) fn without_credentials(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

/// Errors name `source` and never quote `text`: in a faulty URL, any part may be a password.
pub(super) fn parse_base_url(text: &str, source: &str) -> Result<Url> {
    let invalid = |why: &dyn fmt::Display| {
        Error::invalid(format!(
            "{source} is not usable ({why}): write it like http://localhost:8080/v1"
        ))
    };
    let url = Url::parse(text.trim()).map_err(|error| invalid(&error))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(invalid(&"it must start with http:// or https://"));
    }
    let tail = [Some(url.path()), url.query(), url.fragment()];
    if tail.into_iter().flatten().any(|part| part.contains('@')) {
        return Err(invalid(&"percent-encode any @ after the host, and / ? # in a password"));
    }
    Ok(url)
}

/// The base URL that Ollama's own client means by `host`.
pub(super) fn ollama_base_url(host: &str) -> String {
    let host = host.trim_end_matches('/').trim_end_matches("/v1");
    let has_port = host.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    if host.contains("://") {
        format!("{host}/v1")
    } else if has_port {
        format!("http://{host}/v1")
    } else {
        format!("http://{host}:{OLLAMA_PORT}/v1")
    }
}
