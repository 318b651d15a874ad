//! Which paths each role may write to.

use std::fs;
use std::path::{Component, Path, PathBuf};

use lh_core::{Access, Command, Error, Result};

use super::caches;
use super::variables::VariableMap;

const MAX_LINKS: u32 = 40;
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
pub(super) struct Reach {
    pub(super) writable: Vec<PathBuf>,
    pub(super) build_caches: Vec<PathBuf>,
}

impl Reach {
    /// All that `command` may write to, other than its temporary folder.
    pub(super) fn of(&self, command: &Command, variables: &VariableMap) -> Result<Vec<PathBuf>> {
        let workspace = command.folder().map(resolve);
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
        for path in command.writable() {
            paths.push(path.canonicalize().map_err(|error| not_writable(path, &error))?);
        }
        if command.access() == Access::ReadWrite {
            paths.extend(workspace);
            paths.extend(caches::prepare(variables));
        } else {
            paths.extend(workspace.iter().flat_map(|folder| tagged_caches(folder)));
        }
        Ok(paths)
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
        let resolved = resolve(state);
        // Whoever can write beside a link on the way there can point it somewhere else.
        let links = state.ancestors().filter(|path| path.is_symlink());
        let beside_links: Vec<_> = links.filter_map(Path::parent).map(resolve).collect();
        let kinds = [
            ("the workspace", vec![resolve(workspace)]),
            ("the writable folder", self.writable.clone()),
            ("the build cache", self.build_caches.clone()),
            ("the package cache", caches::all(variables).map(|path| resolve(&path)).collect()),
            ("the shared folder", devices().collect()),
        ];
        for (kind, paths) in kinds {
            if let Some(path) = paths.iter().find(|path| {
                overlap(path, &resolved) || beside_links.iter().any(|link| link.starts_with(path))
            }) {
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

fn devices() -> impl Iterator<Item = PathBuf> {
    DEVICES.iter().map(|device| resolve(Path::new(device)))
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

/// Where `path` leads: absolute and free of links, even if it does not exist yet.
pub(super) fn resolve(path: &Path) -> PathBuf {
    let absolute = if path.is_absolute() {
        path.to_owned()
    } else {
        std::env::current_dir().unwrap_or_default().join(path)
    };
    let mut links_left = MAX_LINKS;
    follow(PathBuf::new(), &absolute, &mut links_left)
}

fn follow(mut reached: PathBuf, path: &Path, links_left: &mut u32) -> PathBuf {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(reached.pop()),
            _ => reached.push(component),
        }
        if *links_left > 0
            && let Ok(target) = reached.read_link()
        {
            *links_left -= 1;
            reached.pop();
            reached = follow(reached, &target, links_left);
        }
    }
    reached
}
