//! Decides which addresses a model may reach, and follows redirects under the same rule.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use lh_core::{ToolError, ToolErrorKind};
use reqwest::{Client, ClientBuilder, Response, Url, header, redirect};

use crate::tools::{failed, invalid};

const MAX_REDIRECTS: u32 = 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// Where the web tools may go. By default that is public addresses only.
///
/// ```
/// use lh_backends::tools::web::{Fetch, WebAccess};
///
/// let fetch = Fetch::new(WebAccess::new().allowing("wiki.internal").allowing("localhost:3000"));
/// ```
#[derive(Clone, Debug, Default)]
pub struct WebAccess {
    allowed: Vec<String>,
    timeout: Option<Duration>,
}

impl WebAccess {
    /// Public addresses only.
    pub fn new() -> Self {
        Self::default()
    }

    /// Allows a private `HOST` or `HOST:PORT`, as a URL spells it. `*` allows them all.
    #[must_use]
    pub fn allowing(mut self, host: impl Into<String>) -> Self {
        self.allowed.push(host.into().trim().to_lowercase());
        self
    }

    /// Sets the time for one call. By default a page gets a minute, and a download ten.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    pub(super) async fn in_time<T>(
        &self,
        default: Duration,
        work: impl Future<Output = Result<T, ToolError>>,
    ) -> Result<T, ToolError> {
        let limit = self.timeout.unwrap_or(default);
        tokio::time::timeout(limit, work).await.unwrap_or_else(|_| {
            Err(ToolError::new(ToolErrorKind::Timeout, format!("it did not end in {limit:?}"))
                .with_hint("try another source"))
        })
    }

    /// The successful response that `url` leads to.
    pub(super) async fn get(&self, url: &str) -> Result<Response, ToolError> {
        let not_a_url = |error| invalid(format!("`{url}`: {error}"), "give a whole http(s) URL");
        let mut url = Url::parse(url.trim()).map_err(not_a_url)?;
        for _ in 0..=MAX_REDIRECTS {
            let client = self.client_for(&url).await?;
            let response = client.get(url.clone()).send().await.map_err(transport)?;
            let next = response.headers().get(header::LOCATION);
            let next =
                next.and_then(|next| url.join(&String::from_utf8_lossy(next.as_bytes())).ok());
            match (response.status(), next) {
                (status, Some(next)) if status.is_redirection() => url = next,
                (status, _) if status.is_success() => return Ok(response),
                (status, _) => {
                    let is_gone = matches!(status.as_u16(), 404 | 410);
                    let kind =
                        if is_gone { ToolErrorKind::NotFound } else { ToolErrorKind::Failed };
                    return Err(ToolError::new(kind, format!("{url} answered {status}")));
                }
            }
        }
        Err(failed(format!("it redirects more than {MAX_REDIRECTS} times")))
    }

    /// A client that connects only to the addresses that were checked, whatever DNS says next.
    async fn client_for(&self, url: &Url) -> Result<Client, ToolError> {
        let (Some(host), Some(port), "http" | "https") =
            (url.host_str(), url.port_or_known_default(), url.scheme())
        else {
            return Err(invalid(format!("`{url}` is not on the web"), "give an http(s) URL"));
        };
        let place = format!("{host}:{port}");
        let found = tokio::net::lookup_host(&place).await;
        let addresses: Vec<SocketAddr> =
            found.map_err(|error| failed(format!("cannot find {host}: {error}")))?.collect();
        let is_private = addresses.iter().any(|address| !is_public(address.ip()));
        if is_private && !self.allowed.iter().any(|it| ["*", host, &place].contains(&it.as_str())) {
            let message = format!("{place} is a private address, which the user has not allowed");
            return Err(ToolError::new(ToolErrorKind::Denied, message));
        }
        client(is_private).resolve_to_addrs(host, &addresses).build().map_err(transport)
    }
}

pub(super) fn client(is_private: bool) -> ClientBuilder {
    let builder = crate::http::trust_private_authorities(crate::http::client())
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(redirect::Policy::none());
    if is_private { builder.no_proxy() } else { builder }
}

pub(super) fn transport(error: reqwest::Error) -> ToolError {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
    failed(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
}

/// A body, read piece by piece up to a limit.
pub(super) struct Body {
    response: Response,
    max_bytes: u64,
    read: u64,
}

impl Body {
    pub(super) fn of(response: Response, max_bytes: u64) -> Self {
        Self { response, max_bytes, read: 0 }
    }

    pub(super) async fn next(&mut self) -> Result<Option<Vec<u8>>, ToolError> {
        let piece = self.response.chunk().await.map_err(transport)?;
        self.read += piece.as_ref().map_or(0, |piece| piece.len() as u64);
        if self.read > self.max_bytes {
            return Err(failed(format!("it is larger than the limit of {} bytes", self.max_bytes))
                .with_hint("try another source"));
        }
        Ok(piece.map(Into::into))
    }

    pub(super) async fn whole(mut self) -> Result<Vec<u8>, ToolError> {
        let mut bytes = Vec::new();
        while let Some(piece) = self.next().await? {
            bytes.extend(piece);
        }
        Ok(bytes)
    }
}

/// Whether an address is on the public internet, and not this machine's or a private network's.
#[doc(hidden)]
pub fn is_public(address: IpAddr) -> bool {
    let embedded = |high: u16, low: u16| {
        is_public(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into())
    };
    match address {
        IpAddr::V4(v4) => {
            let is_reserved = matches!(
                v4.octets(),
                [0 | 224.., ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]
            );
            !(is_reserved || v4.is_loopback() || v4.is_private() || v4.is_link_local())
        }
        IpAddr::V6(v6) => match v6.segments() {
            [0, 0, 0, 0, 0, 0xffff, high, low]
            | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
            | [0x2002, high, low, ..] => embedded(high, low),
            [0x2001, 0, ..] => false,
            [first, ..] => first & 0xe000 == 0x2000,
        },
    }
}
