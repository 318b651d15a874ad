//! Which paths stay readable when some are hidden. Landlock can only allow, so it is all the rest.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// Everything beside the way from the root to each hidden path.
pub(super) fn all_but(hidden: &[PathBuf]) -> Vec<PathBuf> {
    let is_hidden = |path: &Path| hidden.iter().any(|it| path.starts_with(it));
    let above: BTreeSet<&Path> = hidden.iter().flat_map(|it| it.ancestors().skip(1)).collect();
    (above.iter().flat_map(fs::read_dir).flatten().flatten())
        // A rule on a link would open its target, which may be above a hidden path.
        .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()))
        .map(|entry| entry.path())
        .filter(|path| !is_hidden(path) && !above.contains(path.as_path()))
        .collect()
}
