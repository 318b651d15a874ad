use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::File;
use ignore::overrides::{Override, OverrideBuilder};
use ignore::{DirEntry, WalkBuilder};
use lh_core::ToolError;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::allowed_path::AllowedPath;
use super::lines::Lines;
use super::path_policy::PathPolicy;
use super::{given, invalid};

const MAX_MATCHES: usize = 100;
const MAX_SEARCHED_LINE_BYTES: u64 = 1 << 20;
const SHOWN_BYTES_AROUND: usize = 150;

file_tool! {
    /// `search {pattern, path?, glob?}`: the first 100 lines that match a regular expression.
    ///
    /// It passes over `.git`, links, binary files, and what `.gitignore` and `.ignore` files
    /// exclude, unless `path` names it. It looks at the first MiB of each line.
    Search(Arguments),
    "search",
    "Find lines by regex. Gives path:line:text, and skips ignored and binary files."
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    /// A regular expression. Start it with `(?i)` to ignore case.
    pattern: String,
    /// The file or folder to search. The default is the whole workspace.
    path: Option<String>,
    /// Only files that match this, such as `*.rs` or `src/**/*.ts`.
    glob: Option<String>,
}

impl Arguments {
    fn run(self, policy: &PathPolicy) -> Result<String, ToolError> {
        let pattern = Regex::new(&self.pattern).map_err(|error| {
            invalid(error.to_string(), "put a backslash before each literal ( [ { . * + ? or |")
        })?;
        let target = policy.readable(given(self.path).as_deref().unwrap_or("."))?;
        let glob = glob(target.root(), given(self.glob)).map_err(|error| {
            invalid(error.to_string(), "write the glob as in a .gitignore, such as `*.rs`")
        })?;
        let mut matches = Matches::new(pattern, policy);
        if !target.is_folder() {
            matches.scan(target.real(), target.open()?).map_err(|error| target.fail(error))?;
            return Ok(matches.into_text());
        }
        for entry in walk(&target) {
            policy.check_wanted()?;
            let Ok(entry) = entry else {
                matches.unreadable += 1;
                continue;
            };
            let path = entry.path();
            if entry.file_type().is_some_and(|kind| kind.is_file())
                && !glob.matched(path, false).is_ignore()
                && target.open_under_root(path).and_then(|file| matches.scan(path, file)).is_err()
            {
                matches.unreadable += 1;
            }
            if matches.has_more {
                break;
            }
        }
        Ok(matches.into_text())
    }
}

fn glob(root: &Path, glob: Option<String>) -> Result<Override, ignore::Error> {
    glob.map_or(Ok(Override::empty()), |glob| OverrideBuilder::new(root).add(&glob)?.build())
}

/// Walks a folder under the ignore rules of the workspace, and under none from above it.
fn walk(folder: &AllowedPath) -> ignore::Walk {
    let from = |start: &Path| {
        let wanted = folder.real().to_owned();
        let is_on_the_way = move |entry: &DirEntry| {
            wanted.starts_with(entry.path())
                || (entry.path().starts_with(&wanted) && entry.file_name() != ".git")
        };
        WalkBuilder::new(start)
            .hidden(false)
            .parents(false)
            .git_global(false)
            .require_git(false)
            .sort_by_file_name(Ord::cmp)
            .filter_entry(is_on_the_way)
            .build()
    };
    let is_ignored = !from(folder.root()).flatten().any(|entry| entry.path() == folder.real());
    from(if is_ignored { folder.real() } else { folder.root() })
}

struct Matches<'a> {
    pattern: Regex,
    policy: &'a PathPolicy,
    workspace: PathBuf,
    text: String,
    count: usize,
    has_more: bool,
    unreadable: usize,
}

impl<'a> Matches<'a> {
    fn new(pattern: Regex, policy: &'a PathPolicy) -> Self {
        let workspace = policy.real_workspace();
        let text = String::new();
        Self { pattern, policy, workspace, text, count: 0, has_more: false, unreadable: 0 }
    }

    fn scan(&mut self, path: &Path, file: File) -> io::Result<()> {
        let Some(mut lines) = Lines::of_text(file, MAX_SEARCHED_LINE_BYTES)? else {
            return Ok(());
        };
        let name = path.strip_prefix(&self.workspace).unwrap_or(path).display();
        let mut number = 0u64;
        while let Some(line) = lines.next()? {
            self.policy.check_wanted()?;
            number += 1;
            let Some(found) = self.pattern.find(&line.text) else { continue };
            if self.count == MAX_MATCHES || self.text.len() > self.policy.page_bytes {
                self.has_more = true;
                break;
            }
            self.count += 1;
            self.text += &format!("{name}:{number}:{}\n", around(&line.text, found.start()));
        }
        Ok(())
    }

    fn into_text(mut self) -> String {
        if self.has_more {
            self.text += "[more matches follow: narrow the pattern, path or glob]";
        } else if self.count == 0 {
            self.text += "[no matches]";
        }
        if self.unreadable > 0 {
            self.text += &format!("[paths that could not be read: {}]", self.unreadable);
        }
        self.text
    }
}

/// The part of a line that is near a position.
fn around(line: &str, position: usize) -> String {
    let start = line.floor_char_boundary(position.saturating_sub(SHOWN_BYTES_AROUND));
    let end = line.ceil_char_boundary(start + 2 * SHOWN_BYTES_AROUND);
    let mark = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), &line[start..end], mark(end < line.len()))
}
