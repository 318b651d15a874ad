//! Lets a request through only with the token, and only from the workbench's own page.

use std::net::IpAddr;
use std::sync::Arc;

use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::refusal::Refusal;

const MAX_CAUSE_BYTES: usize = 1 << 20;
/// For all but the page itself: whatever a run's file holds, it can do nothing.
const INERT: &str = "default-src 'none'; sandbox";

pub(super) struct Guard {
    /// Hashes compare in constant time.
    token: blake3::Hash,
    is_loopback: bool,
}

impl Guard {
    pub(super) fn new(token: &str, address: IpAddr) -> Self {
        Self { token: blake3::hash(token.as_bytes()), is_loopback: address.is_loopback() }
    }

    fn admit(&self, request: &Request) -> Result<(), Refusal> {
        let text = |name| request.headers().get(name).map(|it| it.to_str().unwrap_or_default());
        let host = text(header::HOST).unwrap_or_default();
        if !host.parse().is_ok_and(|host| self.is_own(&host)) {
            return Err(Refusal(StatusCode::FORBIDDEN, "the Host is not this server's".into()));
        }
        if text(header::ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
            return Err(Refusal(StatusCode::FORBIDDEN, "the Origin is another site".into()));
        }
        let pairs = request.uri().query().unwrap_or_default().split('&');
        let mut tokens = (pairs.filter_map(|pair| pair.strip_prefix("token=")))
            .chain(text(header::AUTHORIZATION).and_then(|it| it.strip_prefix("Bearer ")));
        if tokens.any(|token| blake3::hash(token.as_bytes()) == self.token) {
            return Ok(());
        }
        let cause = "the token is missing or wrong: use the link that `lh web` printed";
        Err(Refusal(StatusCode::UNAUTHORIZED, cause.into()))
    }

    /// Any other name could be a stranger's, pointed at this address.
    fn is_own(&self, host: &Authority) -> bool {
        let address = host.host().trim_matches(['[', ']']).parse::<IpAddr>();
        host.host() == "localhost" || address.is_ok_and(|it| it.is_loopback() || !self.is_loopback)
    }
}

pub(super) async fn check(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match guard.admit(&request) {
        Ok(()) => with_cause(next.run(request).await).await,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in [
        ("cache-control", "no-store"),
        ("content-security-policy", INERT),
        ("referrer-policy", "same-origin"),
        ("x-content-type-options", "nosniff"),
        ("x-frame-options", "DENY"),
    ] {
        let entry = response.headers_mut().entry(HeaderName::from_static(name));
        entry.or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Gives the router's own refusals the form of ours.
async fn with_cause(response: Response) -> Response {
    let status = response.status();
    let kind = response.headers().get(header::CONTENT_TYPE);
    if !status.is_client_error() || kind.is_some_and(|kind| kind == "application/json") {
        return response;
    }
    let cause = to_bytes(response.into_body(), MAX_CAUSE_BYTES).await.unwrap_or_default();
    let cause =
        if cause.is_empty() { status.to_string() } else { String::from_utf8_lossy(&cause).into() };
    Refusal(status, cause).into_response()
}
