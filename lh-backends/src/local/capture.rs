//! Keeps the two ends of a command's output.

use super::pump::{Listener, Pipe};

const HEAD_BYTES: usize = 256 * 1024;
/// The end gets the larger share: that is where a program gives its reply, or says why it failed.
const TAIL_BYTES: usize = 768 * 1024;

/// The beginning and the end of one pipe.
#[derive(Default)]
pub(crate) struct Capture {
    head: Vec<u8>,
    tail: Vec<u8>,
    left_out: u64,
}

impl Capture {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(tail);
        // Letting it double first means that each byte is moved at most once.
        if self.tail.len() > 2 * TAIL_BYTES {
            self.left_out += self.tail.drain(..self.tail.len() - TAIL_BYTES).len() as u64;
        }
    }

    pub(crate) fn text(&self) -> String {
        let (excess, tail) = self.tail.split_at(self.tail.len().saturating_sub(TAIL_BYTES));
        let gap = match self.left_out + excess.len() as u64 {
            0 => String::new(),
            bytes => format!("\n[… {bytes} bytes …]\n"),
        };
        String::from_utf8_lossy(&[&self.head, gap.as_bytes(), tail].concat()).into_owned()
    }
}

/// A [`Capture`] of each pipe.
#[derive(Default)]
pub(super) struct Captures {
    pub(super) stdout: Capture,
    pub(super) stderr: Capture,
}

impl Listener for Captures {
    fn hear(&mut self, pipe: Pipe, bytes: &[u8]) {
        match pipe {
            Pipe::Stdout => self.stdout.push(bytes),
            Pipe::Stderr => self.stderr.push(bytes),
        }
    }
}
