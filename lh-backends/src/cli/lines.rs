//! Gathers a stream into whole lines of bounded length.

use memchr::{memchr, memrchr};

/// An agent's event is one line, and may hold a whole file.
const MAX_LINE_BYTES: usize = 4 * 1024 * 1024;

/// The line that has not ended yet. What passes the limit is dropped from its end.
#[derive(Default)]
pub(super) struct Lines {
    open: Vec<u8>,
}

impl Lines {
    /// Takes one read, and gives the lines that it ends, with their newlines.
    pub(super) fn push(&mut self, bytes: &[u8]) -> Option<String> {
        let first_end = memchr(b'\n', bytes).unwrap_or(bytes.len());
        let room = MAX_LINE_BYTES.saturating_sub(self.open.len());
        self.open.extend_from_slice(&bytes[..first_end.min(room)]);
        let (ended, begun) = bytes.split_at(memrchr(b'\n', bytes)? + 1);
        self.open.extend_from_slice(&ended[first_end..]);
        let lines = std::mem::replace(&mut self.open, begun.to_vec());
        Some(String::from_utf8_lossy(&lines).into_owned())
    }

    /// Gives the last line, if the stream ended without a newline.
    pub(super) fn finish(&mut self) -> Option<String> {
        if self.open.is_empty() { None } else { self.push(b"\n") }
    }
}
