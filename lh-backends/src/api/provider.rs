//! The providers, and what sets each apart.

use std::fmt;
use std::str::FromStr;

use lh_core::{Error, Result};

use super::schema::Format;
use crate::price::ANY_VENDOR;

/// Who serves a model. It is written and parsed as the first part of a SPEC, such as `openai`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Provider {
    /// `openai`: OpenAI, or another server of its Responses API.
    OpenAi,
    /// `anthropic`: Anthropic, or another server of its Messages API.
    Anthropic,
    /// `gemini`: Google's Gemini API.
    Gemini,
    /// `deepseek`: DeepSeek.
    DeepSeek,
    /// `qwen`: Alibaba's Model Studio.
    Qwen,
    /// `glm`: Z.ai.
    Glm,
    /// `openrouter`: OpenRouter.
    OpenRouter,
    /// `ollama`: an Ollama server.
    Ollama,
    /// `vllm`: a vLLM server.
    Vllm,
    /// `llamacpp`: llama.cpp's server.
    LlamaCpp,
    /// `compat`: any Chat Completions server. It has no default URL.
    Compat,
    /// `azure`: a resource of Azure OpenAI. The model is a deployment's name.
    Azure,
    /// `kimi`: Moonshot AI.
    Kimi,
    /// `xai`: xAI.
    Xai,
    /// `groq`: Groq.
    Groq,
    /// `mistral`: Mistral AI.
    Mistral,
    /// `lmstudio`: LM Studio's server.
    LmStudio,
}

/// One row of the table of providers.
pub(super) struct Profile {
    name: &'static str,
    pub(super) base_url: Option<&'static str>,
    pub(super) base_variables: &'static [&'static str],
    key_variables: &'static [&'static str],
    needs_key: bool,
    /// Its name in the table of prices.
    pub(super) vendor: Option<&'static str>,
    default_model: Option<&'static str>,
    pub(super) format: Format,
}

const HOSTED: Profile = Profile {
    name: "",
    base_url: None,
    base_variables: &[],
    key_variables: &[],
    needs_key: true,
    vendor: None,
    default_model: None,
    format: Format::AnyObject,
};
const SELF_HOSTED: Profile = Profile { needs_key: false, format: Format::Schema, ..HOSTED };

/// Holds a host, with or without a scheme and a port, where other variables hold a base URL.
pub(super) const OLLAMA_HOST: &str = "OLLAMA_HOST";
/// Holds a bearer token, where `ANTHROPIC_API_KEY` holds a key.
pub(super) const ANTHROPIC_AUTH_TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";
/// The same, beside `AZURE_OPENAI_API_KEY`.
pub(super) const AZURE_OPENAI_AD_TOKEN: &str = "AZURE_OPENAI_AD_TOKEN";
/// Groq's own client adds `/openai/v1` to it.
pub(super) const GROQ_BASE_URL: &str = "GROQ_BASE_URL";

impl Provider {
    /// Every provider.
    pub const ALL: &'static [Self] = &[
        Self::OpenAi,
        Self::Anthropic,
        Self::Gemini,
        Self::DeepSeek,
        Self::Qwen,
        Self::Glm,
        Self::OpenRouter,
        Self::Ollama,
        Self::Vllm,
        Self::LlamaCpp,
        Self::Compat,
        Self::Azure,
        Self::Kimi,
        Self::Xai,
        Self::Groq,
        Self::Mistral,
        Self::LmStudio,
    ];

    /// The variables that may hold its key. The first that is set is used.
    pub fn key_variables(self) -> &'static [&'static str] {
        self.profile().key_variables
    }

    /// Whether a model cannot be built without a key.
    pub fn needs_key(self) -> bool {
        self.profile().needs_key
    }

    /// A current model of known price, for when a key is found and no model is named.
    pub fn default_model(self) -> Option<&'static str> {
        self.profile().default_model
    }

    pub(super) fn profile(self) -> Profile {
        match self {
            Self::OpenAi => Profile {
                name: "openai",
                base_url: Some("https://api.openai.com/v1"),
                base_variables: &["OPENAI_BASE_URL"],
                key_variables: &["OPENAI_API_KEY"],
                vendor: Some("openai"),
                default_model: Some("gpt-6.1-sol"),
                format: Format::StrictSchema,
                ..HOSTED
            },
            Self::Anthropic => Profile {
                name: "anthropic",
                base_url: Some("https://api.anthropic.com"),
                base_variables: &["ANTHROPIC_BASE_URL"],
                key_variables: &["ANTHROPIC_API_KEY", ANTHROPIC_AUTH_TOKEN],
                vendor: Some("anthropic"),
                default_model: Some("claude-sonnet-5-5"),
                format: Format::StrictSchema,
                ..HOSTED
            },
            Self::Gemini => Profile {
                name: "gemini",
                base_url: Some("https://generativelanguage.googleapis.com"),
                base_variables: &["GOOGLE_GEMINI_BASE_URL"],
                key_variables: &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
                vendor: Some("google"),
                default_model: Some("gemini-3.8-flash"),
                format: Format::StrictSchema,
                ..HOSTED
            },
            Self::DeepSeek => Profile {
                name: "deepseek",
                base_url: Some("https://api.deepseek.com"),
                base_variables: &["DEEPSEEK_BASE_URL"],
                key_variables: &["DEEPSEEK_API_KEY"],
                vendor: Some("deepseek"),
                default_model: Some("deepseek-v4-pro"),
                ..HOSTED
            },
            Self::Qwen => Profile {
                name: "qwen",
                base_url: Some("https://dashscope.aliyuncs.com/compatible-mode/v1"),
                base_variables: &["DASHSCOPE_COMPATIBLE_BASE_URL"],
                key_variables: &["DASHSCOPE_API_KEY"],
                ..HOSTED
            },
            Self::Glm => Profile {
                name: "glm",
                base_url: Some("https://api.z.ai/api/paas/v4"),
                base_variables: &["ZAI_BASE_URL"],
                key_variables: &["ZAI_API_KEY"],
                vendor: Some("zai"),
                default_model: Some("glm-5.3"),
                ..HOSTED
            },
            Self::OpenRouter => Profile {
                name: "openrouter",
                base_url: Some("https://openrouter.ai/api/v1"),
                key_variables: &["OPENROUTER_API_KEY"],
                vendor: Some("openrouter"),
                default_model: Some("anthropic/claude-sonnet-5.5"),
                format: Format::StrictSchema,
                ..HOSTED
            },
            Self::Ollama => Profile {
                name: "ollama",
                base_url: Some("http://localhost:11434/v1"),
                base_variables: &["OLLAMA_BASE_URL", OLLAMA_HOST],
                key_variables: &["OLLAMA_API_KEY"],
                ..SELF_HOSTED
            },
            Self::Vllm => Profile {
                name: "vllm",
                base_url: Some("http://localhost:8000/v1"),
                base_variables: &["VLLM_BASE_URL"],
                key_variables: &["VLLM_API_KEY"],
                ..SELF_HOSTED
            },
            Self::LlamaCpp => Profile {
                name: "llamacpp",
                base_url: Some("http://localhost:8080/v1"),
                key_variables: &["LLAMA_API_KEY"],
                ..SELF_HOSTED
            },
            Self::Compat => Profile {
                name: "compat",
                base_variables: &["OPENAI_BASE_URL"],
                key_variables: &["LH_API_KEY", "OPENAI_API_KEY"],
                vendor: Some(ANY_VENDOR),
                ..SELF_HOSTED
            },
            Self::Azure => Profile {
                name: "azure",
                base_variables: &["AZURE_OPENAI_ENDPOINT"],
                key_variables: &["AZURE_OPENAI_API_KEY", AZURE_OPENAI_AD_TOKEN],
                vendor: Some("azure"),
                format: Format::StrictSchema,
                ..HOSTED
            },
            Self::Kimi => Profile {
                name: "kimi",
                base_url: Some("https://api.moonshot.ai/v1"),
                base_variables: &["MOONSHOT_BASE_URL", "MOONSHOT_API_BASE"],
                key_variables: &["MOONSHOT_API_KEY"],
                vendor: Some("moonshotai"),
                default_model: Some("kimi-k3"),
                ..HOSTED
            },
            Self::Xai => Profile {
                name: "xai",
                base_url: Some("https://api.x.ai/v1"),
                base_variables: &["XAI_BASE_URL", "XAI_API_BASE"],
                key_variables: &["XAI_API_KEY"],
                vendor: Some("x-ai"),
                default_model: Some("grok-4.7"),
                format: Format::StrictSchema,
                ..HOSTED
            },
            Self::Groq => Profile {
                name: "groq",
                base_url: Some("https://api.groq.com/openai/v1"),
                base_variables: &[GROQ_BASE_URL, "GROQ_API_BASE"],
                key_variables: &["GROQ_API_KEY"],
                vendor: Some("groq"),
                default_model: Some("openai/gpt-oss-120b"),
                ..HOSTED
            },
            Self::Mistral => Profile {
                name: "mistral",
                base_url: Some("https://api.mistral.ai/v1"),
                base_variables: &["MISTRAL_BASE_URL", "MISTRAL_API_BASE"],
                key_variables: &["MISTRAL_API_KEY"],
                vendor: Some("mistral"),
                default_model: Some("mistral-medium-latest"),
                ..HOSTED
            },
            Self::LmStudio => Profile {
                name: "lmstudio",
                base_url: Some("http://localhost:1234/v1"),
                base_variables: &["LM_STUDIO_API_BASE"],
                key_variables: &["LM_API_TOKEN"],
                ..SELF_HOSTED
            },
        }
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.profile().name)
    }
}

impl FromStr for Provider {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|provider| provider.profile().name == name).ok_or_else(
            || {
                let known: Vec<_> =
                    Self::ALL.iter().map(|provider| provider.profile().name).collect();
                Error::invalid(format!(
                    "unknown provider `{name}`: use one of {}",
                    known.join(", ")
                ))
            },
        )
    }
}
