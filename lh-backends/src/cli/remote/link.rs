//! JSON-RPC calls to an A2A server, and what their failures mean.

use std::time::Duration;

use a2a::{AgentCard, JsonRpcRequest, JsonRpcResponse, TRANSPORT_PROTOCOL_JSONRPC};
use lh_core::{Error, ErrorKind, Result, excerpt};
use reqwest::header::HeaderMap;
use reqwest::{Client, RequestBuilder, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;

const CARD_PATH: &str = ".well-known/agent-card.json";
const MAX_REPLY_BYTES: usize = 16 << 20;
const MAX_QUOTED_BYTES: usize = 300;
/// For any request but the one that may wait for the whole task.
pub(super) const PATIENCE: Duration = Duration::from_mins(1);

/// A server's JSON-RPC endpoint.
#[derive(Clone)]
pub(super) struct Link {
    client: Client,
    endpoint: Url,
    headers: HeaderMap,
    tenant: Option<String>,
}

impl Link {
    /// Reads the card at or under `url`, which names the endpoint.
    pub(super) async fn open(
        client: &Client,
        url: &Url,
        headers: &HeaderMap,
        patience: Duration,
    ) -> Result<Self> {
        let mut card = url.clone();
        if !url.path().ends_with(".json") {
            card.set_path(&format!("{}/{CARD_PATH}", url.path().trim_end_matches('/')));
        }
        let request = client.get(card.clone()).headers(headers.clone()).timeout(patience);
        let card: AgentCard = read(request, url).await.map_err(|error| match error.kind() {
            ErrorKind::Other => Error::invalid(format!("{card} is no A2A 1.0 card: {error}")),
            _ => error,
        })?;
        let interface = card.supported_interfaces.into_iter().find(|it| {
            it.protocol_binding == TRANSPORT_PROTOCOL_JSONRPC
                && it.protocol_version.starts_with('1')
        });
        let Some(interface) = interface else {
            return Err(Error::invalid(format!("{url} does not offer A2A 1.0 over JSON-RPC")));
        };
        let endpoint =
            url.join(&interface.url).map_err(|error| Error::invalid(error.to_string()))?;
        if endpoint.origin() != url.origin() && !headers.is_empty() {
            return Err(Error::invalid(format!(
                "the card at {url} names another server, {endpoint}, which would get your headers: name that one if you trust it"
            )));
        }
        let tenant = interface.tenant.filter(|tenant| !tenant.is_empty());
        Ok(Self { client: client.clone(), endpoint, headers: headers.clone(), tenant })
    }

    pub(super) async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        mut params: Value,
        patience: Option<Duration>,
    ) -> Result<T> {
        if let Some(tenant) = &self.tenant {
            params["tenant"] = tenant.as_str().into();
        }
        let mut request = self
            .client
            .post(self.endpoint.clone())
            .headers(self.headers.clone())
            .header(a2a::SVC_PARAM_VERSION, a2a::VERSION)
            .json(&JsonRpcRequest::new(1.into(), method, Some(params)));
        if let Some(patience) = patience {
            request = request.timeout(patience);
        }
        let response: JsonRpcResponse = read(request, &self.endpoint).await?;
        if let Some(error) = response.error {
            let said = excerpt(&error.message, MAX_QUOTED_BYTES);
            return Err(Error::other(format!("the remote agent refused ({}): {said}", error.code)));
        }
        serde_json::from_value(response.result.unwrap_or_default()).map_err(unreadable)
    }
}

async fn read<T: DeserializeOwned>(request: RequestBuilder, server: &Url) -> Result<T> {
    let server = server.origin().ascii_serialization();
    let failed = |error: reqwest::Error| {
        if error.is_connect() {
            Error::new(ErrorKind::Unreachable, format!("cannot reach the agent at {server}"))
        } else if error.is_timeout() {
            Error::new(ErrorKind::Timeout, format!("the agent at {server} did not answer in time"))
        } else {
            Error::new(ErrorKind::Transient, format!("the agent at {server} broke off"))
        }
    };
    let mut response = request.send().await.map_err(failed)?;
    let status = response.status();
    let answered = format!("the agent at {server} answered {status}");
    if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
        let advice = "give it an Authorization header in its `headers`";
        return Err(Error::new(ErrorKind::Auth, format!("{answered}: {advice}")));
    }
    if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS {
        return Err(Error::new(ErrorKind::Transient, answered));
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        body.extend(chunk);
        if body.len() > MAX_REPLY_BYTES {
            return Err(Error::other(format!("its reply is over {MAX_REPLY_BYTES} bytes")));
        }
    }
    serde_json::from_slice(&body).map_err(|error| {
        if status.is_success() { unreadable(error) } else { Error::other(answered) }
    })
}

fn unreadable(error: serde_json::Error) -> Error {
    let why = error.to_string();
    Error::other(format!("its reply cannot be read: {}", excerpt(&why, MAX_QUOTED_BYTES)))
}
