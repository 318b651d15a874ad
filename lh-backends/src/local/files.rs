//! Small operations on files, which overlays and copies both need.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

const CACHE_SIGNATURE: &[u8; 43] = b"Signature: 8a477f597d28d172789f06886806bc55";

/// Whether a folder declares that all it holds can be made again.
pub(super) fn is_tagged_cache(folder: &Path) -> bool {
    let tag = folder.join("CACHEDIR.TAG");
    let mut start = [0; CACHE_SIGNATURE.len()];
    tag.is_file()
        && File::open(tag).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *CACHE_SIGNATURE
}

/// Copies a file or a link. A file keeps its time, by which build tools tell whether it is stale.
pub(super) fn copy_entry(from: &Path, metadata: &Metadata, to: &Path) -> io::Result<()> {
    if metadata.is_symlink() {
        return symlink(from.read_link()?, to);
    }
    fs::copy(from, to)?;
    File::open(to)?.set_modified(metadata.modified()?)
}

/// When a file last changed in any way, in seconds and nanoseconds. No program can set it.
pub(super) type ChangeTime = (i64, i64);

pub(super) fn change_time(metadata: &Metadata) -> ChangeTime {
    (metadata.ctime(), metadata.ctime_nsec())
}

/// The latest change at or under `top`.
pub(super) fn latest_change(top: &Path) -> ChangeTime {
    let mut latest = ChangeTime::default();
    let mut waiting = vec![top.to_owned()];
    while let Some(path) = waiting.pop() {
        let Ok(metadata) = path.symlink_metadata() else { continue };
        latest = latest.max(change_time(&metadata));
        if metadata.is_dir() {
            waiting.extend(fs::read_dir(path).into_iter().flatten().flatten().map(|it| it.path()));
        }
    }
    latest
}
