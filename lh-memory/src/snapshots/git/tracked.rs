//! The paths in a repository's index.

use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The output of `git ls-files -z`, kept whole and searched by halves.
#[derive(Default, PartialEq, Eq)]
pub(super) struct Tracked {
    bytes: Vec<u8>,
    /// Where each path is in `bytes`, in the order of the paths.
    paths: Vec<Range<usize>>,
    ignores_case: bool,
}

impl Tracked {
    pub(super) fn new(mut bytes: Vec<u8>, ignores_case: bool) -> Self {
        if ignores_case {
            bytes.make_ascii_lowercase();
        }
        let mut paths = Vec::new();
        let mut start = 0;
        for (position, byte) in bytes.iter().enumerate() {
            if *byte == 0 {
                paths.push(start..position);
                start = position + 1;
            }
        }
        // Git has sorted them, but by their own case.
        paths.sort_by_key(|range| &bytes[range.clone()]);
        Self { bytes, paths, ignores_case }
    }

    /// Whether `path`, given from the repository's top, is a tracked file, link or submodule.
    pub(super) fn has(&self, path: &Path) -> bool {
        let key = self.key(path);
        self.first_from(&key) == Some(&key)
    }

    pub(super) fn has_any_below(&self, folder: &Path) -> bool {
        let mut key = self.key(folder);
        key.push(b'/');
        self.first_from(&key).is_some_and(|path| path.starts_with(&key))
    }

    fn key(&self, path: &Path) -> Vec<u8> {
        let bytes = path.as_os_str().as_bytes();
        if self.ignores_case { bytes.to_ascii_lowercase() } else { bytes.to_vec() }
    }

    /// The first path that does not sort before `key`.
    fn first_from(&self, key: &[u8]) -> Option<&[u8]> {
        let position = self.paths.partition_point(|range| &self.bytes[range.clone()] < key);
        self.bytes.get(self.paths.get(position)?.clone())
    }
}
