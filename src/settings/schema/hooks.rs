//! The `[[hook]]` tables of `lh.toml`.

use schemars::JsonSchema;
use serde::de::{Deserializer, Error as _, IntoDeserializer};
use serde::{Deserialize, Serialize};

use super::forms;
use crate::hooks::On;

/// One hook. It needs exactly one of `deny`, `ask`, `replace`, `command`, `notify` and `policy`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct HookSettings {
    /// The moment at which it acts, or a list of them. A policy needs none: it acts before and after
    /// each step.
    #[serde(default, deserialize_with = "moments", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "forms::Names")]
    pub on: Vec<On>,
    /// It acts only if this regular expression matches one of the moment's texts.
    #[serde(rename = "match")]
    pub pattern: Option<String>,
    /// Among tool calls, it acts only on those of this tool.
    pub tool: Option<String>,
    /// Denies, for this reason.
    pub deny: Option<String>,
    /// Asks a person, for this reason.
    pub ask: Option<String>,
    /// Puts this text in place of each match.
    pub replace: Option<String>,
    /// A command that gets the moment as JSON, and rules on it.
    pub command: Option<String>,
    /// A command that gets the moment as JSON, and has no say.
    pub notify: Option<String>,
    /// A rule in plain words, against which an agent judges each step and its diff.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
}

fn moments<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<On>, D::Error> {
    let names = forms::one_or_more(input)?;
    if names.is_empty() {
        return Err(D::Error::custom("name at least one moment, such as \"before_step\""));
    }
    names.into_iter().map(|name| On::deserialize(name.into_deserializer())).collect()
}
