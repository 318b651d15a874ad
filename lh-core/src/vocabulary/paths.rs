use std::path::Path;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::tool_names::{is_cache, is_dependencies, is_litter, is_output, is_rewritten_litter};
use crate::{Change, ChangeKind, Error, Result};

/// Paths inside a workspace, described by globs in gitignore syntax.
#[derive(Clone, Debug)]
pub struct PathSet {
    globs: Vec<String>,
    matcher: Gitignore,
    ignores_case: bool,
    /// Present in a protecting set.
    spelled_out: Option<Arc<SpelledOut>>,
}

/// The globs that name what a protecting set would otherwise spare.
#[derive(Debug)]
struct SpelledOut {
    litter_or_caches: PathSet,
    dependencies: PathSet,
}

impl PathSet {
    /// Compiles the globs. A leading `./` means the workspace's root, as `/` does.
    ///
    /// # Errors
    /// If a glob is malformed, or could match nothing that a snapshot holds.
    pub fn new(globs: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        Self::compile(globs, false)
    }

    fn compile(
        globs: impl IntoIterator<Item = impl AsRef<str>>,
        ignores_case: bool,
    ) -> Result<Self> {
        let mut builder = GitignoreBuilder::new("");
        builder.allow_unclosed_class(false);
        builder
            .case_insensitive(ignores_case)
            .map_err(|error| Error::invalid(error.to_string()))?;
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
        Ok(Self { globs: lines, matcher, ignores_case, spelled_out: None })
    }

    /// Compiles globs of protected paths. Such a set spares what tools write in passing:
    ///
    /// - file managers' litter, such as `.DS_Store`, and well-known cache folders, such as
    ///   `__pycache__`;
    /// - whatever is inside a dependency folder, such as `node_modules` or `site-packages`, unless
    ///   that folder is itself in the set.
    ///
    /// A glob that spells such a name out still protects what it matches.
    ///
    /// ```
    /// let protected = lh_core::PathSet::protecting(["tests"])?;
    /// let has = |file: &str| protected.contains(file.as_ref(), false);
    /// assert!(has("tests/conftest.py") && has("tests/fixtures/node_modules/a.js"));
    /// assert!(!has("tests/.DS_Store") && !has("node_modules/left-pad/tests/a.js"));
    /// # Ok::<(), lh_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn protecting(globs: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let set = Self::new(globs)?;
        let is_litter_or_cache = |name: &str| is_litter(name) || is_cache(name);
        let spelled_out = SpelledOut {
            litter_or_caches: Self::new(set.globs_that_spell(is_litter_or_cache))?,
            dependencies: Self::new(set.globs_that_spell(is_dependencies))?,
        };
        Ok(Self { spelled_out: Some(Arc::new(spelled_out)), ..set })
    }

    /// The same set for a file system that [ignores case](crate::Workspace::ignores_case), or for
    /// one that does not. Where `Conftest.py` opens as `conftest.py`, one glob must match both.
    #[must_use]
    pub fn ignoring_case(self, ignores_case: bool) -> Self {
        if ignores_case == self.ignores_case {
            return self;
        }
        // The globs have compiled before.
        match Self::compile(&self.globs, ignores_case) {
            Ok(set) => Self { spelled_out: self.spelled_out, ..set },
            Err(_) => self,
        }
    }

    /// Whether it matches a name in any case.
    pub fn ignores_case(&self) -> bool {
        self.ignores_case
    }

    /// Whether `path`, relative to the workspace, or a folder above it is in the set.
    pub fn contains(&self, path: &Path, is_folder: bool) -> bool {
        self.matches(path, is_folder) && !self.is_incidental(path, is_folder)
    }

    /// Whether a change is to a path in the set.
    ///
    /// A file that only has a litter's name may be a test's fixture. So once it exists, a
    /// protecting set spares it only if it is of a kind that file managers keep rewriting.
    pub fn is_touched_by(&self, change: &Change) -> bool {
        let path = change.path();
        if self.contains(path, change.is_folder()) {
            return true;
        }
        let is_fixture = change.kind() != ChangeKind::Added
            && is_named(path, is_litter)
            && !is_named(path, is_rewritten_litter);
        is_fixture
            && self.matches(path, false)
            && !self.is_incidental(&path.with_file_name("any"), false)
    }

    /// Whether the globs match `path`, but the set is a protecting one and passes over it.
    pub fn spares(&self, path: &Path, is_folder: bool) -> bool {
        self.matches(path, is_folder) && self.is_incidental(path, is_folder)
    }

    /// The globs, as lines of a gitignore file.
    pub fn globs(&self) -> &[String] {
        &self.globs
    }

    /// Whether the set was made by [`protecting`](Self::protecting).
    pub fn is_protecting(&self) -> bool {
        self.spelled_out.is_some()
    }

    /// For a [`Workspace`](crate::Workspace): the smaller set that it need hold in a `folder` which
    /// is ignored or has a `CACHEDIR.TAG`. `None` means the whole set.
    ///
    /// A protecting set keeps out of a folder that a tool has filled, but for the globs that spell
    /// out such a folder's name. That is a tagged folder whose name starts with a dot, or a
    /// dependency or build folder, such as `dist`, that is not itself in the set.
    pub fn inside_ignored(&self, folder: &Path, has_cache_tag: bool) -> Option<Self> {
        if !self.is_protecting() {
            return None;
        }
        let name = folder.file_name()?.to_str()?;
        let is_generated = |name: &str| is_dependencies(name) || is_output(name);
        // Anyone can write a tag, so it counts only on a hidden folder, which test runners skip.
        let is_hidden_cache = has_cache_tag && name.starts_with('.');
        let is_foreign = is_generated(name) && !self.contains(folder, true);
        if !is_hidden_cache && !is_foreign {
            return None;
        }
        let kept = self.globs_that_spell(|part| part == name || is_generated(part));
        if kept.len() == self.globs.len() {
            return None;
        }
        Some(Self::protecting(kept).ok()?.ignoring_case(self.ignores_case))
    }

    fn matches(&self, path: &Path, is_folder: bool) -> bool {
        path.is_relative() && self.matcher.matched_path_or_any_parents(path, is_folder).is_ignore()
    }

    fn is_incidental(&self, path: &Path, is_folder: bool) -> bool {
        let Some(spelled_out) = &self.spelled_out else { return false };
        let folders = || path.ancestors().skip(if is_folder { 0 } else { 1 });

        let is_litter_file = !is_folder && is_named(path, is_litter);
        let is_cached = folders().any(|folder| is_named(folder, is_cache));
        if (is_litter_file || is_cached) && !spelled_out.litter_or_caches.matches(path, is_folder) {
            return true;
        }

        // The outermost decides, since a dependency's own `tests` may hold another such folder.
        let Some(outermost) = folders().filter(|it| is_named(it, is_dependencies)).last() else {
            return false;
        };
        !self.matches(outermost, true) && !spelled_out.dependencies.matches(path, is_folder)
    }

    /// The globs with a name in them that `is_wanted`, and all exceptions, in their order.
    fn globs_that_spell(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<&String> {
        let spells = |glob: &str| glob.trim_end().split(['/', '{', ',', '}']).any(&is_wanted);
        self.globs.iter().filter(|glob| glob.starts_with('!') || spells(glob)).collect()
    }
}

impl Default for PathSet {
    fn default() -> Self {
        Self {
            globs: Vec::new(),
            matcher: Gitignore::empty(),
            ignores_case: false,
            spelled_out: None,
        }
    }
}

fn is_named(path: &Path, is_wanted: fn(&str) -> bool) -> bool {
    path.file_name().and_then(|name| name.to_str()).is_some_and(is_wanted)
}
