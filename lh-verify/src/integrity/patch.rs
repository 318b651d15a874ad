//! Splits a unified diff into files, hunks and lines.

use std::iter::Peekable;
use std::str::Lines;

const MAX_PATH_BYTES: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sign {
    Kept,
    Removed,
    Added,
}

pub(super) struct Hunk<'a> {
    pub(super) starts_file: bool,
    pub(super) lines: Vec<(Sign, &'a str)>,
}

pub(super) struct FileDiff<'a> {
    pub(super) path: String,
    pub(super) hunks: Vec<Hunk<'a>>,
}

pub(super) fn parse(patch: &str) -> Vec<FileDiff<'_>> {
    let mut files: Vec<FileDiff<'_>> = Vec::new();
    let mut lines = patch.lines().peekable();
    while let Some(line) = lines.next() {
        if let Some(old) = line.strip_prefix("--- ")
            && let Some(new) = lines.next_if(|it| it.starts_with("+++ "))
        {
            let path = path(&new[4..], "b/").or_else(|| path(old, "a/")).unwrap_or_default();
            files.push(FileDiff { path, hunks: Vec::new() });
        } else if let Some(file) = files.last_mut() {
            file.hunks.extend(hunk(line, &mut lines));
        }
    }
    files.retain(|it| it.path.len() <= MAX_PATH_BYTES);
    files
}

fn hunk<'a>(header: &str, input: &mut Peekable<Lines<'a>>) -> Option<Hunk<'a>> {
    let (old, new) = header.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
    let ((start, mut old), (_, mut new)) = (range(old)?, range(new)?);
    let mut lines = Vec::new();
    while let Some(&line) = input.peek().filter(|_| old > 0 || new > 0) {
        let sign = match line.bytes().next() {
            // Some tools trim the space off an empty line of context.
            Some(b' ') | None if old > 0 && new > 0 => Some(Sign::Kept),
            Some(b'-') if old > 0 => Some(Sign::Removed),
            Some(b'+') if new > 0 => Some(Sign::Added),
            Some(b'\\') => None,
            _ => break,
        };
        input.next();
        if let Some(sign) = sign {
            old -= usize::from(sign != Sign::Added);
            new -= usize::from(sign != Sign::Removed);
            lines.push((sign, line.get(1..).unwrap_or_default()));
        }
    }
    if new > 0 {
        // The hunk was cut, and with it whatever replaces its last removed lines.
        let whole = lines.iter().rposition(|it| it.0 == Sign::Kept).map_or(0, |last| last + 1);
        let tail = lines.split_off(whole);
        lines.extend(tail.into_iter().filter(|it| it.0 == Sign::Added));
    }
    Some(Hunk { starts_file: start <= 1, lines })
}

fn range(text: &str) -> Option<(usize, usize)> {
    let (start, count) = text.split_once(',').unwrap_or((text, "1"));
    Some((start.parse().ok()?, count.parse().ok()?))
}

fn path(header: &str, side: &str) -> Option<String> {
    // `diff -u` puts a time after a tab.
    let name = header.split('\t').next()?;
    let quoted = name.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
    let name = quoted.map_or_else(|| name.to_owned(), unescape);
    (name != "/dev/null").then(|| name.strip_prefix(side).unwrap_or(&name).to_owned())
}

/// Undoes Rust's escapes, and the octal ones of `diff`.
fn unescape(mut rest: &str) -> String {
    let mut bytes = Vec::new();
    while let Some((plain, escaped)) = rest.split_once('\\') {
        bytes.extend(plain.as_bytes());
        let (value, length) = escape(escaped).unwrap_or((vec![b'\\'], 0));
        bytes.extend(value);
        rest = escaped.get(length..).unwrap_or_default();
    }
    bytes.extend(rest.as_bytes());
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The bytes meant by the escape that `text` starts with, and its length.
fn escape(text: &str) -> Option<(Vec<u8>, usize)> {
    let byte = |digits, radix| Some((vec![u8::from_str_radix(text.get(digits)?, radix).ok()?], 3));
    match text.bytes().next()? {
        b'n' => Some((vec![b'\n'], 1)),
        b'r' => Some((vec![b'\r'], 1)),
        b't' => Some((vec![b'\t'], 1)),
        b'x' => byte(1..3, 16),
        b'0'..=b'3' => byte(0..3, 8),
        b'u' => {
            let end = text.bytes().take(9).position(|it| it == b'}')?;
            let value = char::from_u32(u32::from_str_radix(text.get(2..end)?, 16).ok()?)?;
            Some((value.to_string().into_bytes(), end + 1))
        }
        plain @ (b'\\' | b'"' | b'\'') => Some((vec![plain], 1)),
        _ => None,
    }
}
