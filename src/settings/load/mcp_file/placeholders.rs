//! What an editor would fill in for the likes of `${workspaceFolder}`. References to variables stay,
//! and are read when the server is used.

use std::path::Path;

use serde_json::{Map, Value};

use crate::{SettingsFile, read_text};

/// Only a running editor can answer these.
const EDITOR_ONLY: [&str; 4] =
    ["command:", "config:", "workspaceFolder:", "extensionInstallFolder:"];

pub(super) struct Placeholders<'a> {
    workspace: &'a Path,
    /// VS Code's questions to its user.
    inputs: &'a [Value],
}

impl<'a> Placeholders<'a> {
    pub(super) fn new(file: &'a Value, workspace: &'a Path) -> Self {
        let inputs = file["inputs"].as_array().or(file["mcp"]["inputs"].as_array());
        Self { workspace, inputs: inputs.map(Vec::as_slice).unwrap_or_default() }
    }

    pub(super) fn text(&self, value: &Value) -> Result<Value, String> {
        match value {
            Value::String(text) => Ok(self.fill(text)?.into()),
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string().into()),
            _ => Err("must hold plain text".to_owned()),
        }
    }

    pub(super) fn list(&self, value: &Value) -> Result<Value, String> {
        value.as_array().ok_or("must be a list")?.iter().map(|item| self.text(item)).collect()
    }

    pub(super) fn table(&self, value: &Value) -> Result<Value, String> {
        let mut table = Map::new();
        for (name, value) in value.as_object().ok_or("must be an object")? {
            // With null, VS Code keeps a variable from the server.
            let value = if value.is_null() { "".into() } else { self.text(value)? };
            table.insert(name.clone(), value);
        }
        Ok(table.into())
    }

    /// The `NAME=value` lines of the file that `value` names. An editor expands nothing in them.
    pub(super) fn variables_in_file(&self, value: &Value) -> Result<Value, String> {
        let unusable = |error| format!("is not usable: {error}");
        let path = self.fill(value.as_str().ok_or("must be a path")?)?;
        let path = self.workspace.join(lh_backends::expand_variables(&path).map_err(unusable)?);
        let text = read_text(path, SettingsFile::MAX_BYTES).map_err(unusable)?;
        let mut variables = Map::new();
        let mut rest = text.as_str();
        while !rest.is_empty() {
            let (line, later) = rest.split_once('\n').unwrap_or((rest, ""));
            let Some((name, _)) = line.split_once('=').filter(|_| !line.trim().starts_with('#'))
            else {
                rest = later;
                continue;
            };
            let (value, later) =
                split_value(rest[name.len() + 1..].trim_start_matches([' ', '\t']));
            // A reference with no name gives its default, so the dollar stays as it is.
            let value = value.replace("${", "${:-$}{");
            variables.insert(name.trim().trim_start_matches("export ").to_owned(), value.into());
            rest = later;
        }
        Ok(variables.into())
    }

    pub(super) fn is_file(&self, path: &str) -> bool {
        let path = self.fill(path).ok().and_then(|it| lh_backends::expand_variables(&it).ok());
        path.is_some_and(|path| self.workspace.join(path).is_file())
    }

    fn fill(&self, text: &str) -> Result<String, String> {
        let mut pieces = text.split("${");
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, rest) = piece.split_once('}').unwrap_or_default();
            filled += &match self.value_of(name)? {
                Some(value) => value + rest,
                None => format!("${{{piece}"),
            };
        }
        Ok(filled)
    }

    fn value_of(&self, name: &str) -> Result<Option<String>, String> {
        if let Some(id) = name.strip_prefix("input:") {
            return Ok(Some(self.reference_for_input(id)));
        }
        if EDITOR_ONLY.iter().any(|start| name.starts_with(start)) {
            return Err(format!("has `${{{name}}}`, which only the editor knows: write its value"));
        }
        let path = match name {
            "workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR" | "cwd" => {
                Some(self.workspace.to_owned())
            }
            "workspaceFolderBasename" => self.workspace.file_name().map(Into::into),
            "userHome" => std::env::home_dir(),
            "pathSeparator" | "/" => Some("/".into()),
            _ => None,
        };
        Ok(path.map(|path| path.to_string_lossy().into_owned()))
    }

    /// Nobody is there to ask, so a variable answers, or else the input's default.
    fn reference_for_input(&self, id: &str) -> String {
        let name = id.to_uppercase().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let input = self.inputs.iter().find(|input| input["id"] == id);
        match input.and_then(|input| input["default"].as_str()) {
            Some(default) => format!("${{LH_INPUT_{name}:-{default}}}"),
            None => format!("${{LH_INPUT_{name}}}"),
        }
    }
}

/// The value that `text` begins with, and the lines after it. In quotes, it may take several lines.
fn split_value(text: &str) -> (String, &str) {
    for quote in ['"', '\''] {
        let Some(inside) = text.strip_prefix(quote) else { continue };
        let is_closing = |(place, _): &(usize, &str)| !inside[..*place].ends_with('\\');
        if let Some((end, _)) = inside.match_indices(quote).find(is_closing) {
            let value = inside[..end].replace("\r\n", "\n");
            let value = if quote == '"' { value.replace("\\n", "\n") } else { value };
            return (value, inside[end..].split_once('\n').unwrap_or_default().1);
        }
    }
    let (line, later) = text.split_once('\n').unwrap_or((text, ""));
    (line.split(" #").next().unwrap_or(line).trim_end().to_owned(), later)
}
