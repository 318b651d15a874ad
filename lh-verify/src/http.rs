use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use async_trait::async_trait;
use lh_core::{Error, Result, Verdict, Verifier, VerifyContext};
use reqwest::redirect::Policy;
use reqwest::{Client, Url};

use crate::content::{Content, DEFAULT_MAX_BYTES, quote};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// Enough of an unwanted answer to show what went wrong.
const GLIMPSE_BYTES: usize = 1000;

/// Passes when a `GET` is answered with the expected status and body.
///
/// A server that cannot be reached fails, and a timeout is inconclusive. Redirects are not
/// followed. The request comes from this process, through the system's proxy unless the host is
/// loopback. Verdicts leave out the URL's password and query, which may hold keys.
///
/// ```
/// let verifier = lh_verify::HttpVerifier::new("http://localhost:8080/health")?
///     .with_status(200)
///     .with_body_containing("ready");
/// # Ok::<(), lh_core::Error>(())
/// ```
#[derive(Clone)]
pub struct HttpVerifier {
    client: Client,
    url: Url,
    status: Option<u16>,
    texts: Vec<String>,
    timeout: Duration,
    max_bytes: usize,
}

impl HttpVerifier {
    /// A verifier that expects any 2xx status from `url`.
    ///
    /// # Errors
    /// If `url` is not an `http` or `https` URL.
    pub fn new(url: impl AsRef<str>) -> Result<Self> {
        let invalid = |why: &dyn fmt::Display| {
            Error::invalid(format!(
                "an HTTP verifier needs a URL such as http://localhost:8080/health: {why}"
            ))
        };
        let url = Url::parse(url.as_ref()).map_err(|error| invalid(&error))?;
        // The server may be started again between verdicts, so no connection is kept.
        let builder = Client::builder().redirect(Policy::none()).pool_max_idle_per_host(0);
        let builder = match url.scheme() {
            "https" => builder,
            // Plain HTTP must also work on a machine that has no certificates.
            "http" => builder.tls_certs_only([]),
            _ => return Err(invalid(&"its scheme is neither http nor https")),
        };
        let client = if is_loopback(&url) { builder.no_proxy() } else { builder }
            .build()
            .map_err(|error| Error::other(format!("HTTP cannot be set up: {}", cause(error))))?;
        let (timeout, max_bytes) = (DEFAULT_TIMEOUT, DEFAULT_MAX_BYTES);
        Ok(Self { client, url, status: None, texts: Vec::new(), timeout, max_bytes })
    }

    /// Expects exactly this status.
    #[must_use]
    pub fn with_status(self, status: u16) -> Self {
        Self { status: Some(status), ..self }
    }

    /// Adds a text that the body must contain.
    #[must_use]
    pub fn with_body_containing(mut self, text: impl Into<String>) -> Self {
        self.texts.push(text.into());
        self
    }

    /// Sets how long the whole exchange may take. The default is 30 seconds.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Sets how much of the body is searched. The default is 16 MiB. Not finding a text in the
    /// start of a longer body is inconclusive.
    #[must_use]
    pub fn with_max_bytes(self, max_bytes: usize) -> Self {
        Self { max_bytes, ..self }
    }

    fn request(&self) -> String {
        format!("GET {}{}", self.url.origin().ascii_serialization(), self.url.path())
    }

    async fn judge(&self, expected: &str) -> reqwest::Result<Verdict> {
        let response = self.client.get(self.url.clone()).timeout(self.timeout).send().await?;
        let status = response.status();
        if !self.status.map_or(status.is_success(), |wanted| status == wanted) {
            let body = read(response, GLIMPSE_BYTES).await;
            let body = body.map_or_else(|_| "no whole body".to_owned(), |body| quote(&body.bytes));
            return Ok(Verdict::fail(format!("expected {expected}, but got {status} with {body}")));
        }
        let mut evidence = format!("{} answered {status}", self.request());
        if !self.texts.is_empty() {
            let body = read(response, self.max_bytes).await?;
            for text in &self.texts {
                let verdict = body.judge_contains("its body", text);
                evidence = format!("{evidence}; {verdict}");
                if !verdict.is_pass() {
                    return Ok(Verdict::new(verdict.outcome(), evidence));
                }
            }
        }
        Ok(Verdict::pass(evidence))
    }
}

async fn read(mut response: reqwest::Response, max_bytes: usize) -> reqwest::Result<Content> {
    let mut bytes = Vec::new();
    while bytes.len() <= max_bytes
        && let Some(chunk) = response.chunk().await?
    {
        bytes.extend_from_slice(&chunk);
    }
    Ok(Content::new(bytes, max_bytes))
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']', '.']);
    match host.parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

/// The innermost error, which is the one that says what happened.
fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn std::error::Error = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    cause.to_string()
}

#[async_trait]
impl Verifier for HttpVerifier {
    async fn verify(&self, _cx: &VerifyContext<'_>) -> Result<Verdict> {
        let status = self.status.map_or_else(|| "2xx".to_owned(), |status| status.to_string());
        let expected = format!("{} to answer {status}", self.request());
        Ok(match self.judge(&expected).await {
            Ok(verdict) => verdict,
            Err(error) if error.is_timeout() => Verdict::inconclusive(format!(
                "expected {expected}, but no whole answer came within {:?}",
                self.timeout
            )),
            Err(error) => Verdict::fail(format!(
                "expected {expected}, but the request failed: {}",
                cause(error)
            )),
        })
    }

    fn respects_access(&self) -> bool {
        true
    }
}

impl fmt::Debug for HttpVerifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpVerifier").field("request", &self.request()).finish_non_exhaustive()
    }
}
