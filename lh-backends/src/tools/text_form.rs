//! A model sees a file's text, and not its line endings, byte order mark or encoding. So when it
//! writes the file back, those are kept for it.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};

use super::lines::{BYTE_ORDER_MARK, CUT_MARK, SNIFFED_BYTES, without_returns};

const UTF_16_MARKS: [&[u8]; 2] = [b"\xff\xfe", b"\xfe\xff"];

/// The bytes for a file that holds `old` and is to read as `new`, or else why there are none.
///
/// A line that reads as before keeps its very bytes. Any other gets the file's usual ending.
pub(super) fn in_form_of(old: &[u8], new: &str) -> Result<Vec<u8>, &'static str> {
    if UTF_16_MARKS.iter().any(|mark| old.starts_with(mark)) {
        return Err("is in UTF-16, and this would change that");
    }
    // No model has read a binary file, so it means to replace it whole.
    if old[..old.len().min(SNIFFED_BYTES)].contains(&0) {
        return Ok(new.into());
    }
    let mut bytes = Vec::with_capacity(new.len());
    let (old, new) = match old.strip_prefix(BYTE_ORDER_MARK.as_bytes()) {
        Some(rest) => {
            bytes.extend(BYTE_ORDER_MARK.as_bytes());
            (rest, new.trim_start_matches(BYTE_ORDER_MARK))
        }
        None => (old, new),
    };
    let is_utf_8 = std::str::from_utf8(old).is_ok();
    let usual_ending = usual_ending(old);
    let mut old_lines: HashMap<Cow<'_, str>, VecDeque<Line<'_>>> = HashMap::new();
    for line in lines_of(old) {
        old_lines.entry(String::from_utf8_lossy(line.text)).or_default().push_back(line);
    }
    if !is_utf_8 && is_ambiguous(&old_lines, new) {
        return Err(
            "is not in UTF-8, and has different lines that read alike: it is unclear which are meant",
        );
    }

    for line in lines_of(new.as_bytes()) {
        let text = String::from_utf8_lossy(line.text);
        let known = match old_lines.get_mut(&text) {
            // The last of its kind stays, for a line that is now there more often.
            Some(alike) if alike.len() == 1 => alike.front().copied(),
            Some(alike) => alike.pop_front(),
            None if text.contains(CUT_MARK) => {
                return Err(
                    "has a line that was not shown whole, and this would lose the rest of it",
                );
            }
            None if !is_utf_8 && !text.is_ascii() => {
                return Err("is not in UTF-8, so only its lines of plain ASCII can be changed");
            }
            None => None,
        };
        bytes.extend(known.unwrap_or(line).text);
        let known_ending = known.map(|line| line.ending).filter(|ending| !ending.is_empty());
        bytes.extend(if line.ending == b"\n" {
            known_ending.unwrap_or(usual_ending)
        } else {
            line.ending
        });
    }
    Ok(bytes)
}

/// Whether `new` keeps only some, or more, of several lines that differ in bytes that are not shown.
fn is_ambiguous(old_lines: &HashMap<Cow<'_, str>, VecDeque<Line<'_>>>, new: &str) -> bool {
    let mut counts: HashMap<&[u8], usize> = HashMap::new();
    for line in lines_of(new.as_bytes()) {
        *counts.entry(line.text).or_default() += 1;
    }
    old_lines.iter().any(|(shown, alike)| {
        let differ = alike.iter().any(|line| line.text != alike[0].text);
        differ && counts.get(shown.as_bytes()).is_some_and(|count| *count != alike.len())
    })
}

#[derive(Clone, Copy)]
struct Line<'a> {
    text: &'a [u8],
    ending: &'a [u8],
}

fn lines_of(bytes: &[u8]) -> impl Iterator<Item = Line<'_>> {
    bytes.split_inclusive(|byte| *byte == b'\n').map(|line| {
        let text = line.strip_suffix(b"\n").map_or(line, without_returns);
        Line { text, ending: &line[text.len()..] }
    })
}

fn usual_ending(bytes: &[u8]) -> &'static [u8] {
    let count = |ending: &[u8]| lines_of(bytes).filter(|line| line.ending == ending).count();
    if count(b"\r\n") > count(b"\n") { b"\r\n" } else { b"\n" }
}
