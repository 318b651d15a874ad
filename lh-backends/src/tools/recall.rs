use async_trait::async_trait;
use lh_core::{Tool, ToolContext, ToolError, ToolOutput, ToolSpec};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{given, invalid};

/// `recall {reference?, query?, page?}`: opens the [history](lh_core::History) that briefs fold.
///
/// A reference gives its text, in pages of 24 kB. A query gives the latest lines that hold all its
/// words. Both together give the lines of that reference which hold the words.
#[derive(Clone, Debug)]
pub struct Recall {
    spec: ToolSpec,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    /// What to open: `round-3`, `messages` or `blob-ID`.
    reference: Option<String>,
    /// Words to look for.
    query: Option<String>,
    /// The page of a long text, from 1.
    page: Option<usize>,
}

impl Recall {
    /// The tool.
    pub fn new() -> Self {
        let description = "Look up earlier rounds. Open a reference, or search for words.";
        Self { spec: ToolSpec::new::<Arguments>("recall", description).respecting_access() }
    }
}

impl Default for Recall {
    fn default() -> Self {
        Self::new()
    }
}

#[async_trait]
impl Tool for Recall {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn call(&self, args: Value, cx: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let Arguments { reference, query, page } = self.spec().read_arguments(args)?;
        let history = cx.history();
        let text = match (given(reference), given(query)) {
            (Some(reference), None) => history.open(reference.trim()).await?,
            (Some(reference), Some(query)) => {
                lines_with(&query, &history.open(reference.trim()).await?)
            }
            (None, Some(query)) => (history.search(&query).await?.iter())
                .map(|found| format!("{}: {}\n", found.reference(), found.text()))
                .collect(),
            (None, None) => {
                let hint = "give a `reference` such as `round-3`, or words as `query`";
                return Err(invalid("there is nothing to look up", hint));
            }
        };
        page_of(&text, page.unwrap_or(1).max(1), cx.page_bytes()).map(Into::into)
    }
}

fn lines_with(query: &str, text: &str) -> String {
    let query = query.to_lowercase();
    let has_every_word = |line: &&str| {
        let line = line.to_lowercase();
        query.split_whitespace().all(|word| line.contains(word))
    };
    text.split_inclusive('\n').filter(has_every_word).collect()
}

fn page_of(text: &str, page: usize, page_bytes: usize) -> Result<String, ToolError> {
    if text.is_empty() {
        return Ok("[no matches]".to_owned());
    }
    let pages = text.len().div_ceil(page_bytes);
    if page > pages {
        return Err(invalid(format!("there is no page {page}"), format!("the last is {pages}")));
    }
    let end_of = |page: usize| text.floor_char_boundary(page * page_bytes);
    let shown = &text[end_of(page - 1)..end_of(page)];
    Ok(if page < pages {
        format!("{shown}\n[page {page} of {pages}: ask for page {}]", page + 1)
    } else {
        shown.to_owned()
    })
}
