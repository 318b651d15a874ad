//! Decides which paths a file tool may touch.

use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Weak};
use std::{fs, io};

use lh_core::{Access, PathSet, ToolContext, ToolError, ToolErrorKind};

use super::allowed_path::{AllowedPath, failure};
use super::invalid;

const MAX_LINKS: u32 = 40;

/// What one call of a file tool may touch.
pub(super) struct PathPolicy {
    workspace: lh_core::Result<PathBuf>,
    /// In a branch, the path at which its commands see it.
    original: Option<PathBuf>,
    writable: Vec<PathBuf>,
    readable: Vec<PathBuf>,
    pub(super) page_bytes: usize,
    access: Access,
    protected: PathSet,
    caller: Weak<()>,
}

impl PathPolicy {
    /// Does `work` on a thread that may block.
    pub(super) async fn enter<T: Send + 'static>(
        cx: &ToolContext<'_>,
        work: impl FnOnce(&Self) -> Result<T, ToolError> + Send + 'static,
    ) -> Result<T, ToolError> {
        let waiting = Arc::new(());
        let policy = Self {
            workspace: cx.folder().map(Path::to_owned),
            original: cx.original_folder().map(Path::to_owned),
            writable: cx.writable().to_vec(),
            readable: cx.readable().cloned().collect(),
            page_bytes: cx.page_bytes(),
            access: cx.access(),
            protected: cx.protected().clone(),
            caller: Arc::downgrade(&waiting),
        };
        tokio::task::spawn_blocking(move || work(&policy))
            .await
            .map_err(|error| ToolError::new(ToolErrorKind::Failed, error.to_string()))?
    }

    /// Fails once the call is dropped, which does not by itself stop a blocking thread.
    pub(super) fn check_wanted(&self) -> io::Result<()> {
        match self.caller.strong_count() {
            0 => Err(io::Error::other("the call was cancelled")),
            _ => Ok(()),
        }
    }

    /// Where `path` really is, if that may be read.
    pub(super) fn readable(&self, path: &str) -> Result<AllowedPath, ToolError> {
        self.allow(path, &self.readable)
    }

    fn allow(&self, path: &str, further: &[PathBuf]) -> Result<AllowedPath, ToolError> {
        if path.is_empty() {
            return Err(invalid("the path is empty", "give a path relative to the workspace"));
        }
        let in_original = self.original.iter().find_map(|it| Path::new(path).strip_prefix(it).ok());
        let asked = match in_original.unwrap_or(Path::new(path)) {
            absolute if absolute.is_absolute() => absolute.to_owned(),
            relative => self.workspace.clone()?.join(relative),
        };
        let real = std::path::absolute(asked)
            .and_then(|asked| follow_links(&asked, &mut { MAX_LINKS }))
            .map_err(|error| failure(path, error))?;
        let mut roots = (self.workspace.iter().chain(&self.writable).chain(further))
            .filter_map(|folder| fs::canonicalize(folder).ok());
        let root = roots.find(|root| real.starts_with(root)).ok_or_else(|| {
            let hint = match self.meant_by(Path::new(path)) {
                Some(meant) => {
                    format!("did you mean `{}`? Give paths relative to its top", meant.display())
                }
                None => "give a path inside it, relative to its top".to_owned(),
            };
            denied(format!("`{path}` leads outside the workspace")).with_hint(hint)
        })?;
        let root = if root.is_dir() { root } else { root.with_file_name("") };
        AllowedPath::new(path, root, real).map_err(|error| failure(path, error))
    }

    /// A small model invents a folder for a real file, as in `/path/to/stats.py`.
    fn meant_by<'a>(&self, asked: &'a Path) -> Option<&'a Path> {
        let workspace = self.workspace.as_ref().ok().filter(|_| asked.is_absolute())?;
        let mut rest = asked.components();
        while rest.next().is_some() {
            let is_inside = rest.clone().all(|part| matches!(part, Component::Normal(_)));
            if is_inside && workspace.join(rest.as_path()).is_file() {
                return Some(rest.as_path());
            }
        }
        None
    }

    /// Where `path` really is, if that may be written.
    pub(super) fn writable(&self, path: &str) -> Result<AllowedPath, ToolError> {
        if self.access != Access::ReadWrite {
            return Err(denied("this role may only read").with_hint("report what should change"));
        }
        let target = self.allow(path, &[])?;
        let workspace = self.real_workspace();
        let inner = target.real().strip_prefix(workspace).unwrap_or(target.real());
        // Some file systems ignore case.
        if inner.iter().any(|name| name.eq_ignore_ascii_case(".git")) {
            return Err(denied(format!("`{path}` is part of a `.git`"))
                .with_hint("change the working files instead"));
        }
        if self.protected.contains(inner, false) {
            return Err(denied(format!("`{path}` is protected")).with_hint("leave it as it is"));
        }
        Ok(target)
    }

    /// The workspace without links in its path, or an empty path if there is none.
    pub(super) fn real_workspace(&self) -> PathBuf {
        self.workspace.iter().find_map(|folder| fs::canonicalize(folder).ok()).unwrap_or_default()
    }
}

fn denied(message: impl Into<String>) -> ToolError {
    ToolError::new(ToolErrorKind::Denied, message)
}

/// Like [`fs::canonicalize`], for an absolute path whose end need not exist yet.
fn follow_links(path: &Path, links_left: &mut u32) -> io::Result<PathBuf> {
    let mut real = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            real.pop();
            continue;
        }
        real.push(component);
        if let Ok(target) = fs::read_link(&real) {
            *links_left = links_left.checked_sub(1).ok_or(rustix::io::Errno::LOOP)?;
            real.pop();
            real = follow_links(&real.join(target), links_left)?;
        }
    }
    Ok(real)
}
