//! Lists, sums and copies a task's files.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::relocation::Relocation;
use super::script::MAX_SCRIPT_BYTES;
use crate::{Error, Result};

/// A file or folder of a task, and its place in the workspace.
#[derive(Clone, Debug)]
pub(super) struct Placement {
    pub(super) source: PathBuf,
    pub(super) place: PathBuf,
}

impl Placement {
    /// Copies it over whatever is there. A link that the task itself names is followed.
    pub(super) fn copy_into(&self, folder: &Path, paths: &Relocation) -> Result<()> {
        let target = folder.join(&self.place);
        fs::create_dir_all(target.parent().unwrap_or(folder))?;
        copy(&self.source.canonicalize()?, &target, paths)
    }
}

pub(super) fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// A sum of all the files in a task's folder, so that results never outlive a change to them.
pub(super) fn digest_of(folder: &Path) -> Result<blake3::Hash> {
    let mut digest = blake3::Hasher::new();
    add_to_digest(folder, &mut digest)?;
    for linked in entries(folder)?.iter().filter(|it| it.is_symlink() && it.is_dir()) {
        add_to_digest(linked, &mut digest)?;
    }
    Ok(digest.finalize())
}

fn add_to_digest(folder: &Path, digest: &mut blake3::Hasher) -> Result<()> {
    for path in entries(folder)? {
        let metadata = path.symlink_metadata()?;
        digest.update(path.file_name().unwrap_or_default().as_bytes());
        digest.update(&metadata.mode().to_le_bytes());
        if metadata.is_dir() {
            add_to_digest(&path, digest)?;
        } else if path.is_file() {
            digest.update_reader(fs::File::open(&path)?)?;
        } else if !metadata.is_symlink() {
            return Err(Error::invalid(format!("{} is a pipe, socket or device", path.display())));
        }
    }
    Ok(())
}

fn copy(source: &Path, target: &Path, paths: &Relocation) -> Result<()> {
    let metadata = source.symlink_metadata()?;
    // An earlier stage's agent may have left a link here, which must not be written through.
    if target.is_symlink() || target.is_file() {
        fs::remove_file(target)?;
    } else if target.is_dir() && !metadata.is_dir() {
        fs::remove_dir_all(target)?;
    }
    if metadata.is_symlink() {
        return Ok(symlink(source.read_link()?, target)?);
    }
    if metadata.is_dir() {
        fs::create_dir_all(target)?;
        for path in entries(source)? {
            copy(&path, &target.join(path.file_name().unwrap_or_default()), paths)?;
        }
        return Ok(());
    }
    let may_name_paths = !paths.is_empty() && metadata.len() <= MAX_SCRIPT_BYTES as u64;
    if may_name_paths && let Ok(text) = fs::read_to_string(source) {
        fs::write(target, paths.apply(&text))?;
    } else {
        fs::copy(source, target)?;
    }
    // A suite may be installed read-only, and its copies are there to be changed.
    Ok(fs::set_permissions(target, PermissionsExt::from_mode(metadata.mode() | 0o200))?)
}

/// Makes `folder` anew.
pub(super) fn empty(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    Ok(fs::create_dir_all(folder)?)
}
