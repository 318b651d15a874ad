//! Works out what a patch takes away and brings in, once moves are set aside.

use std::collections::HashMap;
use std::hash::Hash;

use super::finding::{Finding, FindingKind};
use super::source::{File, Line, REACH};

/// A line on one side of a hunk.
#[derive(Clone, Copy)]
pub(super) struct HunkLine<'a> {
    pub(super) file: &'a File,
    pub(super) lines: &'a [Line],
    pub(super) at: usize,
}

impl<'a> HunkLine<'a> {
    pub(super) fn line(self) -> &'a Line {
        &self.lines[self.at]
    }

    pub(super) fn path(self) -> &'a str {
        &self.file.path
    }

    /// The name of the test that holds the line.
    pub(super) fn test(self) -> Option<&'a str> {
        self.lines[self.line().owner?].defines.as_deref()
    }

    /// The lines of code above this one, nearest first.
    pub(super) fn above(self) -> impl Iterator<Item = &'a Line> {
        self.lines[..self.at].iter().rev().take(REACH).filter(|it| !it.parts.code.is_empty())
    }

    /// The line, joined with those that close its brackets.
    pub(super) fn statement(self) -> String {
        let mut depth = 0;
        let mut text = String::new();
        for Line { parts, .. } in self.lines[self.at..].iter().take(REACH) {
            text.push_str(&parts.text);
            depth += parts.code.matches(['(', '[']).count();
            depth = depth.saturating_sub(parts.code.matches([')', ']']).count());
            if depth == 0 {
                break;
            }
            text.push(' ');
        }
        text
    }

    pub(super) fn finding(self, kind: FindingKind, text: impl Into<String>) -> Finding {
        Finding::new(kind, self.path(), text)
    }
}

/// Every line before the change, and every line after it.
pub(super) fn places(files: &[File]) -> [impl Iterator<Item = HunkLine<'_>>; 2] {
    [0, 1].map(|side| {
        files.iter().flat_map(move |file| {
            let hunks = file.sides[side].iter();
            hunks
                .flat_map(move |lines| (0..lines.len()).map(move |at| HunkLine { file, lines, at }))
        })
    })
}

/// The lines with a key that only the old side has, and those that only the new side has.
///
/// Context counts too, since a new `/*` or a removed `#[test]` changes what its neighbours mean.
pub(super) fn difference<'a>(
    files: &'a [File],
    key: impl Fn(HunkLine<'a>) -> Option<String>,
) -> [Vec<HunkLine<'a>>; 2] {
    let sides = places(files).map(|side| side.filter_map(|it| Some((key(it)?, it))).collect());
    let sides = cancel(sides, |(key, it)| (key.clone(), it.path(), it.line().changed));
    let sides = cancel(sides, |(key, it)| (key.clone(), it.path()));
    cancel(sides, |(key, _)| key.clone()).map(|side| side.into_iter().map(|it| it.1).collect())
}

/// Drops pairs of an old and a new item with the same key.
pub(super) fn cancel<T, K: Eq + Hash>(sides: [Vec<T>; 2], key: impl Fn(&T) -> K) -> [Vec<T>; 2] {
    let [mut old, mut new] = sides;
    let [mut in_old, mut in_new] = [&old, &new].map(|side| {
        let mut counts = HashMap::new();
        side.iter().for_each(|it| *counts.entry(key(it)).or_default() += 1);
        counts
    });
    old.retain(|it| !take(&mut in_new, &key(it)));
    new.retain(|it| !take(&mut in_old, &key(it)));
    [old, new]
}

fn take<K: Eq + Hash>(counts: &mut HashMap<K, usize>, key: &K) -> bool {
    counts.get_mut(key).filter(|it| **it > 0).map(|it| *it -= 1).is_some()
}

/// The names and numbers in the text, which a formatter leaves alone.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty())
}

pub(super) fn fingerprint(text: &str) -> String {
    words(text).collect::<Vec<_>>().join(" ")
}
