use std::collections::BTreeSet;
use std::io;

use lh_core::{ToolError, ToolErrorKind};
use schemars::JsonSchema;
use serde::Deserialize;

use super::allowed_path::AllowedPath;
use super::invalid;
use super::lines::{CUT_MARK, Lines};
use super::path_policy::PathPolicy;

const MAX_LINE_BYTES: u64 = 4000;
const MAX_ENTRIES: usize = 500;

file_tool! {
    /// `read_file {path, offset?, limit?}`: a page of a text file's lines, or a folder's names.
    ///
    /// A page holds about 24 kB, and the first 4 kB of each line.
    ReadFile(Arguments),
    "read_file",
    "Read a file or list a folder. A long file comes in pages."
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    /// Relative to the workspace.
    #[schemars(title = "relative path")]
    path: String,
    /// The first line to read, from 1.
    offset: Option<u64>,
    /// How many lines to read at most.
    limit: Option<u64>,
}

impl Arguments {
    fn run(self, policy: &PathPolicy) -> Result<String, ToolError> {
        let target = policy.readable(&self.path)?;
        let fail = |error| target.fail(error);
        if target.is_folder() {
            return list(&target).map_err(fail);
        }
        let max_line = MAX_LINE_BYTES.min(policy.page_bytes as u64);
        let Some(mut lines) = Lines::of_text(target.open()?, max_line).map_err(fail)? else {
            let message = format!("`{}` is binary, or text in UTF-16", self.path);
            return Err(ToolError::new(ToolErrorKind::Failed, message).with_hint(
                "use a tool for its kind, or a command such as `file`, `od` or `iconv`",
            ));
        };
        let first = self.offset.unwrap_or(1).max(1);
        let limit = self.limit.filter(|limit| *limit > 0).unwrap_or(u64::MAX);
        let mut page = String::new();
        let mut number = 0;
        while let Some(line) = lines.next().map_err(fail)? {
            policy.check_wanted()?;
            number += 1;
            if number < first {
                continue;
            }
            if number - first == limit
                || (number > first && page.len() + line.text.len() > policy.page_bytes)
            {
                return Ok(format!("{page}[more follows: use offset {number}]"));
            }
            page.push_str(&line.text);
            if line.is_cut {
                page.push_str(CUT_MARK);
            }
            if line.has_ending {
                page.push('\n');
            }
        }
        match number {
            0 => Ok("[the file is empty]".to_owned()),
            last if last < first => Err(invalid(
                format!("`{}` ends at line {last}", self.path),
                "give a smaller offset",
            )),
            _ => Ok(page),
        }
    }
}

fn list(folder: &AllowedPath) -> io::Result<String> {
    let mut names = BTreeSet::new();
    let mut left_out = 0;
    for entry in folder.entries()? {
        let entry = entry?;
        let mark = if entry.file_type().is_ok_and(|kind| kind.is_dir()) { "/" } else { "" };
        names.insert(format!("{}{mark}\n", entry.file_name().display()));
        if names.len() > MAX_ENTRIES {
            names.pop_last();
            left_out += 1;
        }
    }
    if names.is_empty() {
        return Ok("[the folder is empty]".to_owned());
    }
    let more = (left_out > 0).then(|| format!("[and {left_out} more]"));
    Ok(names.into_iter().chain(more).collect())
}
