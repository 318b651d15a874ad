//! How to reach a server, in the form of the usual `mcpServers` JSON.

use std::collections::BTreeMap;
use std::fmt;

use lh_core::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{expand_variables, is_literal_secret, variables_named_in};

/// A script that runs its arguments in the folder `$0`.
pub(crate) const IN_FOLDER: &str = r#"cd -- "$0" >/dev/null && exec "$@""#;

/// One entry of `mcpServers`: a `command` with `args` and `env`, or a `url` with `headers`.
///
/// Any value may hold `${NAME}` or `${NAME:-default}`, which is read from the environment when the
/// server is used. Write keys that way: settings are stored with a run.
///
/// ```
/// use lh_backends::mcp::McpServer;
///
/// let json = r#"{"command": "npx", "args": ["@playwright/mcp"]}"#;
/// let server: McpServer = serde_json::from_str(json)?;
/// assert_eq!(server, McpServer::stdio("npx").with_args(["@playwright/mcp"]));
/// # Ok::<(), lh_core::Error>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct McpServer {
    /// The program of a server on stdio.
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
    /// Its arguments.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    args: Vec<String>,
    /// Its further variables.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    env: BTreeMap<String, String>,
    /// The folder that it runs in. By default, and for a relative one, that starts at the workspace.
    #[serde(skip_serializing_if = "Option::is_none")]
    cwd: Option<String>,
    /// The address of a server on streamable HTTP.
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    /// Headers for each request to it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
    /// The tools that planners and auditors get, in place of those that it marks as read-only.
    #[serde(skip_serializing_if = "Option::is_none")]
    observers: Option<Vec<String>>,
    /// The tools that no role gets. Only an agent on a model API can do without some.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    disabled_tools: Vec<String>,
    /// The time for one call by an agent on a model API. Other agents keep their own.
    #[serde(skip_serializing_if = "Option::is_none")]
    timeout_seconds: Option<u32>,
}

/// A server's settings, with their variables filled in. It has no `Debug`, as it may hold keys.
pub(crate) enum McpTransport {
    Stdio { command: String, args: Vec<String>, env: BTreeMap<String, String> },
    Http { url: String, headers: BTreeMap<String, String> },
}

impl McpServer {
    /// A server that is a program, spoken to on its standard input and output.
    pub fn stdio(command: impl Into<String>) -> Self {
        Self { command: Some(command.into()), ..Self::default() }
    }

    /// A server on streamable HTTP.
    pub fn http(url: impl Into<String>) -> Self {
        Self { url: Some(url.into()), ..Self::default() }
    }

    /// Adds arguments for its program.
    #[must_use]
    pub fn with_args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets a variable for its program.
    #[must_use]
    pub fn with_env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Sets a header for its requests.
    #[must_use]
    pub fn with_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.insert(name.into(), value.into());
        self
    }

    /// Names the tools that only observe, in place of those that it marks as read-only.
    #[must_use]
    pub fn with_observers(self, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { observers: Some(tools.into_iter().map(Into::into).collect()), ..self }
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn observes(&self, tool: &str) -> Option<bool> {
        self.observers.as_ref().map(|observers| observers.iter().any(|name| name == tool))
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn offers(&self, tool: &str) -> bool {
        !self.disabled_tools.iter().any(|name| name == tool)
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn timeout(&self) -> Option<std::time::Duration> {
        self.timeout_seconds.map(|seconds| std::time::Duration::from_secs(seconds.into()))
    }

    /// Checks that an outside agent, which takes a server with all of its tools, may have this one.
    ///
    /// # Errors
    /// If some of its tools are disabled.
    pub(crate) fn check_for_outside_agent(&self, name: &str) -> Result<()> {
        if self.disabled_tools.is_empty() {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "the MCP server `{name}` has `disabledTools`, and an outside agent takes a server whole: \
             remove that key, or use a model API"
        )))
    }

    /// Checks, without starting it, that the server can be used under `name`.
    ///
    /// # Errors
    /// If the name cannot be part of a tool's, a variable is not set, or the server has not
    /// exactly one of a command and a URL.
    pub fn check(&self, name: &str) -> Result<()> {
        self.transport(name).map(drop)
    }

    /// The first variable or header that looks like a key and is written out in full.
    pub fn literal_secret(&self) -> Option<&str> {
        let mut values = self.env.iter().chain(&self.headers);
        values.find(|(name, value)| is_literal_secret(name, value)).map(|it| &**it.0)
    }

    /// The variables from which it takes what looks like a key.
    pub fn key_variables(&self) -> Vec<String> {
        let is_key = |name: &str| is_literal_secret(name, "");
        let named = self.env.iter().chain(&self.headers).map(|(name, value)| (&**name, value));
        let unnamed = self.args.iter().chain(&self.url).map(|value| ("", value));
        let mut keys = Vec::new();
        for (name, value) in named.chain(unnamed) {
            let variables = variables_named_in(value).into_iter();
            keys.extend(variables.filter(|variable| is_key(name) || is_key(variable)));
        }
        keys
    }

    /// Few agents can be told a server's folder, so a shell goes there first.
    fn command_line(&self, command: &str) -> Result<(String, Vec<String>)> {
        let program = expand_variables(command)?;
        let args = self.args.iter().map(|arg| expand_variables(arg)).collect::<Result<Vec<_>>>()?;
        let Some(folder) = &self.cwd else { return Ok((program, args)) };
        let start = ["-c".into(), IN_FOLDER.into(), expand_variables(folder)?, program];
        Ok(("sh".into(), start.into_iter().chain(args).collect()))
    }

    pub(crate) fn transport(&self, name: &str) -> Result<McpTransport> {
        let all = |values: &BTreeMap<String, String>| {
            values
                .iter()
                .map(|(key, value)| Ok((key.clone(), expand_variables(value)?)))
                .collect::<Result<_>>()
        };
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
        let transport = || match (&self.command, &self.url) {
            _ if name.is_empty() || !name.chars().all(is_plain) => {
                Err(Error::invalid("its name may hold only letters, digits, _ and -"))
            }
            (Some(command), None) => {
                let (command, args) = self.command_line(command)?;
                Ok(McpTransport::Stdio { command, args, env: all(&self.env)? })
            }
            (None, Some(url)) => {
                Ok(McpTransport::Http { url: expand_variables(url)?, headers: all(&self.headers)? })
            }
            _ => Err(Error::invalid("give it either a `command` or a `url`")),
        };
        transport().map_err(|error| error.context(format!("the MCP server `{name}`")))
    }
}

/// Leaves out arguments, the URL and values, which may hold keys.
impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpServer").field("command", &self.command).finish_non_exhaustive()
    }
}
