use std::io::Read;

use lh_core::{ToolError, ToolErrorKind};
use schemars::JsonSchema;
use serde::Deserialize;

use super::allowed_path::AllowedPath;
use super::invalid;
use super::path_policy::PathPolicy;
use super::text_form::in_form_of;

const MAX_FILE_BYTES: usize = 16 << 20;
const MAX_LISTED: usize = 10;

file_tool! {
    /// `edit_file {path, old, new, all?}`: replaces exact text in a UTF-8 file of up to 16 MiB.
    ///
    /// A file with CRLF line endings keeps them, whichever kind the model sends. It is written as
    /// [`WriteFile`](super::WriteFile) writes.
    EditFile(Arguments),
    "edit_file",
    "Replace text in a file. The old text must match exactly, and only once unless `all` is set.",
    for_executors
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    /// Relative to the workspace.
    #[schemars(title = "relative path")]
    path: String,
    /// The text to replace, with its indentation.
    old: String,
    /// The text to put in its place.
    new: String,
    /// Whether to replace every match.
    all: Option<bool>,
}

impl Arguments {
    fn run(self, policy: &PathPolicy) -> Result<String, ToolError> {
        let target = policy.writable(&self.path)?;
        if self.old.is_empty() {
            return Err(invalid("`old` is empty", "to write a whole file, use write_file"));
        }
        if self.old == self.new {
            return Err(invalid("`old` and `new` are the same", "put the changed text in `new`"));
        }
        let text = self.read(&target)?;
        let matching = self.in_line_endings_of(&text).or_else(|| self.in_mixed_endings_of(&text));
        let (old, new) = matching.ok_or_else(|| self.no_match(&text))?;
        if old == new {
            return Err(invalid("that would change nothing", "the file has those line endings"));
        }
        let mut starts: Vec<usize> = text.match_indices(&old).map(|(start, _)| start).collect();
        if self.all != Some(true) {
            // A match that overlaps the one before it is just as ambiguous.
            starts.extend(text.rfind(&old).filter(|last| starts.last() != Some(last)));
            if starts.len() > 1 {
                let count = starts.len();
                let lines = lines_at(&text, &starts);
                return Err(invalid(
                    format!("`old` matches {count} times in `{}`, at {lines}", self.path),
                    "add the text around it to pick one, or set `all` to true",
                ));
            }
        }
        if starts.len().saturating_mul(new.len()) > MAX_FILE_BYTES {
            return Err(self.unfit("would grow too large"));
        }
        target.replace(text.replace(&old, &new).as_bytes(), policy)?;
        Ok(format!("Edited {} at {}", self.path, lines_at(&text, &starts)))
    }

    fn read(&self, target: &AllowedPath) -> Result<String, ToolError> {
        let mut bytes = Vec::new();
        let mut file = target.open()?.take(MAX_FILE_BYTES as u64 + 1);
        file.read_to_end(&mut bytes).map_err(|error| target.fail(error))?;
        if bytes.len() > MAX_FILE_BYTES {
            return Err(self.unfit("is too large to edit"));
        }
        String::from_utf8(bytes).map_err(|_| self.unfit("is not UTF-8 text"))
    }

    /// `old` and `new` in a form that matches, trying the file's usual line ending first.
    fn in_line_endings_of(&self, text: &str) -> Option<(String, String)> {
        let crlf = |text: &str| text.replace("\r\n", "\n").replace('\n', "\r\n");
        let mut forms = [(self.old.clone(), self.new.clone()), (crlf(&self.old), crlf(&self.new))];
        let is_meant_for_endings = self.old.contains('\r') && forms[1].0 == forms[1].1;
        if text.matches("\r\n").count() * 2 > text.matches('\n').count() && !is_meant_for_endings {
            forms.reverse();
        }
        forms.into_iter().find(|(old, _)| text.contains(old))
    }

    /// The same, for one match over lines that have both kinds of ending, which a model cannot see.
    fn in_mixed_endings_of(&self, text: &str) -> Option<(String, String)> {
        let shown = text.replace("\r\n", "\n");
        let start = shown.find(&self.old).filter(|start| shown.rfind(&self.old) == Some(*start))?;
        let is_shown = |place: &usize| !text.as_bytes()[*place..].starts_with(b"\r\n");
        let mut places = (0..text.len()).filter(is_shown).skip(start).take(self.old.len());
        let first = places.next()?;
        let old = text.get(first..=places.last()?)?;
        let new = String::from_utf8(in_form_of(old.as_bytes(), &self.new).ok()?).ok()?;
        Some((old.to_owned(), new))
    }

    fn no_match(&self, text: &str) -> ToolError {
        let opening = self.old.lines().map(str::trim).find(|line| !line.is_empty());
        let near = opening.into_iter().flat_map(|opening| text.match_indices(opening));
        let starts: Vec<usize> = near.map(|(start, _)| start).collect();
        let hint = if starts.is_empty() {
            "read the file, and copy the text exactly".to_owned()
        } else {
            let lines = lines_at(text, &starts);
            format!("its first line is at {lines}: read from there, and copy the spacing exactly")
        };
        ToolError::new(ToolErrorKind::NotFound, format!("`old` is not in `{}`", self.path))
            .with_hint(hint)
    }

    fn unfit(&self, why: &str) -> ToolError {
        ToolError::new(ToolErrorKind::Failed, format!("`{}` {why}", self.path))
            .with_hint("use a command such as `sed`")
    }
}

/// Names the lines that hold the first few of these byte positions.
fn lines_at(text: &str, starts: &[usize]) -> String {
    let line = |start: &usize| text.bytes().take(*start).filter(|byte| *byte == b'\n').count() + 1;
    let mut lines: Vec<_> = starts.iter().take(MAX_LISTED).map(|at| line(at).to_string()).collect();
    lines.dedup();
    let plural = if lines.len() == 1 { "" } else { "s" };
    let more = if starts.len() > MAX_LISTED { ", …" } else { "" };
    format!("line{plural} {}{more}", lines.join(", "))
}
