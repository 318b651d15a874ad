//! The variables that a command gets, and the keys that are kept from it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use lh_core::Command;

use super::filter::Filter;

/// A shorter value is a placeholder, and would match ordinary text.
const MIN_SECRET_BYTES: usize = 8;
const REDACTED: &str = "[redacted]";

const PROVIDER_KEYS: &[&str] = &[
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AZURE_OPENAI_AD_TOKEN",
    "AZURE_OPENAI_API_KEY",
    "BRAVE_API_KEY",
    "CEREBRAS_API_KEY",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CODEX_ACCESS_TOKEN",
    "CODEX_API_KEY",
    "COHERE_API_KEY",
    "DASHSCOPE_API_KEY",
    "DEEPSEEK_API_KEY",
    "FIREWORKS_API_KEY",
    "GEMINI_API_KEY",
    "GEMINI_CLI_CUSTOM_HEADERS",
    "GOOGLE_API_KEY",
    "GOOGLE_GENERATIVE_AI_API_KEY",
    "GROQ_API_KEY",
    "LH_API_KEY",
    "LLAMA_API_KEY",
    "LM_API_TOKEN",
    "MINIMAX_API_KEY",
    "MISTRAL_API_KEY",
    "MOONSHOT_API_KEY",
    "OLLAMA_API_KEY",
    "OPENAI_ADMIN_KEY",
    "OPENAI_API_KEY",
    "OPENAI_CUSTOM_HEADERS",
    "OPENCODE_API_KEY",
    "OPENROUTER_API_KEY",
    "PERPLEXITY_API_KEY",
    "TOGETHER_API_KEY",
    "VLLM_API_KEY",
    "XAI_API_KEY",
    "ZAI_API_KEY",
    "ZHIPUAI_API_KEY",
];

pub(crate) type VariableMap = BTreeMap<OsString, OsString>;

/// Where commands inherit their variables from, and which of them are keys.
#[derive(Clone, Default)]
pub(crate) struct Variables {
    pub(super) given: Option<VariableMap>,
    pub(super) added: VariableMap,
    pub(super) secret_names: Vec<OsString>,
    /// Commands get these, and their output does not show them.
    pub(super) redacted_names: Vec<OsString>,
}

impl Variables {
    pub(crate) fn inherited(&self) -> VariableMap {
        let mut variables = self.given.clone().unwrap_or_else(|| std::env::vars_os().collect());
        variables.extend(self.added.clone());
        variables
    }

    /// Redacts the keys that are inherited, and those set on `command`.
    pub(crate) fn redactor(&self, inherited: &VariableMap, command: &Command) -> Filter {
        let keys =
            (inherited.iter().chain(command.env().iter().map(|(name, value)| (name, value))))
                .filter(|(name, _)| self.is_secret(name) || self.redacted_names.contains(name))
                .map(|(_, value)| value.as_bytes().trim_ascii())
                .filter(|value| value.len() >= MIN_SECRET_BYTES);
        Filter::new(keys, REDACTED)
    }

    pub(super) fn for_command(
        &self,
        mut variables: VariableMap,
        command: &Command,
        folder: Option<&Path>,
        scratch: &Path,
    ) -> VariableMap {
        if !command.has_provider_keys() {
            variables.retain(|name, _| !self.is_secret(name));
        }
        // These answer an editor's questions for an MCP server, which are mostly for keys.
        variables.retain(|name, _| !name.as_bytes().starts_with(b"LH_INPUT_"));
        variables.extend(["TMPDIR", "TMP", "TEMP"].map(|name| (name.into(), scratch.into())));
        variables.extend(folder.map(|folder| ("PWD".into(), folder.into())));
        // Bytecode under a protected tests folder would fail the step.
        variables.entry("PYTHONDONTWRITEBYTECODE".into()).or_insert_with(|| "1".into());
        variables.extend(command.env().iter().cloned());
        variables
    }

    fn is_secret(&self, name: &OsStr) -> bool {
        PROVIDER_KEYS.iter().any(|key| name == *key)
            || self.secret_names.iter().any(|secret| name == secret)
    }
}
