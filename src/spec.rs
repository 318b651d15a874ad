use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::api::Provider;
use crate::{Error, Result};

/// Names an agent, as `lh --agent` does.
///
/// ```
/// use longhorizon::AgentSpec;
///
/// let spec: AgentSpec = "ollama:qwen3:8b".parse()?;
/// assert_eq!(spec.to_string(), "ollama:qwen3:8b");
/// assert!("gpt".parse::<AgentSpec>().is_err());
/// # Ok::<(), longhorizon::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum AgentSpec {
    /// `PROVIDER:MODEL`: a model API, with our own tools.
    Api(Provider, String),
    /// `command:COMMAND`: any program that reads a prompt and prints a reply.
    Command(String),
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
        match (kind, kind.parse()) {
            ("command", _) => required("command").map(Self::Command),
            (_, Ok(provider)) => required("model").map(|model| Self::Api(provider, model)),
            (_, Err(_)) => {
                let providers: Vec<String> =
                    Provider::ALL.iter().map(Provider::to_string).collect();
                Err(Error::invalid(format!(
                    "there is no agent `{kind}`: use command:COMMAND, or PROVIDER:MODEL with one of {}",
                    providers.join(", ")
                )))
            }
        }
    }
}

impl fmt::Display for AgentSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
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
