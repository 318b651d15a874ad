use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::{Error, Result};

/// Paths inside a workspace, described by globs in gitignore syntax.
#[derive(Clone, Debug)]
pub struct PathSet {
    globs: Vec<String>,
    matcher: Gitignore,
}

impl PathSet {
    /// Compiles the globs. A leading `./` means the workspace's root, as `/` does.
    ///
    /// # Errors
    /// If a glob is malformed, or could match nothing that a snapshot holds.
    pub fn new(globs: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut builder = GitignoreBuilder::new("");
        builder.allow_unclosed_class(false);
        let mut lines = Vec::new();
        for glob in globs {
            let glob = glob.as_ref();
            let refuse = |why: &str| Error::invalid(format!("the glob `{glob}` {why}"));
            if glob.trim().is_empty() || glob.starts_with('#') {
                return Err(refuse("is empty or a comment; write `\\#` for a leading #"));
            }
            if glob.split('/').any(|part| part == ".." || part == ".git") {
                return Err(refuse(
                    "reaches outside the workspace or into .git, which no snapshot holds",
                ));
            }
            let line = match glob {
                "." | "./" => "/*".to_owned(),
                _ => glob
                    .strip_prefix("./")
                    .map_or_else(|| glob.to_owned(), |rest| format!("/{rest}")),
            };
            builder
                .add_line(None, &line)
                .map_err(|error| refuse(&format!("is malformed: {error}")))?;
            lines.push(line);
        }
        let matcher = builder.build().map_err(|error| Error::invalid(error.to_string()))?;
        Ok(Self { globs: lines, matcher })
    }

    /// Whether `path`, relative to the workspace, or a folder above it is in the set.
    pub fn contains(&self, path: &Path, is_folder: bool) -> bool {
        path.is_relative() && self.matcher.matched_path_or_any_parents(path, is_folder).is_ignore()
    }

    /// The globs, as lines of a gitignore file.
    pub fn globs(&self) -> &[String] {
        &self.globs
    }
}

impl Default for PathSet {
    fn default() -> Self {
        Self { globs: Vec::new(), matcher: Gitignore::empty() }
    }
}
