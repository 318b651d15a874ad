//! What differs between wire formats. The transport does the rest.

use lh_core::{Completion, ModelRequest};
use serde_json::Value;

use super::Provider;
use super::endpoint::Route;
use super::failure::Failure;
use super::schema::Format;
use super::server_error::ServerError;

/// The parts of a request that a server may refuse and that a call can do without.
#[derive(Clone, Copy)]
pub(super) struct Options {
    pub(super) ask_for_usage: bool,
    /// Whether to send what only saves time or money, such as cache marks.
    pub(super) hints: bool,
    pub(super) format: Format,
    pub(super) cap: Option<u32>,
    /// How many of the dialect's ways to state the effort have been refused.
    pub(super) refused_efforts: usize,
    /// Whether the reasoning of earlier turns goes back.
    pub(super) replay: bool,
    pub(super) demands: Demands,
    /// Whether the first message goes in the system text, which a server that cuts always keeps.
    pub(super) pins_task: bool,
}

/// What some servers of Chat Completions insist on, and others refuse or have no use for.
#[derive(Clone, Copy)]
pub(super) struct Demands {
    /// The cap is called `max_completion_tokens`.
    pub(super) new_cap_name: bool,
    /// The `reasoning_content` of a turn that has none, if every turn needs one.
    pub(super) blank_reasoning: Option<&'static str>,
    /// Mistral's rules: a call's id is nine letters or digits, and the user never follows a tool.
    pub(super) strict_turns: bool,
}

impl Options {
    pub(super) fn new(provider: Provider, cap: Option<u32>) -> Self {
        Self {
            // Mistral sends it unasked, and refuses every field that it does not know.
            ask_for_usage: provider != Provider::Mistral,
            hints: true,
            format: provider.profile().format,
            cap,
            refused_efforts: 0,
            replay: true,
            demands: Demands {
                new_cap_name: provider == Provider::Azure,
                blank_reasoning: match provider {
                    Provider::DeepSeek => Some(""),
                    // It takes an empty one for a missing one.
                    Provider::Kimi => Some(" "),
                    _ => None,
                },
                strict_turns: provider == Provider::Mistral,
            },
            pins_task: false,
        }
    }

    /// Keeps what holds for any request. The cap and the replay depend on each one's history.
    pub(super) fn learn(&mut self, accepted: Self) {
        self.ask_for_usage &= accepted.ask_for_usage;
        self.hints &= accepted.hints;
        self.format = self.format.min(accepted.format);
        self.refused_efforts = self.refused_efforts.max(accepted.refused_efforts);
        self.demands.new_cap_name |= accepted.demands.new_cap_name;
        self.demands.blank_reasoning =
            self.demands.blank_reasoning.or(accepted.demands.blank_reasoning);
        self.demands.strict_turns |= accepted.demands.strict_turns;
    }

    /// The best of `efforts` that has not been refused.
    pub(super) fn effort(self, efforts: &[Value]) -> Option<&Value> {
        efforts.get(self.refused_efforts)
    }

    pub(super) fn with_next_effort(self) -> Self {
        Self { refused_efforts: self.refused_efforts + 1, ..self }
    }
}

/// The header that carries the key.
pub(super) struct KeyHeader {
    pub(super) name: &'static str,
    pub(super) prefix: &'static str,
}

impl KeyHeader {
    pub(super) const BEARER: Self = Self { name: "authorization", prefix: "Bearer " };
}

/// One wire format, set up for one model.
pub(super) trait Dialect: Send + Sync {
    fn route(&self) -> Route;

    /// Marks the opaque parts that this model made, and so may be sent.
    fn origin(&self) -> &str;

    /// How to send a key that came from `variable`, or else from the host.
    fn key_header(&self, _variable: Option<&str>) -> KeyHeader {
        KeyHeader::BEARER
    }

    /// Any other headers that each request needs.
    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// The body to send, and the reader of its reply.
    fn prepare<'a>(
        &'a self,
        request: ModelRequest<'a>,
        options: Options,
    ) -> (Value, Box<dyn Fold + 'a>);

    /// Options without the one that `reported` objects to. Each change goes only one way, so
    /// that adapting ends.
    fn adapt(
        &self,
        request: ModelRequest<'_>,
        options: Options,
        reported: &ServerError,
    ) -> Option<Options>;
}

/// Gathers one reply into a completion.
pub(super) trait Fold: Send {
    /// Whether nothing more is read, now that an event with this data has come.
    fn is_sentinel(&self, _data: &str) -> bool {
        false
    }

    /// Takes one event of a stream.
    fn event(&mut self, event: &Value) -> Result<(), Failure>;

    /// Takes a reply that came as one JSON document.
    fn document(&mut self, document: &Value) -> Result<(), Failure>;

    /// Whether the events so far show that the model has not started, so that nothing is billed.
    fn is_waiting(&self) -> bool {
        false
    }

    /// Whether the turn has ended, so that losing the rest of the stream loses none of it.
    fn is_whole(&self) -> bool;

    /// Whether the events so far leave nothing to read, not even the usage.
    fn is_over(&self) -> bool {
        false
    }

    fn finish(self: Box<Self>) -> Result<Completion, Failure>;
}
