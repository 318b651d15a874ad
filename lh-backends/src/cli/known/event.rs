//! What each CLI must supply, and the events that they have in common.

use lh_core::{Command, Error, Output, Result, Usage};
use serde_json::Value;

use super::CliAgent;
use super::setup::Setup;
use crate::Price;
use crate::json::{items_of, text_or_empty};
use crate::local::pump::Pipe;

/// One CLI.
pub(super) trait Program: Sync {
    /// The command for one episode.
    fn command(&self, setup: &mut Setup<'_>) -> Result<Command>;

    /// A reader for one episode's output.
    fn decoder(&self) -> Box<dyn Decoder>;

    /// Whether the cost that it reports can be believed.
    fn knows_cost(&self, _agent: &CliAgent) -> bool {
        false
    }

    /// The table's price for a model, or for its default one.
    fn listed_price(&self, _model: Option<&str>) -> Option<Price> {
        None
    }

    /// What to do when its key is refused.
    fn login_advice(&self, agent: &CliAgent) -> &'static str;
}

/// Reads one CLI's output. What it keeps does not grow with the output.
pub(super) trait Decoder: Send {
    /// The pipe that has a JSON object on each line.
    fn pipe(&self) -> Pipe {
        Pipe::Stdout
    }

    /// What one of those objects means.
    fn decode(&mut self, event: &Value) -> Vec<Event>;

    /// What any other line of its stderr means.
    fn decode_text(&mut self, _line: &str) -> Option<Event> {
        None
    }

    /// Whether its events are over, and it has only its plain reply left to print.
    fn awaits_plain_reply(&self) -> bool {
        false
    }

    /// The reply that the program gave outside its events.
    fn plain_reply(&self, _output: &Output) -> Option<String> {
        None
    }
}

pub(super) enum Event {
    /// The model that answers from here on.
    Model(String),
    Said(String),
    Notice(String),
    ToolStarted {
        id: String,
        name: String,
        input: String,
    },
    ToolFinished {
        id: String,
        ok: bool,
        output: String,
    },
    /// What one model call used.
    Used(Usage),
    /// What the whole episode used, including the calls already told of.
    Total(Usage),
    /// It is about to call the model again.
    GoesOn,
    /// A model call failed, and it will try again.
    Retrying(Error),
    /// It will never finish, and must be stopped.
    Stuck(Error),
    /// It has finished. A later ending replaces this one.
    Ended(Result<String>),
}

impl Event {
    pub(super) fn tool_started(id: &Value, name: &str, input: &Value) -> Self {
        let keys = ["command", "file_path", "filePath", "pattern", "path", "url", "query"];
        let main = keys.iter().find_map(|key| input.get(key)).unwrap_or(input);
        let input = main.as_str().map_or_else(|| main.to_string(), str::to_owned);
        Self::ToolStarted { id: text_or_empty(id).into(), name: name.into(), input }
    }

    /// `output` is a text, or a list of parts.
    pub(super) fn tool_finished(id: &Value, ok: bool, output: &Value) -> Self {
        let parts = items_of(output).iter().map(|part| text_or_empty(&part["text"]));
        let output = output.as_str().into_iter().chain(parts).collect::<Vec<_>>().join("\n");
        Self::ToolFinished { id: text_or_empty(id).into(), ok, output }
    }
}

/// Usage from counts in which `fresh` input leaves out the cache's reads and writes.
pub(super) fn usage_of(fresh: u64, read: u64, written: u64, output: u64) -> Usage {
    Usage::measured(fresh.saturating_add(read).saturating_add(written), output)
        .with_cached(read)
        .with_cache_writes(written)
}
