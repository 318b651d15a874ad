use lh_core::ToolError;
use schemars::JsonSchema;
use serde::Deserialize;

use super::path_policy::PathPolicy;
use super::text_form::in_form_of;
use super::{failed, invalid};

/// No model writes back a larger file.
const MAX_OLD_MEGABYTES: u64 = 16;

file_tool! {
    /// `write_file {path, content}`: creates or replaces a file, and creates its folders.
    ///
    /// The file is replaced in one move, so it is never half written. It keeps its mode, and parts
    /// from any hard links.
    ///
    /// A text file also keeps its line endings, its byte order mark and the bytes of each line that
    /// reads as before. A write that would change its encoding is refused.
    WriteFile(Arguments),
    "write_file",
    "Write a whole file. Missing folders are created.",
    for_executors
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    /// Relative to the workspace.
    #[schemars(title = "relative path")]
    path: String,
    /// All that the file is to hold.
    content: String,
}

impl Arguments {
    fn run(self, policy: &PathPolicy) -> Result<String, ToolError> {
        let Self { path, content } = self;
        let target = policy.writable(&path)?;
        if path.ends_with('/') {
            return Err(invalid(format!("`{path}` names a folder"), "add the file's name"));
        }
        // What cannot be read is not being written back.
        let old = target.read(MAX_OLD_MEGABYTES).unwrap_or_default();
        let bytes = in_form_of(&old, &content).map_err(|why| {
            failed(format!("`{path}` {why}"))
                .with_hint("change it with a command or, to replace it whole, delete it first")
        })?;
        target.replace(&bytes[..], policy)?;
        let note =
            if bytes == content.as_bytes() { "" } else { ", in its own encoding and line endings" };
        Ok(format!("Wrote {} bytes to {path}{note}", bytes.len()))
    }
}
