//! Compares two snapshots, tree by tree.

use std::path::{Path, PathBuf};

use blake3::Hash;
use lh_core::{Change, ChangeKind, Result};

use super::tree::{Kind, Node};
use super::{SnapshotStore, disk};

/// A path whose node differs, if only by something below it.
pub(super) struct Difference {
    pub(super) path: PathBuf,
    pub(super) old: Option<Node>,
    pub(super) new: Option<Node>,
}

impl Difference {
    /// How the path itself changed, if it did.
    pub(super) fn change(&self) -> Option<Change> {
        let held = |node: Option<Node>| node.filter(|node| node.kind != Kind::Passage);
        let kind = match (self.old, self.new) {
            (Some(old), Some(new))
                if old.has_bytes_of(&new) || (old.is_folder() && old.kind == new.kind) =>
            {
                (old.mode != new.mode).then_some(ChangeKind::Permissions)?
            }
            (old, new) => match (held(old), held(new)) {
                (None, None) => return None,
                (None, Some(_)) => ChangeKind::Added,
                (Some(_), None) => ChangeKind::Deleted,
                (Some(_), Some(_)) => ChangeKind::Modified,
            },
        };
        let is_folder = self.old.iter().chain(&self.new).all(Node::is_folder);
        let path = self.path.clone();
        Some(if is_folder { Change::folder(path, kind) } else { Change::file(path, kind) })
    }
}

/// Visits each difference in the order of its path. Equal subtrees are not read.
pub(super) fn walk(
    store: &SnapshotStore,
    from: Option<Hash>,
    to: Hash,
    mut visit: impl FnMut(Difference),
) -> Result<()> {
    let tree = |node: Option<Node>| node.filter(Node::is_folder).map(|node| node.hash);
    let mut pending = children(store, Path::new(""), from, Some(to))?;
    while let Some(next) = pending.pop() {
        pending.extend(children(store, &next.path, tree(next.old), tree(next.new))?);
        visit(next);
    }
    Ok(())
}

/// The entries that differ between two trees, last name first.
fn children(
    store: &SnapshotStore,
    folder: &Path,
    old: Option<Hash>,
    new: Option<Hash>,
) -> Result<Vec<Difference>> {
    if old == new {
        return Ok(Vec::new());
    }
    let read = |tree: Option<Hash>| tree.map_or(Ok(Vec::new()), |hash| store.tree(&hash));
    let (mut old, mut new) = (read(old)?, read(new)?);
    let mut differing = Vec::new();
    loop {
        // Trees are sorted, so the last name of the two is at the end of each that has it.
        let order = old.last().map(|it| &it.0).cmp(&new.last().map(|it| &it.0));
        let (old, new) = (old.pop_if(|_| order.is_ge()), new.pop_if(|_| order.is_le()));
        let Some((name, _)) = old.as_ref().or(new.as_ref()) else { return Ok(differing) };
        if old != new {
            let path = disk::join(folder, name);
            differing.push(Difference { path, old: old.map(|it| it.1), new: new.map(|it| it.1) });
        }
    }
}
