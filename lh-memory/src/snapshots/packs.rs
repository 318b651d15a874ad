//! Finds an object among a store's packs.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::{fmt, fs, io};

use blake3::Hash;

use super::disk::lock;
use super::pack::{Entry, Pack};

/// The packs of one store, listed when first needed.
///
/// A sweep in any process may replace packs, so the list holds only while the store stays locked.
/// Taking the lock [forgets](Self::forget) it.
pub(super) struct Packs {
    folder: PathBuf,
    listed: Mutex<Option<Arc<[Arc<Pack>]>>>,
}

impl Packs {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder, listed: Mutex::default() }
    }

    pub(super) fn folder(&self) -> &PathBuf {
        &self.folder
    }

    pub(super) fn forget(&self) {
        *lock(&self.listed) = None;
    }

    /// Every pack that is whole.
    pub(super) fn all(&self) -> io::Result<Arc<[Arc<Pack>]>> {
        let mut listed = lock(&self.listed);
        if let Some(packs) = &*listed {
            return Ok(packs.clone());
        }
        let mut packs = Vec::new();
        match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            files => {
                for file in files? {
                    let file = file?;
                    if Hash::from_hex(file.file_name().as_encoded_bytes()).is_ok() {
                        packs.extend(Pack::open(file.path())?.map(Arc::new));
                    }
                }
            }
        }
        Ok(listed.insert(packs.into()).clone())
    }

    pub(super) fn find(&self, hash: &Hash) -> io::Result<Option<(Arc<Pack>, Entry)>> {
        for pack in self.all()?.iter() {
            if let Some(entry) = pack.find(hash)? {
                return Ok(Some((pack.clone(), entry)));
            }
        }
        Ok(None)
    }

    /// An object's bytes, and the file that they are in. The store need not be locked.
    pub(super) fn read(&self, hash: &Hash) -> io::Result<Option<(Vec<u8>, PathBuf)>> {
        let read = || {
            let Some((pack, entry)) = self.find(hash)? else { return Ok(None) };
            Ok(Some((pack.read(&entry)?, pack.path().to_owned())))
        };
        if let Ok(Some(found)) = read() {
            return Ok(Some(found));
        }
        // The list may be older than a sweep.
        self.forget();
        read()
    }
}

impl fmt::Debug for Packs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Packs").field("folder", &self.folder).finish_non_exhaustive()
    }
}
