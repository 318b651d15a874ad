use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::Provider;
use crate::cli::Cli;
use crate::{Error, Result};

/// Names an agent, as the setting `agent` does.
///
/// ```
/// use longhorizon::AgentSpec;
///
/// let spec: AgentSpec = "ollama:qwen3:8b".parse()?;
/// assert_eq!(spec.to_string(), "ollama:qwen3:8b");
/// assert!("gpt".parse::<AgentSpec>().is_err());
/// # Ok::<(), longhorizon::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
#[non_exhaustive]
pub enum AgentSpec {
    /// `claude`, `codex`, `opencode`, `dsh`, `gemini-cli` or `qwen-code`, with an optional `:MODEL`.
    Cli(Cli, Option<String>),
    /// `acp:COMMAND`: any Agent Client Protocol agent.
    Acp(String),
    /// `PROVIDER:MODEL`: a model API, with our own tools.
    Api(Provider, String),
    /// `command:COMMAND`: any program that reads a prompt and prints a reply.
    Command(String),
    /// `a2a:URL`: an agent on another server, over the Agent2Agent protocol.
    A2a(String),
}

impl AgentSpec {
    /// Reads a role's list. `none`, alone, is the empty one.
    pub fn list(specs: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Vec<Self>> {
        match &Vec::from_iter(specs)[..] {
            [only] if only.as_ref().trim() == "none" => Ok(Vec::new()),
            specs => specs.iter().map(|spec| spec.as_ref().parse()).collect(),
        }
    }
}

impl Ord for AgentSpec {
    fn cmp(&self, other: &Self) -> Ordering {
        self.to_string().cmp(&other.to_string())
    }
}

impl PartialOrd for AgentSpec {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl FromStr for AgentSpec {
    type Err = Error;

    fn from_str(spec: &str) -> Result<Self> {
        let (kind, rest) = spec.trim().split_once(':').unwrap_or((spec.trim(), ""));
        let required = |what: &str| match rest.trim() {
            "" => Err(Error::invalid(format!(
                "the agent `{spec}` names no {what}: write {kind}:{}",
                what.to_uppercase()
            ))),
            rest => Ok(rest.to_owned()),
        };
        match (kind, kind.parse(), kind.parse()) {
            ("command", ..) => required("command").map(Self::Command),
            ("a2a", ..) => required("url").map(Self::A2a),
            ("acp", ..) => required("command").map(Self::Acp),
            // With a model, these two have always named the providers.
            ("gemini", ..) if !spec.contains(':') => Ok(Self::Cli(Cli::Gemini, None)),
            ("qwen", ..) if !spec.contains(':') => Ok(Self::Cli(Cli::Qwen, None)),
            (_, Ok(cli), _) => Ok(Self::Cli(cli, required("model").ok())),
            (_, _, Ok(provider)) => required("model").map(|model| Self::Api(provider, model)),
            _ => Err(Error::invalid(format!(
                "there is no agent `{kind}`: use one of {}, each with an optional :MODEL; \
                 PROVIDER:MODEL with one of {}; acp:COMMAND; a2a:URL; or command:COMMAND",
                listed(Cli::ALL),
                listed(Provider::ALL)
            ))),
        }
    }
}

fn listed(names: &[impl ToString]) -> String {
    names.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for AgentSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cli(cli, None) => write!(f, "{cli}"),
            Self::Cli(cli, Some(model)) => write!(f, "{cli}:{model}"),
            Self::A2a(url) => write!(f, "a2a:{url}"),
            Self::Acp(command) => write!(f, "acp:{command}"),
            Self::Api(provider, model) => write!(f, "{provider}:{model}"),
            Self::Command(command) => write!(f, "command:{command}"),
        }
    }
}

impl TryFrom<String> for AgentSpec {
    type Error = Error;

    fn try_from(spec: String) -> Result<Self> {
        spec.parse()
    }
}

impl From<AgentSpec> for String {
    fn from(spec: AgentSpec) -> Self {
        spec.to_string()
    }
}
