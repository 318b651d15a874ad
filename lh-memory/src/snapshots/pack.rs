//! One file that holds many small objects, since making a file for each is most of what they cost.
//!
//! | Part | Content |
//! |---|---|
//! | Objects | Their bytes, end to end |
//! | Index | For each, in the order of their hashes: its hash, its offset and its length |
//! | Table | For each value of a hash's first byte, how many entries have that or a lower one |
//! | [`MAGIC`] | |
//!
//! Numbers have 32 bits, the lowest byte first. A pack is named by the hash of its index, and never
//! changes.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use blake3::{Hash, OUT_LEN};

const MAGIC: &[u8; 8] = b"LHpack1\n";
const GROUPS: usize = 256;
const ENTRY_BYTES: usize = OUT_LEN + 8;
const FOOTER_BYTES: usize = GROUPS * 4 + MAGIC.len();
/// A sweep needs room to write a pack again, so none grows much beyond this.
const FULL_BYTES: u32 = 128 << 20;

/// Where an object lies in its pack.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) hash: Hash,
    offset: u32,
    pub(super) length: u32,
}

impl Entry {
    fn decode(bytes: &[u8; ENTRY_BYTES]) -> Option<Self> {
        let (hash, numbers) = bytes.split_first_chunk()?;
        Some(Self {
            hash: Hash::from_bytes(*hash),
            offset: u32::from_le_bytes(*numbers.first_chunk()?),
            length: u32::from_le_bytes(*numbers.last_chunk()?),
        })
    }
}

/// A pack on the disk. It keeps no file open, and reads only the parts of its index that it needs.
pub(super) struct Pack {
    path: PathBuf,
    index_offset: u64,
    /// Where each group of entries ends.
    ends: Vec<u32>,
    groups: Vec<OnceLock<Box<[Entry]>>>,
}

impl Pack {
    /// Gives `None` for a file that is no whole pack.
    pub(super) fn open(path: PathBuf) -> io::Result<Option<Self>> {
        let file = File::open(&path)?;
        let Some(footer_offset) = file.metadata()?.len().checked_sub(FOOTER_BYTES as u64) else {
            return Ok(None);
        };
        let mut footer = [0; FOOTER_BYTES];
        file.read_exact_at(&mut footer, footer_offset)?;
        let Some(table) = footer.strip_suffix(MAGIC) else { return Ok(None) };
        let ends: Vec<u32> = table.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        let index_bytes = u64::from(ends[GROUPS - 1]) * ENTRY_BYTES as u64;
        if !ends.is_sorted() || index_bytes > footer_offset {
            return Ok(None);
        }
        let groups = vec![OnceLock::new(); GROUPS];
        Ok(Some(Self { path, index_offset: footer_offset - index_bytes, ends, groups }))
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn find(&self, hash: &Hash) -> io::Result<Option<Entry>> {
        let number = usize::from(hash.as_bytes()[0]);
        let group = match self.groups[number].get() {
            Some(group) => group,
            None => {
                let start = if number == 0 { 0 } else { self.ends[number - 1] };
                let entries = self.read_entries(start, self.ends[number])?;
                self.groups[number].get_or_init(|| entries.into())
            }
        };
        let place = group.binary_search_by(|entry| entry.hash.as_bytes().cmp(hash.as_bytes()));
        Ok(place.ok().map(|place| group[place]))
    }

    pub(super) fn entries(&self) -> io::Result<Vec<Entry>> {
        self.read_entries(0, self.ends[GROUPS - 1])
    }

    fn read_entries(&self, start: u32, end: u32) -> io::Result<Vec<Entry>> {
        let mut bytes = vec![0; (end - start) as usize * ENTRY_BYTES];
        let offset = self.index_offset + u64::from(start) * ENTRY_BYTES as u64;
        File::open(&self.path)?.read_exact_at(&mut bytes, offset)?;
        let mut entries: Vec<_> = bytes.as_chunks().0.iter().filter_map(Entry::decode).collect();
        // A damaged entry counts as missing.
        entries.retain(|it| u64::from(it.offset) + u64::from(it.length) <= self.index_offset);
        Ok(entries)
    }

    /// An object's bytes, which the caller must check against its hash.
    pub(super) fn read(&self, entry: &Entry) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; entry.length as usize];
        File::open(&self.path)?.read_exact_at(&mut bytes, entry.offset.into())?;
        Ok(bytes)
    }
}

/// A pack that is being written.
pub(super) struct PackWriter {
    file: BufWriter<File>,
    entries: Vec<Entry>,
    length: u32,
}

impl PackWriter {
    pub(super) fn create(draft: &Path) -> io::Result<Self> {
        let file =
            File::options().write(true).create(true).truncate(true).mode(0o600).open(draft)?;
        Ok(Self { file: BufWriter::with_capacity(1 << 20, file), entries: Vec::new(), length: 0 })
    }

    pub(super) fn add(&mut self, hash: Hash, bytes: &[u8]) -> io::Result<()> {
        let length = u32::try_from(bytes.len()).map_err(io::Error::other)?;
        let end = self.length.checked_add(length).ok_or(io::ErrorKind::FileTooLarge)?;
        self.file.write_all(bytes)?;
        self.entries.push(Entry { hash, offset: self.length, length });
        self.length = end;
        Ok(())
    }

    pub(super) fn is_full(&self) -> bool {
        self.length >= FULL_BYTES
    }

    /// Makes the pack whole and durable, and gives the name that it is to have.
    pub(super) fn finish(mut self) -> io::Result<Hash> {
        self.entries.sort_unstable_by_key(|entry| *entry.hash.as_bytes());
        let mut index = Vec::with_capacity(self.entries.len() * ENTRY_BYTES);
        for entry in &self.entries {
            index.extend(entry.hash.as_bytes());
            index.extend(entry.offset.to_le_bytes());
            index.extend(entry.length.to_le_bytes());
        }
        self.file.write_all(&index)?;
        for group in 0..=u8::MAX {
            let end = self.entries.partition_point(|entry| entry.hash.as_bytes()[0] <= group);
            self.file.write_all(&u32::try_from(end).map_err(io::Error::other)?.to_le_bytes())?;
        }
        self.file.write_all(MAGIC)?;
        self.file.into_inner()?.sync_all()?;
        Ok(blake3::hash(&index))
    }
}
