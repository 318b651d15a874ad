//! Where a git repository keeps its state, and which commit it is on. Nothing here writes.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

const MAX_POINTER_BYTES: u64 = 8 << 10;
const MAX_PACKED_REFS_BYTES: u64 = 256 << 20;
const MAX_REF_HOPS: usize = 5;

/// The git repository whose working tree holds a folder, as workspaces and environments need it.
///
/// ```no_run
/// use lh_core::GitRepository;
///
/// if let Some(repository) = GitRepository::around("/src/shop/api".as_ref()) {
///     println!("{} is at {:?}", repository.top().display(), repository.head());
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitRepository {
    top: PathBuf,
    own: PathBuf,
    common: PathBuf,
}

impl GitRepository {
    /// The nearest repository at or above `folder`, which is absolute.
    pub fn around(folder: &Path) -> Option<Self> {
        folder.ancestors().find_map(Self::at)
    }

    /// The repository whose working tree starts at `top`.
    pub fn at(top: &Path) -> Option<Self> {
        let mut own = top.join(".git");
        if !own.metadata().ok()?.is_dir() {
            // A linked worktree or a submodule has a file that names its git folder.
            own = top.join(pointer(&own)?.strip_prefix("gitdir:")?.trim());
        }
        if !own.join("HEAD").exists() {
            return None;
        }
        let common = match pointer(&own.join("commondir")) {
            Some(path) => own.join(path),
            None => own.clone(),
        };
        Some(Self { top: top.to_owned(), own, common })
    }

    /// The top of the working tree.
    pub fn top(&self) -> &Path {
        &self.top
    }

    /// This working tree's git folder, which has its HEAD and its index.
    pub fn own_folder(&self) -> &Path {
        &self.own
    }

    /// The git folder that all the working trees share, which has the objects and the branches.
    pub fn common_folder(&self) -> &Path {
        &self.common
    }

    /// The same repository, with its git folders read from the places that `locate` gives.
    #[must_use]
    pub fn relocated(&self, locate: impl Fn(&Path) -> PathBuf) -> Self {
        Self { top: self.top.clone(), own: locate(&self.own), common: locate(&self.common) }
    }

    /// The commit that HEAD names, unless its branch has none yet.
    pub fn head(&self) -> Option<String> {
        let mut value = pointer(&self.own.join("HEAD"))?;
        for _ in 0..MAX_REF_HOPS {
            let Some(name) = value.strip_prefix("ref:").map(str::trim) else { break };
            value = pointer(&self.own.join(name))
                .or_else(|| pointer(&self.common.join(name)))
                .or_else(|| self.packed(name))?;
        }
        let is_commit =
            matches!(value.len(), 40 | 64) && value.bytes().all(|b| b.is_ascii_hexdigit());
        is_commit.then_some(value)
    }

    /// The branch that HEAD is on, such as `refs/heads/main`, unless it is detached.
    pub fn branch(&self) -> Option<String> {
        Some(pointer(&self.own.join("HEAD"))?.strip_prefix("ref:")?.trim().to_owned())
    }

    fn packed(&self, name: &str) -> Option<String> {
        let refs = read_start(&self.common.join("packed-refs"), MAX_PACKED_REFS_BYTES)?;
        let commit = refs.lines().find_map(|line| line.strip_suffix(name)?.strip_suffix(' '))?;
        Some(commit.to_owned())
    }
}

fn pointer(path: &Path) -> Option<String> {
    Some(read_start(path, MAX_POINTER_BYTES)?.trim().to_owned())
}

fn read_start(path: &Path, max_bytes: u64) -> Option<String> {
    // Agents can write here, and opening a named pipe would wait for ever.
    if !path.symlink_metadata().ok()?.is_file() {
        return None;
    }
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(max_bytes).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
