//! Our MCP settings, as a session takes them.

use std::collections::BTreeMap;

use agent_client_protocol::v1::schema::{
    EnvVariable, HttpHeader, McpCapabilities, McpServer as Server, McpServerHttp, McpServerStdio,
};
use lh_core::{Error, Result};

use crate::mcp::{McpServer, McpTransport};

/// A shorter value is a placeholder, and would match ordinary text.
const MIN_SECRET_BYTES: usize = 8;

pub(super) fn translate(servers: &BTreeMap<String, McpServer>) -> Result<Vec<Server>> {
    let translate = |(name, server): (&String, &McpServer)| {
        server.check_for_outside_agent(name)?;
        Ok(match server.transport(name)? {
            McpTransport::Stdio { command, args, env } => {
                let env = env.into_iter().map(|(name, value)| EnvVariable::new(name, value));
                Server::Stdio(McpServerStdio::new(name, command).args(args).env(env.collect()))
            }
            McpTransport::Http { url, headers } => {
                let headers = headers.into_iter().map(|(name, value)| HttpHeader::new(name, value));
                Server::Http(McpServerHttp::new(name, url).headers(headers.collect()))
            }
        })
    };
    servers.iter().map(translate).collect()
}

/// Every agent can start a server, but not all can reach one.
pub(super) fn check(servers: &[Server], capabilities: &McpCapabilities) -> Result<()> {
    servers.iter().try_for_each(|server| match server {
        Server::Http(server) if !capabilities.http => Err(Error::invalid(format!(
            "the agent cannot reach the MCP server `{}` over HTTP: give the server a `command`",
            server.name
        ))),
        _ => Ok(()),
    })
}

/// The keys among the servers' variables and headers. Agents log the requests that fail.
pub(super) fn secrets(servers: &[Server]) -> Vec<&str> {
    let settings = servers.iter().flat_map(|server| match server {
        Server::Stdio(server) => server.env.iter().map(|it| (&it.name, &it.value)).collect(),
        Server::Http(server) => server.headers.iter().map(|it| (&it.name, &it.value)).collect(),
        _ => Vec::new(),
    });
    settings
        .filter(|(name, _)| crate::is_literal_secret(name, ""))
        // The key follows a scheme such as `Bearer`.
        .filter_map(|(_, value)| value.split_whitespace().next_back())
        .filter(|key| key.len() >= MIN_SECRET_BYTES)
        .collect()
}
