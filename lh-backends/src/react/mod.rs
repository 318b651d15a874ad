//! Makes an [`Agent`] from a [`Model`] and [tools](crate::tools).

mod actions;
mod conversation;
mod deferred;
mod outcome;
mod repeats;
mod spill;
mod toolbox;
mod turns;
mod window;

use std::fmt;
use std::path::PathBuf;

use async_trait::async_trait;
use lh_core::{Agent, Compactor, Episode, Model, Result, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::tools::{EditFile, ReadFile, Recall, Search, Shell, WriteFile};
#[cfg(feature = "api")]
pub(crate) use conversation::spec_bytes;
pub use deferred::ToolSource;
use toolbox::Toolbox;
use turns::Turns;

/// How many turns a model gets in one episode, unless set.
pub const DEFAULT_MAX_TURNS: u32 = 200;

/// The share of its window at which a conversation is compacted, unless set.
const DEFAULT_COMPACT_AT: f64 = 0.9;

/// How a model asks for a tool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolMode {
    /// By its API's own tool calls.
    #[default]
    Native,
    /// By a JSON object each turn, held to a schema: `{"action": "shell", "command": "ls"}`, and
    /// last `{"action": "finish", "reply": …}`. This serves models that have no tool calls.
    ///
    /// The model is shown only the first sentence of each tool's description, and the names of
    /// its arguments.
    Actions,
}

/// An agent that lets a model call tools until it gives an answer.
///
/// It charges each model call, waits out provider faults with the conversation intact, and asks
/// the harness's hooks before each tool call. A tool's failure goes back to the model. Calls run
/// one at a time. A result of over 32 kB, or over a sixth of the window, is saved as a file for the
/// rest of the episode, and the model gets its two ends and the path.
///
/// An episode is stopped at the [turn limit](Self::with_max_turns), or when the same calls give the
/// same results 20 times with nothing new between; a warning comes from the third. A stopped
/// executor's text says so, and verification judges its work. Any other role is asked for its
/// answer once more, without tools.
///
/// ```
/// use lh_backends::react::ReactAgent;
/// use lh_core::testing::{Fixture, ScriptedModel};
/// use lh_core::{Agent, Episode, Role};
/// use serde_json::json;
///
/// # tokio::runtime::Runtime::new()?.block_on(async {
/// let model = ScriptedModel::new()
///     .call("write_file", json!({ "path": "note.txt", "content": "hello" }))
///     .say("I wrote the note.");
/// let agent = ReactAgent::new(model).with_standard_tools();
///
/// let folder = tempfile::tempdir()?;
/// let fixture = Fixture::new("Leave a note").folder(folder.path());
/// let episode = Episode::new(fixture.call(Role::Executor), "Do the step.", "Leave a note");
/// assert_eq!(agent.run(&episode).await?, "I wrote the note.");
/// assert_eq!(std::fs::read_to_string(folder.path().join("note.txt"))?, "hello");
/// # Ok::<(), lh_core::Error>(()) })?;
/// # Ok::<(), lh_core::Error>(())
/// ```
pub struct ReactAgent<M> {
    model: M,
    tools: Toolbox,
    mode: ToolMode,
    max_turns: u32,
    compactor: Option<Box<dyn Compactor>>,
    compact_at: f64,
}

impl<M: Model> ReactAgent<M> {
    /// An agent with no tools.
    pub fn new(model: M) -> Self {
        Self {
            model,
            tools: Toolbox::default(),
            mode: ToolMode::default(),
            max_turns: DEFAULT_MAX_TURNS,
            compactor: None,
            compact_at: DEFAULT_COMPACT_AT,
        }
    }

    /// Adds a tool, in place of any earlier one of the same name.
    ///
    /// Every role is offered it, unless it is [for executors](lh_core::ToolSpec::for_executors).
    /// The agent [vouches](Agent::respects_access) that its judges cannot write only while every
    /// tool [does](lh_core::ToolSpec::respects_access).
    #[must_use]
    pub fn with_tool(mut self, tool: impl Tool + 'static) -> Self {
        self.tools.add(tool);
        self
    }

    /// Adds tools that are asked for at each episode. Past 30 of those, or a page of their
    /// descriptions, the model is shown `find_tools` and then only what it finds.
    #[must_use]
    pub fn with_tool_source(mut self, source: impl ToolSource + 'static) -> Self {
        self.tools.sources.push(Box::new(source));
        self
    }

    /// Adds `shell`, `read_file`, `write_file`, `edit_file`, `search` and `recall`.
    #[must_use]
    pub fn with_standard_tools(self) -> Self {
        self.with_tool(WriteFile::new())
            .with_tool(EditFile::new())
            .with_tool(ReadFile::new())
            .with_tool(Search::new())
            .with_tool(Shell::new())
            .with_tool(Recall::new())
    }

    /// Lets the file tools reach one more folder.
    ///
    /// What `shell` may write to is up to the harness's environment.
    #[must_use]
    pub fn with_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.tools.folders.push(folder.into());
        self
    }

    /// Sets how the model asks for a tool.
    #[must_use]
    pub fn with_tool_mode(self, mode: ToolMode) -> Self {
        Self { mode, ..self }
    }

    /// Sets how many turns the model gets in one episode: at least 1, and by default 200.
    #[must_use]
    pub fn with_max_turns(self, turns: u32) -> Self {
        Self { max_turns: turns.max(1), ..self }
    }

    /// Sets the share of the window, less room for the reply, at which the compactor is called:
    /// from 0.3 to 1, and by default 0.9. Where the window is unknown, only an overflow calls it.
    #[must_use]
    pub fn with_compact_at(self, share: f64) -> Self {
        Self { compact_at: if share.is_nan() { 1.0 } else { share.clamp(0.3, 1.0) }, ..self }
    }

    /// Sets what shortens a conversation as it fills the model's window. Without one, an overflow
    /// ends the episode.
    #[must_use]
    pub fn with_compactor(self, compactor: impl Compactor + 'static) -> Self {
        Self { compactor: Some(Box::new(compactor)), ..self }
    }
}

#[async_trait]
impl<M: Model> Agent for ReactAgent<M> {
    async fn run(&self, episode: &Episode<'_>) -> Result<String> {
        let mut turns = Turns::new(self, episode).await;
        let text = turns.run().await;
        // On a model's error the mark means only that the request was not billed.
        text.map_err(|error| {
            if turns.has_run_a_tool() {
                error.with_possible_effect()
            } else {
                error.with_no_effect()
            }
        })
    }

    fn respects_access(&self) -> bool {
        self.tools.respects_access()
    }

    fn follows_schemas(&self) -> bool {
        true
    }
}

/// Leaves out the model, which may hold a key.
impl<M> fmt::Debug for ReactAgent<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReactAgent")
            .field("tools", &self.tools.names())
            .field("mode", &self.mode)
            .field("max_turns", &self.max_turns)
            .finish_non_exhaustive()
    }
}
