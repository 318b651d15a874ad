//! Reads and replaces files through a handle on their folder, so that a link which appears after
//! a path was checked still cannot lead out.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, File, Metadata, MetadataExt, OpenOptions, OpenOptionsExt, ReadDir};
use lh_core::{ToolError, ToolErrorKind};

use super::path_policy::PathPolicy;
use super::{failed, invalid};

const MEGABYTE: u64 = 1_000_000;

/// A path that a file tool may use.
pub(super) struct AllowedPath {
    asked: String,
    root: PathBuf,
    real: PathBuf,
    dir: Dir,
}

impl AllowedPath {
    /// The path `real`, which has no links, is under `root`, and was asked for as `asked`.
    pub(super) fn new(asked: &str, root: PathBuf, real: PathBuf) -> io::Result<Self> {
        let dir = Dir::open_ambient_dir(&root, cap_std::ambient_authority())?;
        Ok(Self { asked: asked.to_owned(), root, real, dir })
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    pub(super) fn real(&self) -> &Path {
        &self.real
    }

    pub(super) fn fail(&self, error: io::Error) -> ToolError {
        failure(&self.asked, error)
    }

    pub(super) fn is_folder(&self) -> bool {
        self.dir.is_dir(self.inner(&self.real))
    }

    pub(super) fn entries(&self) -> io::Result<ReadDir> {
        self.dir.read_dir(self.inner(&self.real))
    }

    /// Opens the regular file that is here.
    pub(super) fn open(&self) -> Result<File, ToolError> {
        let metadata = self.dir.metadata(self.inner(&self.real));
        self.require_file(&metadata.map_err(|error| self.fail(error))?)?;
        self.open_under_root(&self.real).map_err(|error| self.fail(error))
    }

    /// The whole of the file that is here, unless it is larger than `max_megabytes`.
    pub(super) fn read(&self, max_megabytes: u64) -> Result<Vec<u8>, ToolError> {
        let mut bytes = Vec::new();
        let mut file = self.open_within(max_megabytes)?.take(max_megabytes * MEGABYTE);
        file.read_to_end(&mut bytes).map_err(|error| self.fail(error))?;
        Ok(bytes)
    }

    /// Opens the file that is here, unless it is larger than `max_megabytes`.
    pub(super) fn open_within(&self, max_megabytes: u64) -> Result<File, ToolError> {
        let file = self.open()?;
        if file.metadata().map_err(|error| self.fail(error))?.len() > max_megabytes * MEGABYTE {
            return Err(failed(format!("`{}` is larger than {max_megabytes} MB", self.asked))
                .with_hint("make a smaller copy with a command"));
        }
        Ok(file)
    }

    /// Opens any file under the same root. It does not wait, should that have become a pipe.
    pub(super) fn open_under_root(&self, path: &Path) -> io::Result<File> {
        let mut options = OpenOptions::new();
        self.dir.open_with(self.inner(path), options.read(true).custom_flags(libc::O_NONBLOCK))
    }

    /// Puts a whole file here, or else leaves the one that was here as it was.
    pub(super) fn replace(&self, content: impl Read, policy: &PathPolicy) -> Result<(), ToolError> {
        let path = self.inner(&self.real);
        let before = match self.dir.metadata(path) {
            Ok(metadata) => Some(metadata),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(self.fail(error)),
        };
        if let Some(before) = &before {
            self.require_file(before)?;
            // A rename would get past the file's own mode.
            if before.permissions().readonly() {
                let message = format!("`{}` is read-only", self.asked);
                return Err(ToolError::new(ToolErrorKind::Denied, message)
                    .with_hint("if it is meant to change, make it writable first"));
            }
        }
        let draft = path.with_file_name(format!(".lh-{:x}.tmp", RandomState::new().hash_one(path)));
        self.write_draft(&draft, content, before.as_ref())
            .and_then(|()| policy.check_wanted())
            .and_then(|()| self.dir.rename(&draft, &self.dir, path))
            .map_err(|error| {
                // The draft may never have been made, and the first error is the one to report.
                let _ = self.dir.remove_file(&draft);
                self.fail(error)
            })
    }

    fn write_draft(
        &self,
        draft: &Path,
        mut content: impl Read,
        like: Option<&Metadata>,
    ) -> io::Result<()> {
        if let Some(parent) = draft.parent() {
            self.dir.create_dir_all(parent)?;
        }
        let mut file =
            self.dir.open_with(draft, OpenOptions::new().write(true).create_new(true))?;
        if let Some(like) = like {
            // Only root may give a file away; for anyone else it becomes their own.
            let _ = std::os::unix::fs::fchown(&file, Some(like.uid()), Some(like.gid()));
            file.set_permissions(like.permissions())?;
        }
        io::copy(&mut content, &mut file)?;
        file.sync_data()
    }

    fn require_file(&self, metadata: &Metadata) -> Result<(), ToolError> {
        if metadata.is_file() {
            return Ok(());
        }
        let what = if metadata.is_dir() { "a folder" } else { "a pipe, socket or device" };
        Err(invalid(format!("`{}` is {what}", self.asked), "name a regular file"))
    }

    fn inner<'a>(&self, path: &'a Path) -> &'a Path {
        match path.strip_prefix(&self.root) {
            Ok(inner) if inner.as_os_str().is_empty() => Path::new("."),
            Ok(inner) => inner,
            // The folder's handle refuses an absolute path.
            Err(_) => path,
        }
    }
}

/// An I/O error that names its path.
pub(super) fn failure(path: &str, error: io::Error) -> ToolError {
    if error.kind() == io::ErrorKind::NotFound {
        return ToolError::new(ToolErrorKind::NotFound, format!("`{path}` does not exist"))
            .with_hint(
                "paths start at the top of the workspace; list the folder to see its names",
            );
    }
    let message = format!("`{path}`: {error}");
    ToolError::new(ToolError::from(error).kind(), message)
}
