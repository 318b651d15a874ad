//! How to reach a server, in the form of the usual `mcpServers` JSON.

use std::collections::BTreeMap;
use std::fmt;

use lh_core::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    /// The address of a server on streamable HTTP.
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    /// Headers for each request to it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
    /// The tools that planners and auditors get, in place of those that it marks as read-only.
    #[serde(skip_serializing_if = "Option::is_none")]
    observers: Option<Vec<String>>,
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
        let is_secret = |name: &str| {
            let name = name.to_lowercase();
            let words = ["key", "token", "secret", "password", "authorization", "cookie"];
            name.split(['_', '-']).any(|part| words.iter().any(|word| part.ends_with(word)))
        };
        let mut values = self.env.iter().chain(&self.headers);
        values.find(|(name, value)| is_secret(name) && !value.contains("${")).map(|it| &**it.0)
    }

    pub(crate) fn transport(&self, name: &str) -> Result<McpTransport> {
        let all = |values: &BTreeMap<String, String>| {
            values
                .iter()
                .map(|(key, value)| Ok((key.clone(), expand(value)?)))
                .collect::<Result<_>>()
        };
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
        let transport = || match (&self.command, &self.url) {
            _ if name.is_empty() || !name.chars().all(is_plain) => {
                Err(Error::invalid("its name may hold only letters, digits, _ and -"))
            }
            (Some(command), None) => Ok(McpTransport::Stdio {
                command: expand(command)?,
                args: self.args.iter().map(|arg| expand(arg)).collect::<Result<_>>()?,
                env: all(&self.env)?,
            }),
            (None, Some(url)) => {
                Ok(McpTransport::Http { url: expand(url)?, headers: all(&self.headers)? })
            }
            _ => Err(Error::invalid("give it either a `command` or a `url`")),
        };
        transport().map_err(|error| error.context(format!("the MCP server `{name}`")))
    }
}

fn expand(text: &str) -> Result<String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${")
        && let Some((reference, after)) = after.split_once('}')
    {
        let (name, default) =
            reference.split_once(":-").map_or((reference, None), |(name, it)| (name, Some(it)));
        // Anything else is the syntax of a script among the arguments.
        if !name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_') {
            expanded.extend([before, "${", reference, "}"]);
            rest = after;
            continue;
        }
        let value = std::env::var(name).ok().or(default.map(str::to_owned));
        expanded += before;
        expanded += &value.ok_or_else(|| Error::invalid(format!("set the variable {name}")))?;
        rest = after;
    }
    Ok(expanded + rest)
}

/// Leaves out arguments, the URL and values, which may hold keys.
impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpServer").field("command", &self.command).finish_non_exhaustive()
    }
}
