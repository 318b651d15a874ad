//! The agent CLIs that are known by name. Each has one file, which says how to start it and turns
//! what it prints into common [events](event::Event).

mod agent;
mod charge;
mod claude;
mod codex;
mod dsh;
mod event;
mod follower;
mod gemini;
mod lineage;
mod opencode;
mod own_files;
mod qwen;
mod setup;

use std::fmt;
use std::str::FromStr;

use lh_core::{Error, Result};

pub use agent::CliAgent;

/// An agent CLI that a [`CliAgent`] can drive. It displays as the first part of a SPEC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cli {
    /// Claude Code.
    Claude,
    /// Codex.
    Codex,
    /// OpenCode.
    OpenCode,
    /// DeepSeek Harness.
    Dsh,
    /// Gemini CLI, as `gemini-cli`.
    Gemini,
    /// Qwen Code, as `qwen-code`.
    Qwen,
}

impl Cli {
    /// Every CLI.
    pub const ALL: &[Self] =
        &[Self::Claude, Self::Codex, Self::OpenCode, Self::Dsh, Self::Gemini, Self::Qwen];

    /// A command that installs it.
    pub fn install_hint(self) -> &'static str {
        match self {
            Self::Claude => "npm install -g @anthropic-ai/claude-code",
            Self::Codex => "npm install -g @openai/codex",
            Self::OpenCode => "npm install -g opencode-ai",
            Self::Dsh => "npm install -g --before=2026-08-25 @deepseek-ai/dsh@0.1.0-rc.8",
            Self::Gemini => "npm install -g @google/gemini-cli",
            Self::Qwen => "npm install -g @qwen-code/qwen-code",
        }
    }

    /// The name of its program.
    pub fn program(self) -> &'static str {
        match self {
            Self::Gemini => "gemini",
            Self::Qwen => "qwen",
            other => other.name(),
        }
    }

    /// The variables whose key it bills even if it has a login. The first that is set is used.
    pub fn keys_before_login(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"],
            Self::Codex => &["CODEX_API_KEY"],
            _ => &[],
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::OpenCode => "opencode",
            Self::Dsh => "dsh",
            // The shorter names are those of providers.
            Self::Gemini => "gemini-cli",
            Self::Qwen => "qwen-code",
        }
    }
}

impl fmt::Display for Cli {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Cli {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|cli| cli.name() == name).ok_or_else(|| {
            let known: Vec<_> = Self::ALL.iter().map(|cli| cli.name()).collect();
            Error::invalid(format!("there is no agent `{name}`: use one of {}", known.join(", ")))
        })
    }
}
