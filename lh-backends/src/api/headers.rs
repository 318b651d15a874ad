//! The headers that vendors' own clients take from variables.

use lh_core::{Error, Result};

use super::Provider;

/// A variable, and the header that it fills. With no header, it has a `Name: value` on each line.
type Source = (&'static str, Option<&'static str>);

pub(super) const ANTHROPIC_WORKSPACE_ID: &str = "ANTHROPIC_WORKSPACE_ID";

pub(super) fn sources(provider: Provider) -> &'static [Source] {
    match provider {
        Provider::Anthropic => &[
            (ANTHROPIC_WORKSPACE_ID, Some("anthropic-workspace-id")),
            ("ANTHROPIC_CUSTOM_HEADERS", None),
        ],
        Provider::OpenAi | Provider::Compat => &[
            ("OPENAI_ORG_ID", Some("openai-organization")),
            ("OPENAI_PROJECT_ID", Some("openai-project")),
            ("OPENAI_CUSTOM_HEADERS", None),
        ],
        _ => &[],
    }
}

/// The headers in a variable's `value`. An error never quotes that, as it may hold a key.
pub(super) fn read((variable, header): Source, value: &str) -> Result<Vec<(String, String)>> {
    if let Some(name) = header {
        return Ok(vec![(name.to_owned(), value.to_owned())]);
    }
    let mut headers = Vec::new();
    for line in value.lines().filter(|line| !line.trim().is_empty()) {
        let (name, value) = line.split_once(':').ok_or_else(|| {
            Error::invalid(format!("each line of {variable} must be written `Name: value`"))
        })?;
        headers.push((name.trim().to_owned(), value.trim().to_owned()));
    }
    Ok(headers)
}
