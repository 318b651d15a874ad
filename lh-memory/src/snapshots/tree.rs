//! The object that describes one folder.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use blake3::Hash;
use rustix::fs::Mode;

use super::disk;

const MAGIC: &[u8] = b"lh-tree\0";

/// What a path is. The values are its tag in a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Kind {
    File = b'f',
    /// A held file that has outgrown the size cap: its hash is known, its bytes are not kept.
    Oversize = b'o',
    Link = b'l',
    Folder = b'd',
    /// A folder that is left out itself, and is recorded only as the way to a held path.
    Passage = b'p',
}

impl Kind {
    const ALL: [Self; 5] = [Self::File, Self::Oversize, Self::Link, Self::Folder, Self::Passage];
}

/// The content of one path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Node {
    pub(super) kind: Kind,
    pub(super) mode: Mode,
    pub(super) hash: Hash,
}

impl Node {
    /// A link. Its mode means nothing and varies by system, so none is kept.
    pub(super) fn link(hash: Hash) -> Self {
        Self { kind: Kind::Link, mode: Mode::empty(), hash }
    }

    pub(super) fn is_folder(&self) -> bool {
        matches!(self.kind, Kind::Folder | Kind::Passage)
    }

    /// Whether both are files with the same bytes, or links with the same target.
    pub(super) fn has_bytes_of(&self, other: &Self) -> bool {
        !self.is_folder()
            && !other.is_folder()
            && (self.kind == Kind::Link) == (other.kind == Kind::Link)
            && self.hash == other.hash
    }
}

pub(super) type Entry = (OsString, Node);

/// Sorts the entries and writes each as its tag, mode, hash, name and a zero byte.
pub(super) fn encode(entries: &mut [Entry]) -> Vec<u8> {
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    let mut bytes = Vec::with_capacity(MAGIC.len() + entries.len() * 56);
    bytes.extend_from_slice(MAGIC);
    for (name, node) in entries {
        bytes.push(node.kind as u8);
        bytes.extend_from_slice(&u64::from(node.mode.bits()).to_le_bytes()[..2]);
        bytes.extend_from_slice(node.hash.as_bytes());
        bytes.extend_from_slice(name.as_bytes());
        bytes.push(0);
    }
    bytes
}

/// Reads a tree, refusing any name that would lead a restore out of its folder or into `.git`.
pub(super) fn decode(bytes: &[u8]) -> Option<Vec<Entry>> {
    let mut bytes = bytes.strip_prefix(MAGIC)?;
    let mut entries = Vec::new();
    while let Some((&tag, rest)) = bytes.split_first() {
        let kind = Kind::ALL.into_iter().find(|kind| *kind as u8 == tag)?;
        let (mode, rest) = rest.split_first_chunk()?;
        let (hash, rest) = rest.split_first_chunk()?;
        let (name, rest) = rest.split_at(rest.iter().position(|byte| *byte == 0)?);
        let is_plain = !matches!(name, b"" | b"." | b"..") && !name.contains(&b'/');
        let name = OsStr::from_bytes(name);
        if !is_plain || disk::is_git(name) {
            return None;
        }
        let mode = Mode::from_bits_truncate(u16::from_le_bytes(*mode) as _);
        entries.push((name.to_owned(), Node { kind, mode, hash: Hash::from_bytes(*hash) }));
        bytes = rest.get(1..)?;
    }
    Some(entries)
}
