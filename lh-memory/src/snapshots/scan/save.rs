//! Turns what a scan found into objects, reading only what has no stamp.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::fd::BorrowedFd;
use std::path::Path;

use blake3::Hash;
use lh_core::Result;
use rustix::fs::{self, Stat};
use rustix::io::Errno;

use super::{Folder, Scanner};
use crate::snapshots::disk::{self, Doing};
use crate::snapshots::omission::Omission;
use crate::snapshots::stamps::{self, Stamp};
use crate::snapshots::tree::{self, Kind, Node};

/// A file that is not saved is read up to this size, to tell whether it has changed.
const MAX_READ_BYTES: u64 = 1 << 30;
/// The unit of `st_blocks`.
const BLOCK_BYTES: u64 = 512;

impl Scanner<'_> {
    /// Whether a file that is held in spite of its size is worth trying to copy.
    pub(super) fn can_be_saved(&self, stat: &Stat) -> bool {
        let size = disk::size(stat);
        let on_disk =
            u64::try_from(i128::from(stat.st_blocks)).unwrap_or(0).saturating_mul(BLOCK_BYTES);
        // A copy would fill in the holes of a sparse file.
        let holes = size.saturating_sub(on_disk);
        size <= self.caps.run_bytes.max(MAX_READ_BYTES) && holes <= MAX_READ_BYTES
    }

    /// Saves a file or link, unless it has vanished or may not be read.
    pub(super) fn save_leaf(
        &self,
        fd: BorrowedFd<'_>,
        name: &OsStr,
        path: &Path,
        stat: Stat,
        kind: Kind,
    ) -> Result<Option<Node>> {
        let node = |stat: &Stat, hash| match kind {
            Kind::Link => Node::link(hash),
            _ => Node { kind, mode: disk::mode(stat), hash },
        };
        if let Some(hash) = self.stamps.get(Stamp::of(path, &stat, kind)) {
            return Ok(Some(node(&stat, hash)));
        }
        let (stat, hash) = if kind == Kind::Link {
            let target = fs::readlinkat(fd, name, Vec::new());
            let target = target.map_err(|it| if it == Errno::INVAL { Errno::NOENT } else { it });
            let Some(target) = self.tolerate(path, target)? else { return Ok(None) };
            (stat, self.batch.add_bytes(target.as_bytes()))
        } else {
            let opened = self.tolerate(path, disk::open_file(fd, name))?;
            let Some((file, stat)) = opened else { return Ok(None) };
            let hash = match kind {
                Kind::Oversize if disk::size(&stat) > MAX_READ_BYTES => {
                    Ok(stamps::hash_of_status(&stat))
                }
                Kind::Oversize => disk::copy_hashing(file.take(disk::size(&stat)), io::sink()),
                _ => self.batch.add_file(&file, disk::size(&stat)),
            };
            (stat, hash)
        };
        let hash = hash.doing("take a snapshot of", path)?;
        // A write during the read gives a new stamp, so this one can never vouch for torn bytes.
        if stamps::is_settled(&stat, self.began) {
            self.stamps.learn(Stamp::of(path, &stat, kind), hash);
        }
        Ok(Some(node(&stat, hash)))
    }

    /// Saves a folder's tree, unless it is a passage that leads to nothing.
    pub(super) fn save_tree(&self, folder: &mut Folder) -> Result<Option<Hash>> {
        if folder.omission.is_none() && self.is_remnant(folder) {
            folder.omission = Some(Omission::Ignored);
        }
        if folder.omission.is_some() && folder.entries.is_empty() {
            return Ok(None);
        }
        let bytes = tree::encode(&mut std::mem::take(&mut folder.entries));
        let hash = blake3::hash(&bytes);
        let path = &folder.context.path;
        if path.as_os_str().is_empty() {
            self.batch.add_root(&bytes).doing("take a snapshot of", Path::new("."))?;
        } else if self.stamps.get(Stamp::of_hash(&hash)).is_none() {
            self.batch.add_bytes(&bytes).doing("take a snapshot of", path)?;
            self.stamps.learn(Stamp::of_hash(&hash), hash);
        }
        Ok(Some(hash))
    }

    /// Whether this is a protected folder that outlived a restore only because of what no snapshot
    /// holds, such as an ignored `__pycache__`. It would otherwise be a protected change for ever.
    fn is_remnant(&self, folder: &Folder) -> bool {
        let path = &folder.context.path;
        folder.entries.is_empty()
            && self.journal.is_unwanted(path)
            && self.held.protects_folder(path)
    }
}
