//! Ollama and LM Studio load a model with a window that is often far smaller than the model's, and
//! cut a longer conversation with no error. So they are asked for it, and it is kept to here.

use std::sync::OnceLock;

use lh_core::{Activity, Error, ErrorKind, Message, ModelRequest, Result};
use serde_json::{Value, json};

use super::Provider;
use super::transport::Transport;
use crate::json::{items_of, text_or_empty};

/// What Ollama gives a model on most machines.
const OLLAMA_DEFAULT_TOKENS: u64 = 4096;
/// Below this, there is little room for work beside a brief and the tools.
const ROOMY_TOKENS: u64 = 16_384;
/// Prose and code take more bytes for a token, so this leaves room for a reply.
const USUAL_BYTES_PER_TOKEN: u64 = 3;

pub(super) struct LoadedWindow {
    provider: Provider,
    /// Set once the server has told it, or is known not to.
    tokens: OnceLock<Option<u64>>,
}

impl LoadedWindow {
    /// There is none for a server that refuses a request which is too long.
    pub(super) fn of(provider: Provider) -> Option<Self> {
        let cuts_silently = matches!(provider, Provider::Ollama | Provider::LmStudio);
        cuts_silently.then(|| Self { provider, tokens: OnceLock::new() })
    }

    pub(super) fn tokens(&self) -> Option<u64> {
        self.tokens.get().copied().flatten()
    }

    /// Asks the server, unless that has been settled.
    pub(super) async fn learn(
        &self,
        model: &str,
        transport: &Transport,
        request: ModelRequest<'_>,
    ) {
        if self.tokens.get().is_some() {
            return;
        }
        let answer = match self.provider {
            Provider::Ollama => ask_ollama(model, transport).await,
            _ => ask_lm_studio(model, transport).await,
        };
        let Answer::Settled(tokens) = answer else { return };
        if self.tokens.set(tokens).is_ok()
            && let Some(tokens) = tokens.filter(|tokens| *tokens < ROOMY_TOKENS)
            && let Some(call) = request.call()
        {
            let advice = self.advice();
            let notice = format!("warning: {model} has a window of only {tokens} tokens. {advice}");
            call.report(Activity::Notice(notice));
        }
    }

    /// Refuses a request that the server would cut.
    pub(super) fn admit(&self, request: ModelRequest<'_>) -> Result<()> {
        let Some(window) = self.tokens() else { return Ok(()) };
        let messages = request.messages();
        let tokens_with = |messages| bytes_of(request, messages) / USUAL_BYTES_PER_TOKEN;
        if tokens_with(messages) <= window {
            return Ok(());
        }
        // No compaction shortens the first message.
        let least = tokens_with(&messages[..messages.len().min(1)]);
        let (kind, needed) = if least > window {
            (ErrorKind::Invalid, least)
        } else {
            (ErrorKind::ContextOverflow, tokens_with(messages))
        };
        let message = format!(
            "the request needs about {needed} tokens, and the model is loaded with a window of {window}. {}",
            self.advice()
        );
        Err(Error::new(kind, message).with_no_effect())
    }

    /// Whether the server may yet cut the request, since some text takes a token for each byte or two.
    pub(super) fn may_be_cut(&self, request: ModelRequest<'_>) -> bool {
        let window = self.tokens().unwrap_or(OLLAMA_DEFAULT_TOKENS);
        request.messages().len() > 1 && bytes_of(request, request.messages()) > window * 3 / 2
    }

    fn advice(&self) -> &'static str {
        match self.provider {
            Provider::Ollama => "Start Ollama with OLLAMA_CONTEXT_LENGTH=32768, or more",
            _ => "Load it in LM Studio with a context length of 32768, or more",
        }
    }
}

enum Answer {
    Settled(Option<u64>),
    /// The server is away, or has not loaded the model yet.
    AskAgain,
}

async fn ask_ollama(model: &str, transport: &Transport) -> Answer {
    let named = json!({ "model": model });
    let Ok(shown) = transport.look_up("/api/show", Some(&named)).await else {
        return Answer::AskAgain;
    };
    // A gateway has no such route, and a cloud model has its whole window.
    if shown.is_null() || shown["remote_host"].is_string() {
        return Answer::Settled(None);
    }
    // With no prompt this only loads the model, as our requests will, whatever another client chose.
    let _ =
        transport.look_up("/api/generate", Some(&json!({ "model": model, "stream": false }))).await;
    let running = transport.look_up("/api/ps", None).await.unwrap_or_default();
    let names = [model.to_lowercase(), format!("{}:latest", model.to_lowercase())];
    let is_ours = |entry: &&Value| {
        ["name", "model"]
            .iter()
            .any(|key| names.contains(&text_or_empty(&entry[key]).to_lowercase()))
    };
    let loaded = items_of(&running["models"]).iter().find(is_ours);
    // Older versions list no window.
    let in_modelfile = || {
        let mut lines = text_or_empty(&shown["parameters"]).lines();
        lines.find_map(|line| line.trim().strip_prefix("num_ctx")?.trim().parse().ok())
    };
    let tokens = loaded.and_then(|entry| tokens_in(&entry["context_length"])).or_else(in_modelfile);
    Answer::Settled(tokens.or(Some(OLLAMA_DEFAULT_TOKENS)))
}

async fn ask_lm_studio(model: &str, transport: &Transport) -> Answer {
    let Ok(listed) = transport.look_up("/api/v1/models", None).await else {
        return Answer::AskAgain;
    };
    if !listed["models"].is_array() {
        return Answer::Settled(None);
    }
    for entry in items_of(&listed["models"]) {
        for instance in items_of(&entry["loaded_instances"]) {
            if entry["key"] == model || instance["id"] == model {
                return Answer::Settled(tokens_in(&instance["config"]["context_length"]));
            }
        }
    }
    // The first request loads it.
    Answer::AskAgain
}

fn tokens_in(value: &Value) -> Option<u64> {
    value.as_u64().filter(|tokens| (1..u64::from(u32::MAX)).contains(tokens))
}

fn bytes_of(request: ModelRequest<'_>, messages: &[Message]) -> u64 {
    let tools = request.tools().iter().map(crate::react::spec_bytes).sum::<usize>();
    (request.system().len() + tools + messages.iter().map(Message::size).sum::<usize>()) as u64
}
