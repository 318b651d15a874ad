//! What is known of one watched path, and of all of them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::snapshots::omission::AnyPath;

pub(super) const SECOND: i64 = 1_000_000_000;

/// All times here are nanoseconds since 1970.
pub(super) fn now() -> i64 {
    nanoseconds(SystemTime::now())
}

fn nanoseconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    File,
    Link,
    Folder,
}

/// Who fills the folder that a path is, or lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Area {
    /// No tool that is known.
    Own,
    Git,
    Dependencies,
    Output,
    /// Under a `CACHEDIR.TAG`.
    Cache,
}

impl Area {
    pub(super) fn is_tools(self) -> bool {
        !matches!(self, Self::Own | Self::Git)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Seen {
    pub(super) kind: Kind,
    pub(super) area: Area,
    /// How far below the top of its area it lies. Always 0 in [`Area::Own`].
    pub(super) depth: u16,
    pub(super) mode: u32,
    pub(super) size: u64,
    pub(super) inode: u64,
    pub(super) links: u64,
    /// 0 where the file system does not say.
    pub(super) born: i64,
    pub(super) modified: i64,
    pub(super) changed: i64,
    /// Whether the path was there before the run could have made it.
    pub(super) is_original: bool,
    /// The hash of its content, if a copy is kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) copy: Option<Box<str>>,
    /// For a `.git`, the hash of the first entry in its log, which no other repository has.
    /// For a file in one, the branches that it names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) origin: Option<Box<str>>,
}

impl Seen {
    /// `None` for a socket, FIFO or device.
    pub(super) fn of(status: &Metadata, area: Area, depth: u16) -> Option<Self> {
        let kind = match status.file_type() {
            it if it.is_file() => Kind::File,
            it if it.is_symlink() => Kind::Link,
            it if it.is_dir() => Kind::Folder,
            _ => return None,
        };
        let time = |seconds: i64, rest: i64| seconds.saturating_mul(SECOND).saturating_add(rest);
        Some(Self {
            kind,
            area,
            depth,
            mode: status.mode() & 0o7777,
            size: status.len(),
            inode: status.ino(),
            links: status.nlink(),
            born: status.created().map_or(0, nanoseconds),
            modified: time(status.mtime(), status.mtime_nsec()),
            changed: time(status.ctime(), status.ctime_nsec()),
            is_original: false,
            copy: None,
            origin: None,
        })
    }

    pub(super) fn is_folder(&self) -> bool {
        self.kind == Kind::Folder
    }

    /// The log has nothing of such paths, since there can be very many.
    pub(super) fn is_inside_tool_folder(&self) -> bool {
        self.area.is_tools() && self.depth > 0
    }

    /// Whether it is the very same file or folder, under any name.
    pub(super) fn is_same_node(&self, other: &Self) -> bool {
        self.kind == other.kind && self.inode == other.inode && self.born == other.born
    }

    /// Whether its status shows no write since `earlier`.
    pub(super) fn has_status_of(&self, earlier: &Self) -> bool {
        // A program can put the modification time back, and never the change time. That also moves
        // when a package manager links the file into another project, which is no write.
        let is_untouched = self.changed == earlier.changed || self.links != earlier.links;
        self.kind == earlier.kind
            && self.mode == earlier.mode
            && self.size == earlier.size
            && self.modified == earlier.modified
            && is_untouched
    }

    /// Whether it holds what `other` does, as far as can be told. A folder's files speak for themselves.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        if self.kind != other.kind {
            return false;
        }
        if self.is_folder() {
            return !self.replaces_repository(other);
        }
        match (&self.copy, &other.copy) {
            (Some(one), Some(another)) => one == another && self.mode == other.mode,
            _ => self.has_status_of(other),
        }
    }

    /// Git trims its own log, and a copied folder is born again, so it takes both signs.
    fn replaces_repository(&self, earlier: &Self) -> bool {
        let may_be_new = self.born == 0 || !self.is_same_node(earlier);
        may_be_new && earlier.origin.is_some() && self.origin != earlier.origin
    }
}

/// A change to one path. At least one side is there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Delta {
    pub(super) path: AnyPath,
    pub(super) before: Option<Seen>,
    pub(super) after: Option<Seen>,
}

impl Delta {
    pub(super) fn new(path: &Path, before: Option<Seen>, after: Option<Seen>) -> Self {
        Self { path: AnyPath(path.to_owned()), before, after }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path.0
    }

    fn either(&self) -> Option<&Seen> {
        self.before.as_ref().or(self.after.as_ref())
    }

    pub(super) fn area(&self) -> Area {
        self.either().map_or(Area::Own, |seen| seen.area)
    }

    pub(super) fn is_folder(&self) -> bool {
        self.before.iter().chain(&self.after).all(Seen::is_folder)
    }

    /// The `.git` or tool's folder that the path is or lies in. Elsewhere, the path itself.
    pub(super) fn area_top(&self) -> &Path {
        let depth = self.either().map_or(0, |seen| seen.depth);
        self.path().ancestors().nth(depth.into()).unwrap_or(self.path())
    }
}

/// Paths in the order of their bytes, which is quick to compare and has a folder before its content.
#[derive(Default)]
pub(super) struct Inventory(BTreeMap<OsString, Seen>);

impl Inventory {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn get(&self, path: &Path) -> Option<&Seen> {
        self.0.get(path.as_os_str())
    }

    pub(super) fn get_mut(&mut self, path: &Path) -> Option<&mut Seen> {
        self.0.get_mut(path.as_os_str())
    }

    pub(super) fn insert(&mut self, path: PathBuf, seen: Seen) {
        self.0.insert(path.into(), seen);
    }

    pub(super) fn remove(&mut self, path: &Path) -> Option<Seen> {
        self.0.remove(path.as_os_str())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&Path, &Seen)> {
        self.0.iter().map(|(path, seen)| (Path::new(path), seen))
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = (&Path, &mut Seen)> {
        self.0.iter_mut().map(|(path, seen)| (Path::new(path), seen))
    }

    /// `top`, and all that is below it.
    pub(super) fn below(&self, top: &Path) -> impl Iterator<Item = (&Path, &Seen)> {
        let inside = self.0.range(range_below(top));
        let all = self.0.get_key_value(top.as_os_str()).into_iter().chain(inside);
        all.map(|(path, seen)| (Path::new(path), seen))
    }

    pub(super) fn take_below(&mut self, tops: &BTreeSet<PathBuf>) -> Self {
        let mut taken = Vec::new();
        for top in tops {
            taken.extend(self.0.remove_entry(top.as_os_str()));
            taken.extend(self.0.extract_if(range_below(top), |_, _| true));
        }
        Self(taken.into_iter().collect())
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}

impl FromIterator<(PathBuf, Seen)> for Inventory {
    fn from_iter<I: IntoIterator<Item = (PathBuf, Seen)>>(entries: I) -> Self {
        Self(entries.into_iter().map(|(path, seen)| (path.into(), seen)).collect())
    }
}

fn range_below(folder: &Path) -> std::ops::Range<OsString> {
    let ending_in = |ending: &str| {
        let mut key = folder.as_os_str().to_owned();
        key.push(ending);
        key
    };
    // `0` is the byte after `/`.
    ending_in("/")..ending_in("0")
}
