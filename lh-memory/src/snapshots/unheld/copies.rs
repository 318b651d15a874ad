//! Copies of small unheld files, each named by its hash.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use lh_core::Result;
use rustix::fs::CWD;

use super::seen::{Inventory, Kind};
use crate::snapshots::disk::{self, Doing, Flush};
use crate::snapshots::store::make_private;

pub(super) const MAX_FILE_BYTES: u64 = 1_000_000;
/// What one look saves. A folder of many small files must not make a run slow to start.
const MAX_FILES_AT_ONCE: usize = 2000;
const MAX_BYTES_AT_ONCE: u64 = 20_000_000;
const MAX_RUN_BYTES: u64 = 500_000_000;

pub(super) struct Copies {
    folder: PathBuf,
    bytes: u64,
}

impl Copies {
    pub(super) fn open(folder: PathBuf) -> Self {
        let files = fs::read_dir(&folder).into_iter().flatten().flatten();
        let bytes = files.filter_map(|file| file.metadata().ok()).map(|it| it.len()).sum();
        Self { folder, bytes }
    }

    /// Saves as many of `paths` as the limits allow, and notes each copy in `inventory`.
    pub(super) fn save(
        &mut self,
        root: &Path,
        mut paths: Vec<&Path>,
        inventory: &mut Inventory,
    ) -> Result<()> {
        let size = |path: &Path| inventory.get(path).map_or(0, |seen| seen.size);
        paths.retain(|path| size(path) <= MAX_FILE_BYTES);
        // Settings and keys lie near the top, and are small.
        paths.sort_by_cached_key(|path| (path.iter().count(), size(path)));
        paths.truncate(MAX_FILES_AT_ONCE);

        let limit = MAX_RUN_BYTES.min(self.bytes + MAX_BYTES_AT_ONCE);
        let flush = Flush::default();
        let mut has_written = false;
        for path in paths {
            let Some(seen) = inventory.get_mut(path) else { continue };
            let Ok(bytes) = content_of(&root.join(path), seen.kind) else { continue };
            let name = blake3::hash(&bytes).to_hex();
            let size = bytes.len() as u64;
            let copy = self.folder.join(name.as_str());
            // One that a crash cut short has the wrong size.
            if !copy.metadata().is_ok_and(|it| it.len() == size) {
                if size > MAX_FILE_BYTES || self.bytes + size > limit {
                    continue;
                }
                self.write(&copy, &bytes, &flush).doing("keep a copy of", path)?;
                self.bytes += size;
                has_written = true;
            }
            seen.copy = Some(name.as_str().into());
        }
        if has_written {
            let synced = File::open(&self.folder).and_then(|folder| flush.add(folder));
            synced.and_then(|()| flush.finish()).doing("sync", &self.folder)?;
        }
        Ok(())
    }

    fn write(&self, copy: &Path, bytes: &[u8], flush: &Flush) -> io::Result<()> {
        make_private(&self.folder)?;
        let mut options = File::options();
        let mut file = options.write(true).create(true).truncate(true).mode(0o600).open(copy)?;
        file.write_all(bytes)?;
        flush.add(file)
    }

    /// The content with this hash, unless its copy is missing or damaged.
    pub(super) fn read(&self, hash: &str) -> Option<Vec<u8>> {
        let bytes = fs::read(self.folder.join(hash)).ok()?;
        (blake3::hash(&bytes).to_hex().as_str() == hash).then_some(bytes)
    }
}

/// A link's target, or a file's bytes up to just past the limit.
fn content_of(path: &Path, kind: Kind) -> io::Result<Vec<u8>> {
    if kind == Kind::Link {
        return Ok(fs::read_link(path)?.into_os_string().into_vec());
    }
    let (file, _) = disk::open_file(CWD, path.as_os_str())?;
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
