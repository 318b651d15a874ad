//! A live connection to one server.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use lh_core::{Access, CallContext, Error, Process, Result};
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{CallToolRequestParams, CallToolResult, PaginatedRequestParams, Tool};
use rmcp::service::{RunningService, ServiceError};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceExt};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::watch;

use super::McpTransport;

/// Long enough for `npx` to fetch a server first.
const START_TIMEOUT: Duration = Duration::from_mins(2);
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
    pub(super) async fn open(transport: McpTransport, cx: &CallContext) -> Result<Self> {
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

async fn connect(
    transport: McpTransport,
    cx: &CallContext,
    stderr: watch::Sender<Vec<u8>>,
) -> Result<(RunningService<RoleClient, ()>, Option<Box<dyn Process>>)> {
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
            let client = ().serve(transport).await;
            Ok((client.map_err(|error| Error::other(error.to_string()))?, Some(process)))
        }
        McpTransport::Http { url, headers } => {
            let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
            config.custom_headers = header_map(&headers)?;
            let client = ().serve(StreamableHttpClientTransport::from_config(config)).await;
            // The URL may hold a key.
            let hidden = |error: String| Error::other(error.replace(&url, "its URL"));
            Ok((client.map_err(|error| hidden(error.to_string()))?, None))
        }
    }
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
