//! Which paths each role may write to.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use lh_core::{Access, Command, Error, Result};

use super::route::{Route, resolve};
use super::variables::VariableMap;
use super::{caches, hiding, repository};

const DEVICES: [&str; 15] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/shm",
    "/dev/mqueue",
    "/dev/dri",
    "/dev/kfd",
    "/dev/nvidiactl",
    "/dev/nvidia-uvm",
    "/dev/nvidia0",
];

/// The folders that the host has named, with their links [resolved](resolve).
#[derive(Clone, Default)]
pub(super) struct WritablePaths {
    pub(super) writable: Vec<PathBuf>,
    pub(super) build_caches: Vec<PathBuf>,
    pub(super) hidden: Vec<PathBuf>,
    pub(super) state: Option<PathBuf>,
    pub(super) protects_shared_git: bool,
}

impl WritablePaths {
    /// All that `command` may write to, other than temporary folders. `workspace` is free of links.
    pub(super) fn of(
        &self,
        command: &Command,
        workspace: Option<&Path>,
        variables: &VariableMap,
    ) -> Result<Vec<PathBuf>> {
        let workspace = workspace.map(Path::to_owned);
        let mut paths = Vec::from(DEVICES.map(PathBuf::from));
        // One that has become a link since it was named may lead anywhere.
        let named = self.writable.iter().chain(&self.build_caches);
        for path in named.filter(|path| resolve(path) == **path) {
            let is_outside = !workspace.as_ref().is_some_and(|folder| path.starts_with(folder));
            if is_outside && !path.exists() {
                fs::create_dir_all(path).map_err(|error| not_writable(path, &error))?;
            }
            paths.push(path.clone());
        }
        let mut routes = Vec::new();
        for path in command.writable() {
            path.metadata().map_err(|error| not_writable(path, &error))?;
            routes.push(Route::to(path));
        }
        if command.access() == Access::ReadWrite {
            paths.extend(workspace.clone());
            paths.extend(workspace.iter().flat_map(|folder| self.of_repository(folder)));
            routes.extend(caches::prepare(variables).iter().map(|path| Route::to(path)));
        } else {
            paths.extend(workspace.iter().flat_map(|folder| tagged_caches(folder)));
        }
        let ends = routes.iter().map(|route| &route.end);
        let open: Vec<_> = paths.iter().chain(&workspace).chain(ends).cloned().collect();
        routes.retain(|route| !open.iter().any(|folder| route.has_link_in(folder)));
        paths.extend(routes.into_iter().map(|route| route.end));
        Ok(paths)
    }

    /// What the tools of the repository around `workspace` write to outside it.
    pub(super) fn of_repository(&self, workspace: &Path) -> Vec<PathBuf> {
        let mut folders = repository::git_folders(workspace, self.protects_shared_git);
        folders.extend(repository::shared_build_folders(workspace));
        folders.retain(|folder| self.may_open(folder));
        folders
    }

    /// Whether a folder that nobody asked for is apart from all that must stay closed.
    pub(super) fn may_open(&self, folder: &Path) -> bool {
        !self.hidden.iter().chain(&self.state).any(|closed| overlap(closed, folder))
    }

    /// All that a command may read, given the paths that are its own, or `None` for everything.
    pub(super) fn readable(&self, own: impl Iterator<Item = PathBuf>) -> Option<Vec<PathBuf>> {
        let own = own.filter(|path| !self.hidden.iter().any(|hidden| hidden.starts_with(path)));
        (!self.hidden.is_empty()).then(|| own.chain(hiding::all_but(&self.hidden)).collect())
    }

    pub(super) fn keeps_judges_out_of(&self, folder: &Path) -> bool {
        let folder = resolve(folder);
        let mut open = devices().chain(self.build_caches.iter().cloned());
        !self.writable.iter().any(|path| overlap(path, &folder))
            && !open.any(|path| folder.starts_with(path))
    }

    pub(super) fn check_apart(
        &self,
        state: &Path,
        workspace: &Path,
        variables: &VariableMap,
    ) -> Result<()> {
        let route = Route::to(state);
        let kinds = [
            ("the workspace", vec![resolve(workspace)]),
            ("the writable folder", self.writable.clone()),
            ("the build cache", self.build_caches.clone()),
            ("the package cache", caches::all(variables).map(|path| resolve(&path)).collect()),
            ("the shared folder", devices().collect()),
        ];
        for (kind, paths) in kinds {
            for hidden in &self.hidden {
                if let Some(path) = paths.iter().find(|path| hidden.starts_with(path)) {
                    let hidden = hidden.display();
                    let path = path.display();
                    return Err(Error::invalid(format!(
                        "{hidden} cannot be hidden from agents, as it is in {kind} {path}: move it"
                    )));
                }
            }
            let reaches = |path: &&PathBuf| overlap(path, &route.end) || route.has_link_in(path);
            if let Some(path) = paths.iter().find(reaches) {
                return Err(Error::invalid(format!(
                    "the state folder {} overlaps {kind} {}, where agents may write: \
                     keep the state somewhere else",
                    state.display(),
                    path.display()
                )));
            }
        }
        Ok(())
    }
}

/// What an executor in `workspace` may write to without being told, beside that and its temporary
/// folders: package caches, and what its repository keeps elsewhere. Another sandbox may open these too.
pub(crate) fn usual_writable(workspace: &Path, variables: &VariableMap) -> Vec<PathBuf> {
    let workspace = resolve(workspace);
    // It is not known here whether the run is on a branch, so the user's own branches stay closed.
    let mut paths = repository::git_folders(&workspace, true);
    paths.extend(repository::shared_build_folders(&workspace));
    paths.extend(caches::prepare(variables).iter().map(|path| resolve(path)));
    paths.sort();
    paths.dedup();
    paths
}

fn devices() -> impl Iterator<Item = PathBuf> {
    static RESOLVED: LazyLock<[PathBuf; DEVICES.len()]> =
        LazyLock::new(|| DEVICES.map(|device| resolve(Path::new(device))));
    RESOLVED.iter().cloned()
}

fn overlap(one: &Path, other: &Path) -> bool {
    one.starts_with(other) || other.starts_with(one)
}

fn not_writable(path: &Path, error: &std::io::Error) -> Error {
    let path = path.display();
    Error::invalid(format!("cannot let commands write to {path}: {error}. Check that path"))
}

/// The workspace's top-level folders, links aside, that declare themselves caches.
fn tagged_caches(workspace: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    (fs::read_dir(workspace).into_iter().flatten().flatten())
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .map(|entry| entry.path())
        .filter(|path| !path.ends_with(".git") && path.join("CACHEDIR.TAG").is_file())
}
