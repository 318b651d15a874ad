//! Finds the tests that a patch deletes, comments out or adds.

use std::collections::{HashMap, HashSet};

use super::finding::{Finding, FindingKind};
use super::net::{HunkLine, difference, fingerprint, places, words};
use super::source::{File, test_name};

/// How many new tests that share a phrase are tried as the new name of an old one.
const MAX_CANDIDATES: usize = 16;

pub(super) struct Cases<'a> {
    pub(super) added: Vec<HunkLine<'a>>,
    lost: Vec<HunkLine<'a>>,
    lost_names: HashSet<(&'a str, &'a str)>,
    added_names: HashSet<(&'a str, &'a str)>,
    /// The old name of each renamed test, by its path and new name.
    renamed: HashMap<(&'a str, &'a str), &'a str>,
    commented: HashSet<(&'a str, &'a str)>,
}

impl<'a> Cases<'a> {
    pub(super) fn compare(files: &'a [File]) -> Self {
        let [mut lost, new] = difference(files, |it| it.line().defines.as_deref().map(fingerprint));
        let mut successors = Successors::new(&new);
        let mut renamed = HashMap::new();
        lost.retain(|&old| {
            let successor = successors.claim(old);
            renamed.extend(successor.map(|at| (id(new[at]), id(old).1)));
            successor.is_none()
        });
        let added: Vec<_> =
            new.iter().copied().filter(|&it| !renamed.contains_key(&id(it))).collect();
        let [lost_names, added_names] =
            [&lost, &added].map(|side| side.iter().copied().map(id).collect());
        let [_, after] = places(files);
        let commented = after.filter_map(|it| {
            let parts = &it.line().parts;
            let text = if parts.comment.is_empty() { &parts.text } else { &parts.comment };
            let name =
                parts.code.is_empty().then(|| test_name(it.file.language, text.trim()))??;
            Some((it.path(), name))
        });
        Self { added, lost, lost_names, added_names, renamed, commented: commented.collect() }
    }

    pub(super) fn findings(&self) -> impl Iterator<Item = Finding> {
        self.lost.iter().map(|&it| match self.commented.contains(&id(it)) {
            true => it.finding(FindingKind::SkippedTest, format!("{} is commented out", id(it).1)),
            false => it.finding(FindingKind::DeletedTest, id(it).1),
        })
    }

    pub(super) fn is_lost(&self, path: &str, name: &str) -> bool {
        self.lost_names.contains(&(path, name))
    }

    pub(super) fn is_added(&self, path: &str, name: &str) -> bool {
        self.added_names.contains(&(path, name))
    }

    pub(super) fn old_name(&self, path: &'a str, name: &'a str) -> &'a str {
        self.renamed.get(&(path, name)).copied().unwrap_or(name)
    }
}

fn id(test: HunkLine<'_>) -> (&str, &str) {
    (test.path(), test.test().unwrap_or_default())
}

type Phrase<'a> = [&'a str; 2];

/// The new tests, indexed by their bodies.
struct Successors<'a> {
    by_phrase: HashMap<Phrase<'a>, Vec<usize>>,
    claimed: HashSet<usize>,
}

impl<'a> Successors<'a> {
    fn new(tests: &[HunkLine<'a>]) -> Self {
        let mut by_phrase: HashMap<_, Vec<_>> = HashMap::new();
        for (at, &test) in tests.iter().enumerate().rev() {
            phrases(test).into_iter().for_each(|it| by_phrase.entry(it).or_default().push(at));
        }
        Self { by_phrase, claimed: HashSet::new() }
    }

    /// Takes the new test that holds most of the old one's body, if that is more than half of it.
    fn claim(&mut self, old: HunkLine<'a>) -> Option<usize> {
        let phrases = phrases(old);
        let mut shared: HashMap<usize, usize> = HashMap::new();
        for phrase in &phrases {
            let Some(tests) = self.by_phrase.get_mut(phrase) else { continue };
            while tests.pop_if(|it| self.claimed.contains(it)).is_some() {}
            let near = tests.iter().rev().take(MAX_CANDIDATES);
            for &at in near.filter(|it| !self.claimed.contains(it)) {
                *shared.entry(at).or_default() += 1;
            }
        }
        let (at, count) = shared.into_iter().max_by_key(|&(at, count)| (count, usize::MAX - at))?;
        (count * 2 > phrases.len() && self.claimed.insert(at)).then_some(at)
    }
}

/// The pairs of neighbouring words in the part of a test that the hunk shows, less its name.
fn phrases(test: HunkLine<'_>) -> HashSet<Phrase<'_>> {
    let lines = test.lines[test.at..].iter().take_while(|it| it.owner == Some(test.at));
    let mut body: Vec<_> = lines.skip(1).flat_map(|it| words(&it.parts.text)).collect();
    if body.is_empty() {
        let rest = test.line().parts.text.split_once(id(test).1).unwrap_or_default().1;
        body.extend(words(rest));
    }
    // The padding gives even an empty body a phrase.
    body.insert(0, "");
    body.push("");
    body.array_windows().copied().collect()
}
