//! How each provider is told the effort: the fields to send, and what to try if they are refused.
//!
//! Models of one provider differ in the levels that they have, and new ones keep coming, so the
//! server is asked and no list of models is kept.

use serde_json::{Value, json};

use super::Provider;
use crate::Effort::{self, High, Low, Max, Medium, Minimal};

/// Fields of the request or, for Gemini, of its `generationConfig`, from the best to the last.
pub(super) fn ways(provider: Provider, effort: Effort) -> Vec<Value> {
    let each = |levels: &[&str], way: fn(&str) -> Value| levels.iter().copied().map(way).collect();
    let levels: &[&str] = match effort {
        Minimal => &["minimal", "none", "low"],
        Max => &["max", "xhigh", "high"],
        _ => &[effort.name()],
    };
    let of_three = effort.clamp(Low, High).name();
    match (provider, effort) {
        (Provider::OpenAi | Provider::OpenRouter | Provider::Azure, _) => {
            each(levels, |level| json!({ "reasoning": { "effort": level } }))
        }
        (Provider::Compat | Provider::Xai | Provider::Groq | Provider::LmStudio, _) => {
            each(levels, plainly)
        }
        (Provider::Kimi, Minimal) => {
            vec![json!({ "thinking": { "type": "disabled" } }), plainly("low")]
        }
        (Provider::Kimi, Medium) => vec![plainly("high")],
        (Provider::Kimi, _) => vec![plainly(effort.name())],
        (Provider::Mistral, Minimal | Low) => vec![plainly("none")],
        (Provider::Mistral, _) => vec![plainly("high")],
        (Provider::Anthropic, _) => anthropic(effort),
        (Provider::Gemini, _) => gemini(effort),
        (Provider::DeepSeek | Provider::Glm, Minimal) => {
            vec![json!({ "thinking": { "type": "disabled" } })]
        }
        (Provider::DeepSeek | Provider::Glm, _) => {
            let mut thinking = json!({ "type": "enabled" });
            if provider == Provider::Glm {
                thinking["clear_thinking"] = false.into();
            }
            let level = if effort == Medium { High } else { effort }.name();
            vec![
                json!({ "thinking": thinking, "reasoning_effort": level }),
                json!({ "thinking": thinking }),
            ]
        }
        (Provider::Qwen, Minimal) => vec![json!({ "enable_thinking": false })],
        (Provider::Qwen, Max) => vec![json!({ "enable_thinking": true })],
        (Provider::Qwen, _) => {
            vec![json!({ "enable_thinking": true, "thinking_budget": budget(effort) })]
        }
        (Provider::Ollama, Minimal) => vec![json!({ "reasoning_effort": "none" })],
        (Provider::Ollama, _) => vec![json!({ "reasoning_effort": of_three })],
        (Provider::Vllm | Provider::LlamaCpp, _) => {
            // A template reads whichever of the two it knows.
            let switches =
                json!({ "enable_thinking": effort > Minimal, "reasoning_effort": of_three });
            vec![json!({ "chat_template_kwargs": switches })]
        }
    }
}

fn plainly(level: &str) -> Value {
    json!({ "reasoning_effort": level })
}

fn anthropic(effort: Effort) -> Vec<Value> {
    let adaptive =
        |level| json!({ "thinking": { "type": "adaptive" }, "output_config": { "effort": level } });
    let budgeted = json!({ "thinking": { "type": "enabled", "budget_tokens": budget(effort) } });
    match effort {
        Minimal => vec![json!({ "output_config": { "effort": "low" } })],
        Max => vec![adaptive("max"), adaptive("high"), budgeted],
        _ => vec![adaptive(effort.name()), budgeted],
    }
}

fn gemini(effort: Effort) -> Vec<Value> {
    let levels: &[&str] = match effort {
        Minimal => &["MINIMAL", "LOW"],
        Low => &["LOW"],
        Medium => &["MEDIUM", "HIGH"],
        High => &["HIGH"],
        Max => &["XHIGH", "HIGH"],
    };
    let levels = levels.iter().map(|level| ("thinkingLevel", json!(level)));
    let ways = levels.chain([("thinkingBudget", json!(budget(effort)))]);
    // Thoughts are asked for so that a long think is not silence.
    ways.map(|(key, value)| json!({ "thinkingConfig": { key: value, "includeThoughts": true } }))
        .collect()
}

/// Tokens to think with, for a model that has no levels.
fn budget(effort: Effort) -> u32 {
    match effort {
        Minimal => 512,
        Low => 2048,
        Medium => 8192,
        High => 16_384,
        Max => 24_576,
    }
}
