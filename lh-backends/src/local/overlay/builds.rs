//! Moves what was built in an overlay to the real build cache, so that no audit builds it again.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use lh_core::{ChangeKind, PathSet};

use super::compare::compare;
use super::layers::{Layer, Layers};
use crate::local::files::{copy_entry, is_tagged_cache};

/// The folders that a layer wrote in and that declare themselves caches, such as Cargo's `target`.
/// Anyone can write a tag, so one that would bring a protected path with it does not count.
pub(super) fn tagged_folders(layers: &Layers, layer: &Layer, protected: &PathSet) -> Vec<PathBuf> {
    let view = layers.view_of(layer);
    let mut tagged = Vec::new();
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(layer.upper().join(&folder)).into_iter().flatten().flatten() {
            // Dot folders are tools' notes and virtualenvs, which an auditor must not leave changed.
            let is_dotted = entry.file_name().as_bytes().starts_with(b".");
            if is_dotted || !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                continue;
            }
            let path = folder.join(entry.file_name());
            let real = layer.real.join(&path);
            let keep = match real.symlink_metadata() {
                Err(_) => is_tagged_cache(&view.join(&path)),
                Ok(metadata) if !metadata.is_dir() => false,
                Ok(_) if is_tagged_cache(&real) => true,
                Ok(_) => {
                    folders.push(path);
                    continue;
                }
            };
            if keep && !view.join(&path).join("pyvenv.cfg").exists() {
                tagged.push(path);
            }
        }
    }
    tagged.retain(|cache| {
        let Ok(Written { files, .. }) = written(&layer.upper(), cache) else { return false };
        let inside = protected.inside_ignored(cache, true);
        let protected = inside.as_ref().unwrap_or(protected);
        !files.iter().any(|(path, _)| protected.contains(path, false))
    });
    tagged
}

/// Makes the real folder at the relative path `cache` what the layer shows.
pub(super) fn keep(layers: &Layers, layer: &Layer, cache: &Path) -> io::Result<()> {
    let mut removed = compare(layers, layer, cache).altered;
    removed.retain(|change| change.kind() == ChangeKind::Deleted);
    let Written { folders, mut files } = written(&layer.upper(), cache)?;

    let replaced = removed.iter().map(|it| it.path()).chain(files.iter().map(|(path, _)| &**path));
    let mut doomed = Vec::new();
    for path in replaced.map(|path| layer.real.join(path)) {
        match path.symlink_metadata() {
            // Someone has built here meanwhile, and half of each build would be neither.
            Ok(metadata) if layers.is_older_than(&metadata) => return Ok(()),
            Ok(metadata) => doomed.push((path, metadata)),
            Err(_) => {}
        }
    }

    // The old files go first, and the new ones come in the order in which they were built. Cut
    // short at any point, the cache is then as an interrupted build leaves it.
    for (path, metadata) in doomed {
        let gone = if metadata.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        if gone.as_ref().is_err_and(|error| error.kind() != io::ErrorKind::NotFound) {
            return gone;
        }
    }
    for folder in folders {
        fs::create_dir_all(layer.real.join(folder))?;
    }
    files.sort_by_key(|(_, metadata)| metadata.modified().ok());
    for (path, metadata) in files {
        let from = layer.upper().join(&path);
        let to = layer.real.join(&path);
        if fs::rename(&from, &to).is_err() {
            copy_entry(&from, &metadata, &to)?;
        }
    }
    Ok(())
}

struct Written {
    folders: Vec<PathBuf>,
    /// With links, and without the marks that stand for removed files.
    files: Vec<(PathBuf, Metadata)>,
}

fn written(upper: &Path, top: &Path) -> io::Result<Written> {
    let mut written = Written { folders: Vec::new(), files: Vec::new() };
    let mut waiting = vec![top.to_owned()];
    while let Some(folder) = waiting.pop() {
        for entry in fs::read_dir(upper.join(&folder))? {
            let entry = entry?;
            let path = folder.join(entry.file_name());
            let metadata = entry.metadata()?;
            if metadata.is_dir() {
                waiting.push(path);
            } else if metadata.is_file() || metadata.is_symlink() {
                written.files.push((path, metadata));
            }
        }
        written.folders.push(folder);
    }
    Ok(written)
}
