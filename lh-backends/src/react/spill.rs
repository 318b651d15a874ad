//! Keeps results that are too large for the conversation as files, outside the workspace.

use std::collections::VecDeque;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

const MAX_FILES: usize = 200;
const MAX_TOTAL_BYTES: usize = 256 << 20;
/// Short enough for `read_file` to show each line whole, in the smallest page.
const MAX_LINE_BYTES: usize = 1000;

/// One episode's files. The oldest make way, and the rest go when it is dropped.
#[derive(Default)]
pub(super) struct Spill {
    folder: Option<TempDir>,
    files: VecDeque<(PathBuf, usize)>,
}

impl Spill {
    pub(super) fn folder(&self) -> Option<&Path> {
        self.folder.as_ref().map(TempDir::path)
    }

    /// Whether a call's arguments name one of the files.
    pub(super) fn is_named_in(&self, arguments: &str) -> bool {
        let name = self.folder().and_then(|folder| folder.file_name()?.to_str());
        name.is_some_and(|name| arguments.contains(name))
    }

    /// The same text always gets the same path, so that a repeated call is still seen as one.
    pub(super) fn save(&mut self, text: &str) -> io::Result<PathBuf> {
        let folder = match &mut self.folder {
            Some(folder) => folder,
            none => none.insert(
                (tempfile::Builder::new().prefix("lh-results-"))
                    .permissions(Permissions::from_mode(0o700))
                    .tempdir()?,
            ),
        };
        let path =
            folder.path().join(format!("{:.12}.txt", blake3::hash(text.as_bytes()).to_hex()));
        fs::write(&path, wrapped(text))?;
        self.files.retain(|(known, _)| *known != path);
        while (self.files.len() >= MAX_FILES
            || self.files.iter().map(|(_, bytes)| bytes).sum::<usize>() > MAX_TOTAL_BYTES)
            && let Some((oldest, _)) = self.files.pop_front()
        {
            // One that cannot be removed now goes with the folder.
            let _ = fs::remove_file(oldest);
        }
        self.files.push_back((path.clone(), text.len()));
        Ok(path)
    }
}

fn wrapped(text: &str) -> String {
    let mut wrapped = String::with_capacity(text.len());
    for mut line in text.lines() {
        while line.len() > MAX_LINE_BYTES {
            let end = line.floor_char_boundary(MAX_LINE_BYTES);
            let end = line[..end].rfind(' ').map_or(end, |space| space + 1);
            wrapped.extend([&line[..end], "\n"]);
            line = &line[end..];
        }
        wrapped.extend([line, "\n"]);
    }
    wrapped
}
