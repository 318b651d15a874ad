use lh_core::ToolError;
use schemars::JsonSchema;
use serde::Deserialize;

use super::invalid;
use super::path_policy::PathPolicy;

file_tool! {
    /// `write_file {path, content}`: creates or replaces a file, and creates its folders.
    ///
    /// The file is replaced in one move, so it is never half written. It keeps its mode, and parts
    /// from any hard links.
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
        target.replace(content.as_bytes(), policy)?;
        Ok(format!("Wrote {} bytes to {path}", content.len()))
    }
}
