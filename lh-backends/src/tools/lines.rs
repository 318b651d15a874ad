//! Reads a file's lines in bounded memory, however long they are.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};

use cap_std::fs::File;

pub(super) struct Lines {
    reader: BufReader<File>,
    max_bytes: u64,
    kept: Vec<u8>,
}

pub(super) struct Line<'a> {
    /// Its beginning, without the line ending.
    pub(super) text: Cow<'a, str>,
    /// Whether there was more of it than is kept.
    pub(super) is_cut: bool,
}

impl Lines {
    /// Keeps the first `max_bytes` of each line. `None` means that the file is binary.
    pub(super) fn of_text(file: File, max_bytes: u64) -> io::Result<Option<Self>> {
        let mut reader = BufReader::new(file);
        let is_binary = reader.fill_buf()?.contains(&0);
        Ok((!is_binary).then_some(Self { reader, max_bytes, kept: Vec::new() }))
    }

    pub(super) fn next(&mut self) -> io::Result<Option<Line<'_>>> {
        self.kept.clear();
        // The allowance has room for a line ending.
        if (&mut self.reader).take(self.max_bytes + 2).read_until(b'\n', &mut self.kept)? == 0 {
            return Ok(None);
        }
        let (bytes, is_cut) = match self.kept.strip_suffix(b"\n") {
            Some(line) => (line.strip_suffix(b"\r").unwrap_or(line), false),
            None => (self.kept.as_slice(), self.reader.skip_until(b'\n')? > 0),
        };
        Ok(Some(Line { text: String::from_utf8_lossy(bytes), is_cut }))
    }
}
