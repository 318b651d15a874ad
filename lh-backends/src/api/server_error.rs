//! Errors that a server reports: by provider and body first, and by status second.

use std::time::Duration;

use lh_core::{Error, ErrorKind};
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::endpoint::Endpoint;
use super::headers::ANTHROPIC_WORKSPACE_ID;
use super::{Provider, delay};
use crate::json::{items_of, text_of};
use crate::text;

const QUOTA_CODES: &[&str] = &[
    "credit_balance_exhausted",
    "billing_not_active",
    "billing_error",
    "arrearage",
    "enforced_spend_limit_reached",
    "usage_limit_reached",
    "exceeded_current_quota_error",
    "blocked_api_access",
    "budget_exceeded",
];
const QUOTA_PHRASES: &[&str] = &[
    "credit balance is too low",
    "api usage limits",
    "free-models-per-day",
    "used all available credits",
];
const GLM_QUOTA_CODES: &[&str] = &["1113", "1308"];
/// A 429 that asks for a longer wait is a usage limit, whatever it is called.
const LONGEST_RETRY: Duration = Duration::from_mins(5);
const OVERFLOW_CODES: &[&str] = &["context_length_exceeded", "exceed_context_size_error"];
const GLM_OVERFLOW_CODES: &[&str] = &["1261"];
/// For servers whose overflow has no code of its own. Only an error's message is searched.
const OVERFLOW_PHRASES: &[&str] = &[
    "maximum context length is",
    "exceeds the context window",
    "prompt is too long",
    "prompt too long",
    "exceed context limit",
    "exceeds the maximum number of tokens allowed",
    "range of input length should be",
    "prompt exceeds max length",
    "exceeds the available context size",
    "context the overflows",
    "exceeded model token limit",
    "longer than the model's context length",
    "longer than the context length",
    "greater than the context length",
    "exceeds the context length",
    "reached context length",
    "context size has been exceeded",
    "input is too long",
    "maximum prompt length is",
    "too large for model with",
    "reduce the length of the messages",
    // Anthropic's limits on images, which a shorter history also cures.
    "many-image requests",
    "too much media",
];
/// How servers refuse reasoning that was sent back to them.
const REASONING_PHRASES: &[&str] = &[
    "invalid `signature`",
    "invalid signature",
    "thinking.signature",
    "`redacted_thinking` block",
    "cannot be modified",
    "bound to a different conversation",
    "thought signature",
    "thought_signature",
    "items are not persisted",
    "without its required",
    "could not be verified",
];
/// The model wrote a call or JSON that the server could not read, and may do better next time.
const BOTCHED_CODES: &[&str] = &["tool_use_failed", "json_validate_failed", "output_parse_failed"];
const BOTCHED_PHRASES: &[&str] =
    &["error parsing tool call", "failed to parse tool call", "failed to parse input at pos"];
/// A filter has declined this conversation, and may pass another.
const FILTER_CODES: &[&str] =
    &["content_filter", "content_policy_violation", "invalid_prompt", "data_inspection_failed"];
const FILTER_PHRASES: &[&str] =
    &["content exists risk", "content filtering policy", "input was flagged"];

const TRY_COMPAT: &str = "Check the model's name and the base URL. `openai:` speaks the Responses \
                          API: for a Chat Completions server, use `compat:`";

/// An error in the server's own terms.
pub(super) struct ServerError {
    /// The reply's status or, for an error inside a 200, the status that it stands for.
    status: u16,
    in_reply: bool,
    unbilled: bool,
    codes: Vec<String>,
    message: String,
    parameter: String,
    retry_after: Option<Duration>,
    should_retry: Option<bool>,
    is_key_excused: bool,
}

impl ServerError {
    /// A reply with an error status.
    pub(super) fn refusal(status: u16, headers: &HeaderMap, body: &[u8]) -> Self {
        let text = String::from_utf8_lossy(body);
        let body = serde_json::from_str(&text).unwrap_or_else(|_| match text.trim() {
            page if page.starts_with('<') => "an HTML page".into(),
            text => text.into(),
        });
        let should_retry = headers.get("x-should-retry").and_then(|value| value.to_str().ok());
        let reported = Self::read(&body);
        Self {
            status,
            in_reply: false,
            // A gateway that tires of waiting leaves the model at work.
            unbilled: !matches!(status, 504 | 524),
            retry_after: delay::in_headers(headers).or(reported.retry_after),
            should_retry: should_retry.and_then(|value| value.trim().parse().ok()),
            ..reported
        }
    }

    /// The error that `value` holds in place of a reply or an event, if it holds one.
    pub(super) fn within(value: &Value, unbilled: bool) -> Option<Self> {
        let value = value.get(0).unwrap_or(value);
        let error = &value["error"];
        let is_error = error.as_object().is_some_and(|error| !error.is_empty())
            || text_of(error).is_some()
            || value["object"] == "error"
            || value["type"] == "error";
        is_error.then(|| Self { unbilled, ..Self::read(value) })
    }

    /// Reads `body`, which is known to be an error that came inside a 200.
    pub(super) fn read(body: &Value) -> Self {
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
        let metadata = &error["metadata"];
        let codes = [
            &error["code"],
            &error["type"],
            &error["status"],
            &error["status_code"],
            &metadata["error_type"],
        ];
        let details = items_of(&error["details"]);
        let reasons = details.iter().map(|detail| &detail["reason"]);
        let violations = details.iter().flat_map(|detail| items_of(&detail["violations"]));
        let codes = (codes.into_iter().chain([&error["details"]["error_code"]]).chain(reasons))
            .chain(violations.map(|violation| &violation["quotaId"]));
        let mut codes: Vec<_> = codes.map(|code| plain(code).to_lowercase()).collect();
        let mut message = plain(error.get("message").or(error.get("detail")).unwrap_or(error));
        if let Some(upstream) = text_of(&metadata["raw"]) {
            message = format!("{message}: {upstream}");
        }
        codes.extend(codes_quoted_in(&message));
        let retry_after = if is_daily_quota(&codes) {
            // The short delay that comes with it is of no use.
            delay::until_pacific_midnight()
        } else {
            delay::in_error(error, &message.to_lowercase())
        };
        Self {
            status: codes.iter().find_map(|code| status_of(code)).unwrap_or(500),
            in_reply: true,
            unbilled: false,
            codes,
            message,
            parameter: plain(&error["param"]),
            retry_after,
            should_retry: None,
            is_key_excused: false,
        }
    }

    /// Once a conversation has had an answer, a 403 is more likely about this request, as from a
    /// firewall, than about the key. If it is the key, the next conversation's first request says so.
    pub(super) fn excuse_key(&mut self) {
        self.is_key_excused = true;
    }

    /// Whether the request was turned down, unbilled, in words that include one of `names`.
    pub(super) fn objects_to(&self, names: &[&str]) -> bool {
        self.unbilled
            && matches!(self.status, 400 | 404 | 422)
            && (self.says(names) || names.iter().any(|name| self.parameter.starts_with(name)))
    }

    /// Whether the request was turned down, unbilled, for the reasoning that it sent back.
    pub(super) fn objects_to_reasoning(&self) -> bool {
        self.objects_to(REASONING_PHRASES)
            || (self.unbilled && self.has_code(&["invalid_encrypted_content"]))
    }

    /// Whether the pictures in the request may be why it was turned down. Many servers do not say.
    pub(super) fn may_object_to_pictures(&self, provider: Provider) -> bool {
        // llama.cpp reports them as a fault of its own.
        let names_them = self.says(&["image", "multimodal"]);
        self.unbilled
            && match self.kind(provider) {
                ErrorKind::Invalid => self.status != 404 || names_them,
                ErrorKind::Transient => self.status == 500 && names_them,
                ErrorKind::Auth => self.status == 403 && names_them,
                _ => false,
            }
    }

    /// Whether the fault is in what the model wrote.
    pub(super) fn is_botched_turn(&self) -> bool {
        self.has_code(BOTCHED_CODES) || self.says(BOTCHED_PHRASES)
    }

    pub(super) fn is_filtered(&self, provider: Provider) -> bool {
        let is_glms = may_be_glm(provider) && self.has_code(&["1301"]);
        is_glms || self.has_code(FILTER_CODES) || self.says(FILTER_PHRASES)
    }

    pub(super) fn explain(&self, endpoint: &Endpoint) -> Error {
        let kind = self.kind(endpoint.provider);
        let mut message = if self.in_reply {
            format!("{endpoint} reported an error")
        } else {
            format!("{endpoint} answered {}", self.status)
        };
        let quoted = endpoint.secrets.quote(&self.message);
        if !quoted.is_empty() {
            message = format!("{message}: {}", quoted.trim_end_matches(['.', '!', '?']));
        }
        let advice = match (kind, self.status) {
            _ if self.says(&["anthropic-workspace-id"]) => {
                Some(format!("Set {ANTHROPIC_WORKSPACE_ID} to the id of your workspace"))
            }
            _ if self.says(&["does not support tools"]) => {
                Some("Choose a model that does, or set `tool_mode` to \"actions\"".into())
            }
            (ErrorKind::Auth, _) => Some(endpoint.key_advice()),
            (ErrorKind::Limit, _) => Some("Add credit, or wait for the quota to reset".into()),
            (ErrorKind::Invalid, 404 | 405 | 501)
                if endpoint.provider == Provider::OpenAi && endpoint.is_custom() =>
            {
                Some(TRY_COMPAT.into())
            }
            (ErrorKind::Invalid, 404 | 405 | 501) => {
                Some("Check the model's name and the base URL".into())
            }
            _ => None,
        };
        message.extend(advice.map(|advice| format!(". {advice}")));
        let mut error = Error::new(kind, message);
        if let Some(delay) = self.retry_after {
            error = error.with_retry_after(delay);
        }
        if self.unbilled { error.with_no_effect() } else { error }
    }

    fn kind(&self, provider: Provider) -> ErrorKind {
        let is_long = self.status == 429 && self.retry_after.is_some_and(|it| it > LONGEST_RETRY);
        if is_long || self.is_out_of_quota(provider) {
            return ErrorKind::Limit;
        }
        if self.is_overflow(provider) {
            return ErrorKind::ContextOverflow;
        }
        if self.is_botched_turn() {
            return ErrorKind::Unreadable;
        }
        match (self.status, self.should_retry) {
            (401, _) => ErrorKind::Auth,
            // Gemini refuses a key with a 400.
            _ if self.has_code(&["api_key_invalid"]) => ErrorKind::Auth,
            (_, Some(true)) => ErrorKind::Transient,
            (403, _) if !self.is_key_excused => ErrorKind::Auth,
            (501, _) | (_, Some(false)) => ErrorKind::Invalid,
            // llama.cpp reports its missing flag as a fault of its own.
            _ if self.says(&["--jinja"]) => ErrorKind::Invalid,
            (402 | 408 | 409 | 429 | 500.., _) => ErrorKind::Transient,
            _ => ErrorKind::Invalid,
        }
    }

    fn is_out_of_quota(&self, provider: Provider) -> bool {
        let by_provider = match provider {
            // Its `insufficient_quota` is usually the limit for one minute.
            Provider::Qwen => self.says(&["free allocated quota", "free quota", "free tier"]),
            _ => self.has_code(&["insufficient_quota"]),
        };
        let is_passing = provider == Provider::OpenRouter && self.retry_after.is_some();
        by_provider
            || (self.status == 402 && !is_passing)
            || self.has_code(QUOTA_CODES)
            || (may_be_glm(provider) && self.has_code(GLM_QUOTA_CODES))
            || self.codes.iter().any(|code| code.ends_with("_spend_limit_exceeded"))
            || is_daily_quota(&self.codes)
            || self.says(QUOTA_PHRASES)
    }

    fn is_overflow(&self, provider: Provider) -> bool {
        match self.status {
            413 => true,
            // Rate limits speak of tokens too. Only this one needs a smaller request.
            429 => self.says(&["request too large"]),
            _ => {
                self.has_code(OVERFLOW_CODES)
                    || (may_be_glm(provider) && self.has_code(GLM_OVERFLOW_CODES))
                    || self.says(OVERFLOW_PHRASES)
            }
        }
    }

    fn has_code(&self, codes: &[&str]) -> bool {
        self.codes.iter().any(|code| codes.contains(&code.as_str()))
    }

    pub(super) fn says(&self, phrases: &[&str]) -> bool {
        text::says(&self.message, phrases)
    }
}

/// A gateway gives its own code, and quotes the provider's body in its message.
fn codes_quoted_in(message: &str) -> Vec<String> {
    let Some(start) = message.find('{') else { return Vec::new() };
    let mut values = serde_json::Deserializer::from_str(&message[start..]).into_iter::<Value>();
    let Some(Ok(body)) = values.next() else { return Vec::new() };
    ["code", "type"].map(|key| plain(&body["error"][key]).to_lowercase()).into()
}

fn is_daily_quota(codes: &[String]) -> bool {
    codes.iter().any(|code| code.contains("perday"))
}

fn may_be_glm(provider: Provider) -> bool {
    matches!(provider, Provider::Glm | Provider::Compat)
}

fn status_of(code: &str) -> Option<u16> {
    match code {
        "invalid_api_key" | "authentication_error" => Some(401),
        "rate_limit_exceeded" | "rate_limit_error" => Some(429),
        "permission_error" => Some(403),
        "not_found_error" | "model_not_found" => Some(404),
        "request_too_large" => Some(413),
        _ if code.starts_with("invalid_") => Some(400),
        _ => code.parse().ok().filter(|status| (400..600).contains(status)),
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
