//! Finds the real paths that commands wrote to or removed in an overlay.

use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use lh_core::{Change, ChangeKind, OverlayChanges};

use super::layers::{Layer, Layers};

/// Compares a layer with its real folder, at and below the relative path `top`.
///
/// Only folders that the layer has written in are read, so the cost follows what was written.
pub(super) fn compare(layers: &Layers, layer: &Layer, top: &Path) -> OverlayChanges {
    let view = layers.view_of(layer);
    let upper = layer.upper();
    let mut changes = OverlayChanges::default();
    let mut folders = vec![top.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(layer.real.join(&folder)).into_iter().flatten().flatten() {
            // Running `git status` rewrites the index, and only HEAD counts.
            if entry.file_name() == ".git" {
                continue;
            }
            let path = folder.join(entry.file_name());
            let Ok(real) = entry.metadata() else { continue };
            // The view is asked, as a folder that was removed and made again leaves no mark for
            // each file that it lost.
            let Ok(seen) = view.join(&path).symlink_metadata() else {
                changes.altered.push(change(path, &real, ChangeKind::Deleted));
                continue;
            };
            if upper.join(&path).symlink_metadata().is_err() {
                continue;
            }
            if real.file_type() != seen.file_type() {
                changes.altered.push(change(path, &real, ChangeKind::Deleted));
                continue;
            }
            if real.is_dir() {
                folders.push(path.clone());
            } else if !is_same(&entry.path(), &real, &view.join(&path), &seen).unwrap_or(false) {
                changes.altered.push(change(path, &real, ChangeKind::Modified));
                continue;
            }
            if real.mode() != seen.mode() {
                changes.altered.push(change(path, &real, ChangeKind::Permissions));
            } else if !real.is_dir() && real.modified().ok() != seen.modified().ok() {
                changes.rewritten.push(path);
            }
        }
    }
    changes.altered.sort_by(|one, other| one.path().cmp(other.path()));
    changes
}

fn change(path: PathBuf, real: &Metadata, kind: ChangeKind) -> Change {
    if real.is_dir() { Change::folder(path, kind) } else { Change::file(path, kind) }
}

/// Whether two paths of one type have the same content.
fn is_same(one: &Path, of_one: &Metadata, other: &Path, of_other: &Metadata) -> io::Result<bool> {
    if of_one.is_symlink() {
        return Ok(one.read_link()? == other.read_link()?);
    }
    if !of_one.is_file() {
        return Ok(true);
    }
    if of_one.len() != of_other.len() {
        return Ok(false);
    }
    let mut one = BufReader::new(File::open(one)?);
    let mut other = BufReader::new(File::open(other)?);
    loop {
        let (left, right) = (one.fill_buf()?, other.fill_buf()?);
        let count = left.len().min(right.len());
        if count == 0 || left[..count] != right[..count] {
            return Ok(left.is_empty() && right.is_empty());
        }
        one.consume(count);
        other.consume(count);
    }
}
