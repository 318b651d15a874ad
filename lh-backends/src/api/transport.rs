//! Posts one request, and sorts the answer into a reply or a failure.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use lh_core::{Error, Result};
use reqwest::header::{ACCEPT, HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Certificate, Client, Proxy, Response, Url, redirect};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::time::timeout;

use super::Provider;
use super::body::Body;
use super::dialect::{Dialect, Fold, KeyHeader};
use super::endpoint::{Endpoint, without_credentials};
use super::failure::Failure;
use super::provider::AZURE_OPENAI_AD_TOKEN;
use super::schema::Ordered;
use super::server_error::ServerError;
use crate::http;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const IDLE_TIMEOUT: Duration = Duration::from_mins(5);
const LOOPBACK_IDLE_TIMEOUT: Duration = Duration::from_mins(20);
/// Keep-alives can go on for ever, so an attempt has a deadline too.
const MIN_DEADLINE: Duration = Duration::from_hours(1);

/// What a host adds to the HTTP side.
#[derive(Default)]
pub(super) struct HttpOptions {
    pub(super) headers: Vec<(String, SecretString)>,
    pub(super) proxy: Option<SecretString>,
    /// Each is PEM text.
    pub(super) root_certificates: Vec<Vec<u8>>,
}

/// The HTTP side of a model, which every dialect shares.
pub(super) struct Transport {
    pub(super) endpoint: Endpoint,
    client: Client,
    headers: HeaderMap,
    idle: Duration,
    ever_answered: AtomicBool,
}

impl Transport {
    pub(super) fn new(
        mut endpoint: Endpoint,
        dialect: &dyn Dialect,
        idle: Option<Duration>,
        options: &HttpOptions,
    ) -> Result<Self> {
        let mut headers = HeaderMap::new();
        headers.insert(ACCEPT, HeaderValue::from_static("text/event-stream, application/json"));
        for (name, value) in dialect.headers() {
            headers.insert(*name, HeaderValue::from_static(value));
        }
        if let Some((key, variable)) = endpoint.key() {
            let is_azure_key =
                endpoint.provider == Provider::Azure && variable != Some(AZURE_OPENAI_AD_TOKEN);
            let key_header = if is_azure_key {
                KeyHeader { name: "api-key", prefix: "" }
            } else {
                dialect.key_header(variable)
            };
            let mut value = HeaderValue::try_from(format!("{}{key}", key_header.prefix))
                .map_err(|error| Error::invalid(format!("the key cannot be sent: {error}")))?;
            value.set_sensitive(true);
            headers.insert(key_header.name, value);
        }
        for (name, secret) in &options.headers {
            let refuse = |part| {
                Error::invalid(format!(
                    "a header's {part} holds a character that HTTP does not allow"
                ))
            };
            let name = HeaderName::try_from(name).map_err(|_| refuse("name".to_owned()))?;
            let mut value = HeaderValue::try_from(secret.expose_secret().trim())
                .map_err(|_| refuse(format!("value (for {name})")))?;
            value.set_sensitive(true);
            headers.insert(name, value);
            endpoint.secrets.add(secret);
        }
        let default = if endpoint.is_loopback() { LOOPBACK_IDLE_TIMEOUT } else { IDLE_TIMEOUT };
        let idle = idle.unwrap_or(default);
        let client = client_for(&endpoint, options)?;
        Ok(Self { endpoint, client, headers, idle, ever_answered: AtomicBool::new(false) })
    }

    /// Sends `body`, and feeds the reply to `fold` until the turn is whole.
    pub(super) async fn exchange(&self, body: Value, fold: &mut dyn Fold) -> Result<(), Failure> {
        let deadline = MIN_DEADLINE.max(self.idle.saturating_mul(2));
        let attempt = async { Body::new(self.post(body).await?, self.idle).feed(fold).await };
        match timeout(deadline, attempt).await.unwrap_or(Err(Failure::Overdue(deadline))) {
            Err(Failure::Cut | Failure::Idle(_) | Failure::Overdue(_)) if fold.is_whole() => Ok(()),
            outcome => outcome,
        }
    }

    /// Asks a route [beside](Endpoint::beside) the model's. The answer is null unless it is JSON
    /// and a success.
    pub(super) async fn look_up(&self, path: &str, body: Option<&Value>) -> Result<Value> {
        let url = self.endpoint.beside(path);
        let request = match body {
            Some(body) => self.client.post(url).json(body),
            None => self.client.get(url),
        };
        let sent = request.headers(self.headers.clone()).timeout(self.idle).send().await;
        let response = sent.map_err(|error| Error::other(error.without_url().to_string()))?;
        if !response.status().is_success() {
            return Ok(Value::Null);
        }
        Ok(Body::new(response, self.idle).json().await.unwrap_or_default())
    }

    async fn post(&self, body: Value) -> Result<Response, Failure> {
        let request = self.client.post(self.endpoint.url.clone()).json(&Ordered::new(&body));
        drop(body);
        let sending = timeout(self.idle, request.headers(self.headers.clone()).send());
        let response = sending.await.map_err(|_| Failure::Idle(self.idle))?.map_err(|error| {
            Failure::Connection { error, ever_answered: self.ever_answered.load(Ordering::Relaxed) }
        })?;
        self.ever_answered.store(true, Ordering::Relaxed);
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let headers = response.headers().clone();
        let target =
            headers.get(LOCATION).and_then(|to| response.url().join(to.to_str().ok()?).ok());
        if let Some(target) = target
            && status.is_redirection()
        {
            return Err(Failure::Redirect(without_credentials(&target)));
        }
        let start = Body::new(response, self.idle).start_of_error().await;
        Err(ServerError::refusal(status.as_u16(), &headers, &start).into())
    }
}

fn read_proxy(url: &str) -> Result<Proxy> {
    // The client would pass over a proxy of an unknown scheme, and connect directly.
    let is_known = |url: &Url| matches!(url.scheme(), "http" | "https" | "socks5" | "socks5h");
    let proxy = Url::parse(url).ok().filter(is_known).and_then(|url| Proxy::all(url).ok());
    // The address may hold a password, so the error leaves it out.
    proxy.ok_or_else(|| Error::invalid("the proxy must be an http, https, socks5 or socks5h URL"))
}

fn read_certificates(pem: &[u8]) -> Result<Vec<Certificate>> {
    let found = Certificate::from_pem_bundle(pem).ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| Error::invalid("the root certificates are no certificates in PEM form"))
}

fn client_for(endpoint: &Endpoint, options: &HttpOptions) -> Result<Client> {
    let proxy = options.proxy.as_ref().map(|url| read_proxy(url.expose_secret())).transpose()?;
    let mut authorities = Vec::new();
    for pem in &options.root_certificates {
        authorities.extend(read_certificates(pem)?);
    }
    let builder = || {
        let mut builder = http::client().connect_timeout(CONNECT_TIMEOUT);
        if endpoint.is_loopback() {
            builder = builder.no_proxy();
        }
        if endpoint.url.scheme() == "https" || !endpoint.is_loopback() {
            builder = http::trust_private_authorities(builder);
        }
        if let Some(proxy) = &proxy {
            builder = builder.proxy(proxy.clone());
        }
        builder = builder.tls_certs_merge(authorities.clone());
        // A redirect could carry the key to another server.
        builder.redirect(redirect::Policy::none())
    };
    let without_certificates = || builder().tls_certs_only([]).build();
    let client = match endpoint.url.scheme() {
        "http" if endpoint.is_loopback() => without_certificates(),
        // Only a proxy could need them.
        "http" => builder().build().or_else(|_| without_certificates()),
        _ => builder().build(),
    };
    client.map_err(|error| {
        let cause = std::error::Error::source(&error).unwrap_or(&error).to_string();
        Error::invalid(format!(
            "cannot set up TLS for {endpoint}: {cause}. Install the system's CA certificates, or \
             set SSL_CERT_FILE"
        ))
    })
}
