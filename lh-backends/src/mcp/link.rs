//! A live connection to one server.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use lh_core::{Access, CallContext, Error, Process, Result};
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use rmcp::RoleClient;
use rmcp::model::{
    CallToolRequestParams, CallToolResult, PaginatedRequestParams, ProtocolVersion, Tool,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService, ServiceError,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::watch;

use super::McpTransport;
use crate::http;

/// Long enough for `npx` to fetch a server first.
const START_TIMEOUT: Duration = Duration::from_mins(2);
const MAX_REDIRECTS: usize = 10;
const MAX_PAGES: usize = 200;
const MAX_LINE_BYTES: usize = 32 << 20;
const KEPT_STDERR_BYTES: usize = 1000;

/// Dropping it ends the server's process.
pub(super) struct Link {
    client: RunningService<RoleClient, ()>,
    pub(super) tools: Vec<Tool>,
    stderr: watch::Receiver<Vec<u8>>,
    _process: Option<Box<dyn Process>>,
}

impl Link {
    pub(super) async fn open(transport: &McpTransport, cx: &CallContext) -> Result<Self> {
        let (sink, stderr) = watch::channel(Vec::new());
        let opening = async {
            let (client, process) = connect(transport, cx, sink).await?;
            let tools = list(&client).await.map_err(|error| Error::other(error.to_string()))?;
            Ok(Self { client, tools, stderr: stderr.clone(), _process: process })
        };
        let opened = tokio::time::timeout(START_TIMEOUT, opening).await;
        match opened.unwrap_or_else(|_| Err(Error::other("it did not answer in two minutes"))) {
            Ok(link) => Ok(link),
            Err(error) => Err(Error::other(format!("{error}{}", last_words(stderr).await))),
        }
    }

    pub(super) fn is_alive(&self) -> bool {
        !self.client.is_transport_closed()
    }

    pub(super) async fn call(
        &self,
        call: CallToolRequestParams,
    ) -> Result<CallToolResult, ServiceError> {
        self.client.call_tool(call).await
    }

    pub(super) async fn last_words(&self) -> String {
        last_words(self.stderr.clone()).await
    }
}

type Connection = (RunningService<RoleClient, ()>, Option<Box<dyn Process>>);

/// Servers of the protocol's 2026 version may know no handshake. Asking in their way first would
/// leave some older ones silent, so they are asked second.
async fn connect(
    transport: &McpTransport,
    cx: &CallContext,
    stderr: watch::Sender<Vec<u8>>,
) -> Result<Connection> {
    let refusal =
        match start(transport, ClientLifecycleMode::Initialize, cx, stderr.clone()).await? {
            Ok(connection) => return Ok(connection),
            Err(refusal) => refusal,
        };
    let newest =
        ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
    if !matches!(refusal, ClientInitializeError::ConnectionClosed(_))
        && let Ok(Ok(connection)) = start(transport, newest, cx, stderr).await
    {
        return Ok(connection);
    }
    Err(explain(refusal, transport))
}

/// The inner error is the server's answer, and the outer one a fault in starting it.
async fn start(
    transport: &McpTransport,
    lifecycle: ClientLifecycleMode,
    cx: &CallContext,
    stderr: watch::Sender<Vec<u8>>,
) -> Result<Result<Connection, ClientInitializeError>> {
    match transport {
        McpTransport::Stdio { command, args, env } => {
            // It outlives this call, and serves the executor too.
            let command = cx.command(command).with_args(args).with_access(Access::ReadWrite);
            let command = env.iter().fold(command, |it, (name, value)| it.with_env(name, value));
            let mut process = cx.environment()?.spawn(command).await?;
            let pipes = process.take_stdout().zip(process.take_stdin());
            let (output, input) = pipes.ok_or_else(|| Error::other("it has no pipes"))?;
            tokio::spawn(drain(process.take_stderr(), stderr));
            let transport =
                AsyncRwTransport::new_client(output, input).with_max_line_length(MAX_LINE_BYTES);
            let client = ().serve_with_lifecycle(transport, lifecycle).await;
            Ok(client.map(|client| (client, Some(process))))
        }
        McpTransport::Http { url, headers } => {
            let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
            config.custom_headers = header_map(headers)?;
            let transport = StreamableHttpClientTransport::with_client(http_client()?, config);
            Ok(().serve_with_lifecycle(transport, lifecycle).await.map(|client| (client, None)))
        }
    }
}

fn http_client() -> Result<reqwest::Client> {
    // A redirect to another server would carry the headers there.
    let redirects = Policy::custom(|next| {
        let is_same_server =
            next.previous().first().is_some_and(|it| it.origin() == next.url().origin());
        if is_same_server && next.previous().len() <= MAX_REDIRECTS {
            next.follow()
        } else {
            next.stop()
        }
    });
    let builder = http::trust_private_authorities(http::client()).redirect(redirects);
    // As in rmcp's own client: a connection whose stream was left unread would stall the next call.
    builder.pool_max_idle_per_host(0).build().map_err(|error| Error::other(error.to_string()))
}

fn explain(refusal: ClientInitializeError, transport: &McpTransport) -> Error {
    let why = match refusal {
        // Its own words name Rust's types.
        ClientInitializeError::TransportError { error, .. } => error.error.to_string(),
        other => other.to_string(),
    };
    let McpTransport::Http { url, .. } = transport else { return Error::other(why) };
    // The URL may hold a key.
    let mut why = why.replace(url, "its URL");
    if url.split('?').next().is_some_and(|path| path.trim_end_matches('/').ends_with("/sse")) {
        why +=
            ". The older SSE transport is not supported: use the server's streamable HTTP address";
    }
    Error::other(why)
}

fn header_map(headers: &BTreeMap<String, String>) -> Result<HashMap<HeaderName, HeaderValue>> {
    let header = |(name, value): (&String, &String)| {
        let header = name.parse().ok().zip(value.parse().ok());
        header.ok_or_else(|| Error::invalid(format!("the header `{name}` cannot be sent")))
    };
    headers.iter().map(header).collect()
}

/// Every page, until a cursor comes a second time.
async fn list(client: &RunningService<RoleClient, ()>) -> Result<Vec<Tool>, ServiceError> {
    let (mut tools, mut cursor) = (Vec::new(), None);
    let (mut names, mut cursors) = (HashSet::new(), HashSet::new());
    for _ in 0..MAX_PAGES {
        let request = PaginatedRequestParams::default().with_cursor(cursor);
        let page = client.list_tools(Some(request)).await?;
        tools.extend(page.tools.into_iter().filter(|tool| names.insert(tool.name.clone())));
        cursor = page.next_cursor.filter(|next| !next.is_empty() && cursors.insert(next.clone()));
        if cursor.is_none() {
            break;
        }
    }
    Ok(tools)
}

/// Reads a pipe to its end, so that the server never blocks on it, and keeps the last of it.
async fn drain(pipe: Option<Box<dyn AsyncRead + Send + Unpin>>, kept: watch::Sender<Vec<u8>>) {
    let Some(mut pipe) = pipe else { return };
    let mut piece = Vec::with_capacity(8192);
    while pipe.read_buf(&mut piece).await.is_ok_and(|read| read > 0) {
        kept.send_modify(|kept| {
            kept.append(&mut piece);
            kept.drain(..kept.len().saturating_sub(KEPT_STDERR_BYTES));
        });
    }
}

/// What a server that has failed said last. That may still be on its way.
async fn last_words(mut stderr: watch::Receiver<Vec<u8>>) -> String {
    let _ = tokio::time::timeout(Duration::from_secs(2), stderr.wait_for(|_| false)).await;
    match String::from_utf8_lossy(&stderr.borrow()).trim() {
        "" => String::new(),
        said => format!(". It said: {said}"),
    }
}
