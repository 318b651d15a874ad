//! The tools of [sources](ToolSource). When there are many, the model searches for them.

use std::cmp::Reverse;
use std::sync::Arc;

use async_trait::async_trait;
use lh_core::{CallContext, Result, Tool, ToolError, ToolOutput, ToolSpec, excerpt};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::conversation::spec_bytes;

pub(super) const FIND_TOOLS: &str = "find_tools";
const MAX_SHOWN: usize = 30;
const MAX_FOUND: usize = 5;
const MAX_DESCRIPTION_BYTES: usize = 200;

/// Gives tools that are known only once a run is under way, such as an MCP server's.
///
/// ```
/// use std::sync::Arc;
///
/// use lh_backends::react::ToolSource;
/// use lh_backends::tools::Shell;
/// use lh_core::{CallContext, Result, Tool, async_trait};
///
/// /// Offers a shell only once simpler means have failed.
/// struct LastResort;
///
/// #[async_trait]
/// impl ToolSource for LastResort {
///     async fn tools(&self, cx: &CallContext) -> Result<Vec<Arc<dyn Tool>>> {
///         Ok(if cx.round() > 3 { vec![Arc::new(Shell::new())] } else { Vec::new() })
///     }
/// }
/// ```
#[async_trait]
pub trait ToolSource: Send + Sync {
    /// The tools for one episode. After an error the user is told, and it goes on without them.
    async fn tools(&self, cx: &CallContext) -> Result<Vec<Arc<dyn Tool>>>;
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// Words for what the tool should do.
    query: String,
}

/// The tools of one episode's sources. If they are too many to show, a search brings some forward.
pub(super) struct DeferredTools {
    tools: Vec<Arc<dyn Tool>>,
    /// The positions of those that the model is shown, latest last.
    shown: Vec<usize>,
    max_bytes: usize,
}

impl DeferredTools {
    pub(super) fn new(tools: Vec<Arc<dyn Tool>>, max_bytes: usize) -> Self {
        let mut deferred = Self { shown: (0..tools.len()).collect(), tools, max_bytes };
        if deferred.is_overfull() {
            deferred.shown.clear();
        }
        deferred
    }

    pub(super) fn tools(&self) -> &[Arc<dyn Tool>] {
        &self.tools
    }

    pub(super) fn is_searched(&self) -> bool {
        self.shown.len() < self.tools.len()
    }

    pub(super) fn specs(&self) -> impl Iterator<Item = ToolSpec> {
        let search = self.is_searched().then(|| {
            let mut groups: Vec<_> =
                self.tools.iter().filter_map(|it| it.spec().name().split("__").next()).collect();
            groups.dedup();
            let description = format!(
                "Search {} more tools ({}), and make the best matches callable.",
                self.tools.len(),
                excerpt(&groups.join(", "), MAX_DESCRIPTION_BYTES)
            );
            ToolSpec::new::<Search>(FIND_TOOLS, description)
        });
        search.into_iter().chain(self.shown.iter().map(|index| self.tools[*index].spec().clone()))
    }

    pub(super) fn search(&mut self, arguments: Value) -> Result<ToolOutput, ToolError> {
        let query = serde_json::from_value::<Search>(arguments)?.query.to_lowercase();
        let words: Vec<&str> =
            query.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
        let score = |spec: &ToolSpec| {
            let count = |text: String| words.iter().filter(|word| text.contains(**word)).count();
            3 * count(spec.name().to_lowercase()) + count(spec.description().to_lowercase())
        };
        let scores = self.tools.iter().map(|tool| Reverse(score(tool.spec())));
        let mut ranked: Vec<_> = scores.zip(0..).filter(|(score, _)| score.0 > 0).collect();
        ranked.sort_unstable();
        let found: Vec<usize> = ranked.iter().take(MAX_FOUND).map(|(_, index)| *index).collect();
        self.shown.retain(|index| !found.contains(index));
        self.shown.extend(found.iter().rev());
        while self.shown.len() > 1 && self.is_overfull() {
            self.shown.remove(0);
        }
        let line = |index: &usize| {
            let spec = self.tools[*index].spec();
            format!("{}: {}\n", spec.name(), excerpt(spec.description(), MAX_DESCRIPTION_BYTES))
        };
        let lines: String = found.iter().filter(|it| self.shown.contains(it)).map(line).collect();
        Ok(if lines.is_empty() { "No tool matches. Try other words.".into() } else { lines.into() })
    }

    fn is_overfull(&self) -> bool {
        let bytes = self.shown.iter().map(|index| spec_bytes(self.tools[*index].spec()));
        self.shown.len() > MAX_SHOWN || bytes.sum::<usize>() > self.max_bytes
    }
}
