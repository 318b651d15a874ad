//! Reads a file's lines in bounded memory, however long they are.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};

use cap_std::fs::File;

/// A file is binary if it has a nul this near its start.
pub(super) const SNIFFED_BYTES: usize = 8192;
pub(super) const BYTE_ORDER_MARK: &str = "\u{feff}";
/// Stands for the end of a line that is too long to show.
pub(super) const CUT_MARK: &str = "[… the rest of this line is left out]";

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
    /// Only a file's last line may lack one.
    pub(super) has_ending: bool,
}

impl Lines {
    /// Keeps the first `max_bytes` of each line. `None` means that the file is binary.
    pub(super) fn of_text(file: File, max_bytes: u64) -> io::Result<Option<Self>> {
        let mut reader = BufReader::with_capacity(SNIFFED_BYTES, file);
        let is_binary = reader.fill_buf()?.contains(&0);
        if reader.buffer().starts_with(BYTE_ORDER_MARK.as_bytes()) {
            reader.consume(BYTE_ORDER_MARK.len());
        }
        Ok((!is_binary).then_some(Self { reader, max_bytes, kept: Vec::new() }))
    }

    pub(super) fn next(&mut self) -> io::Result<Option<Line<'_>>> {
        self.kept.clear();
        // The allowance has room for a line ending.
        if (&mut self.reader).take(self.max_bytes + 2).read_until(b'\n', &mut self.kept)? == 0 {
            return Ok(None);
        }
        let (bytes, is_cut) = match self.kept.strip_suffix(b"\n") {
            Some(line) => (without_returns(line), false),
            None => (self.kept.as_slice(), self.reader.skip_until(b'\n')? > 0),
        };
        let has_ending = is_cut || self.kept.ends_with(b"\n");
        Ok(Some(Line { text: String::from_utf8_lossy(bytes), is_cut, has_ending }))
    }
}

/// A file that was converted twice has two carriage returns in each line's ending.
pub(super) fn without_returns(line: &[u8]) -> &[u8] {
    let end = line.iter().rposition(|byte| *byte != b'\r').map_or(0, |last| last + 1);
    &line[..end]
}
