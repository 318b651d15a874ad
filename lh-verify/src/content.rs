//! Bounded reads of things that an executor made, and so may be anything.

use std::io;
use std::path::{Path, PathBuf};

use lh_core::{Result, Verdict, VerifyContext, excerpt};
use tokio::fs;
use tokio::io::AsyncReadExt;

pub(crate) const DEFAULT_MAX_BYTES: usize = 16 << 20;
const MAX_QUOTED_BYTES: usize = 300;

/// The start of a file or a body.
pub(crate) struct Content {
    pub(crate) bytes: Vec<u8>,
    pub(crate) is_whole: bool,
}

impl Content {
    /// `bytes` must go past `max_bytes` if their source does.
    pub(crate) fn new(mut bytes: Vec<u8>, max_bytes: usize) -> Self {
        let is_whole = bytes.len() <= max_bytes;
        bytes.truncate(max_bytes);
        Self { bytes, is_whole }
    }

    pub(crate) async fn of_file(path: &Path, max_bytes: usize) -> io::Result<Self> {
        if !fs::metadata(path).await?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        // A FIFO that takes the file's place just now must not hang the read either.
        let file = fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).await?;
        let mut bytes = Vec::new();
        file.take((max_bytes as u64).saturating_add(1)).read_to_end(&mut bytes).await?;
        Ok(Self::new(bytes, max_bytes))
    }

    pub(crate) fn judge_contains(&self, name: &str, wanted: &str) -> Verdict {
        let (text, shown) = (String::from_utf8_lossy(&self.bytes), quote(wanted.as_bytes()));
        if text.contains(wanted) {
            Verdict::pass(format!("{name} contains {shown}"))
        } else if self.is_whole {
            let found = quote(&self.bytes);
            Verdict::fail(format!("expected {name} to contain {shown}, but it holds {found}"))
        } else {
            self.too_long(&format!("{name} to contain {shown}"))
        }
    }

    pub(crate) fn too_long(&self, expected: &str) -> Verdict {
        let limit = self.bytes.len();
        Verdict::inconclusive(format!(
            "expected {expected}, but it is longer than the {limit} bytes that this verifier reads"
        ))
    }
}

/// A relative path is in the workspace. An absolute one needs none.
pub(crate) fn locate(cx: &VerifyContext<'_>, path: &Path) -> Result<PathBuf> {
    Ok(if path.is_absolute() { path.to_owned() } else { cx.folder()?.join(path) })
}

pub(crate) fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// The failing verdict on a file that could not be read.
pub(crate) fn unreadable(expected: &str, error: &io::Error) -> Verdict {
    if is_missing(error) {
        return Verdict::fail(format!("expected {expected}, but it does not exist"));
    }
    Verdict::fail(format!("expected {expected}, but it cannot be read: {error}"))
}

pub(crate) fn quote(bytes: &[u8]) -> String {
    format!("{:?}", excerpt(&String::from_utf8_lossy(bytes), MAX_QUOTED_BYTES))
}
