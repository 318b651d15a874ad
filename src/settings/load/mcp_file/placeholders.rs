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
        for line in text.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
            if let Some((name, value)) = line.trim_start_matches("export ").split_once('=') {
                variables.insert(name.trim().to_owned(), unquoted(value.trim()).into());
            }
        }
        Ok(variables.into())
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

fn unquoted(value: &str) -> &str {
    for quote in ['"', '\''] {
        if let Some((inner, _)) = value.strip_prefix(quote).and_then(|rest| rest.rsplit_once(quote))
        {
            return inner;
        }
    }
    value.split(" #").next().unwrap_or(value).trim_end()
}
