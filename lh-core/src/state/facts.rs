use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use crate::{DiffSummary, Fact, Step, excerpt};

const MAX_STEP_BYTES: usize = 200;
const MAX_EVIDENCE_BYTES: usize = 300;
const MAX_FILES: usize = 100;
const MAX_TERMS: usize = 256;
/// A term keeps its first facts and its latest, so a search costs the same however long the run.
const FIRST_POSTINGS: usize = 4;
const MAX_POSTINGS: usize = 12;
const FILLER: [&str; 24] = [
    "the", "and", "for", "with", "that", "this", "from", "into", "are", "was", "has", "have",
    "not", "its", "all", "add", "use", "make", "file", "check", "pass", "then", "when", "must",
];

/// What passing verdicts have established, indexed by the words in it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Facts {
    list: Vec<Fact>,
    index: HashMap<u64, Postings>,
    /// For each fact, the round whose accepted work first changed one of its files.
    stale_since: Vec<Option<u32>>,
    /// The fact that each file belongs to, until accepted work changes the file again.
    owners: HashMap<PathBuf, usize>,
    unaccepted: BTreeSet<PathBuf>,
    /// A change too large to list, which may have reached any file.
    unaccepted_sweep: bool,
    /// The latest round in which each named step was accepted.
    pub(super) finished: Arc<BTreeMap<String, u32>>,
    locks: Vec<(u32, String)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Postings {
    count: usize,
    facts: Vec<usize>,
}

impl Facts {
    pub(super) fn len(&self) -> usize {
        self.list.len()
    }

    /// Notes an accepted step's names and locks, and tells whether any name is new.
    pub(super) fn finish(&mut self, round: u32, step: &Step) -> bool {
        self.locks.extend(step.locks().iter().map(|glob| (round, glob.clone())));
        let before = self.finished.len();
        for name in step.names() {
            Arc::make_mut(&mut self.finished).insert(name.to_owned(), round);
        }
        self.finished.len() > before
    }

    pub(super) fn locked(&self) -> impl Iterator<Item = String> {
        self.locks.iter().map(|(_, glob)| glob.clone())
    }

    /// Notes changes that may yet be rolled back.
    pub(super) fn touch(&mut self, changes: &DiffSummary) {
        self.unaccepted_sweep |= changes.total() > changes.first().len();
        self.unaccepted.extend(
            changes
                .first()
                .iter()
                .filter(|change| !change.is_folder())
                .map(|change| change.path().to_owned()),
        );
    }

    /// Makes the noted changes count against earlier facts for good.
    pub(super) fn age(&mut self, round: u32) {
        let changed: Vec<usize> = if self.unaccepted_sweep {
            self.owners.drain().map(|(_, fact)| fact).collect()
        } else {
            self.unaccepted.iter().filter_map(|path| self.owners.remove(path)).collect()
        };
        for fact in changed {
            self.stale_since[fact].get_or_insert(round);
        }
    }

    /// Drops what was established, and what went stale, after `round`.
    pub(super) fn rewind(&mut self, round: u32) {
        Arc::make_mut(&mut self.finished).retain(|_, finished| *finished <= round);
        self.locks.retain(|(locked, _)| *locked <= round);
        let kept = self.list.partition_point(|fact| fact.round <= round);
        self.list.truncate(kept);
        self.stale_since.truncate(kept);
        self.stale_since
            .iter_mut()
            .for_each(|since| *since = since.filter(|since| *since <= round));
        self.index.values_mut().for_each(|postings| postings.facts.retain(|fact| *fact < kept));
        let owned = self
            .list
            .iter()
            .enumerate()
            .flat_map(|(index, fact)| fact.files.iter().map(move |path| (path.clone(), index)));
        self.owners = owned.collect();
    }

    /// Forgets the noted changes, and returns their files.
    pub(super) fn take_touched(&mut self) -> BTreeSet<PathBuf> {
        self.unaccepted_sweep = false;
        std::mem::take(&mut self.unaccepted)
    }

    pub(super) fn add(&mut self, round: u32, step: &str, evidence: &str, files: BTreeSet<PathBuf>) {
        let files: Vec<PathBuf> = files.into_iter().take(MAX_FILES).collect();
        let names = files.iter().filter_map(|path| path.to_str());
        for term in terms([step, evidence].into_iter().chain(names)) {
            let postings = self.index.entry(term).or_default();
            postings.count += 1;
            if postings.facts.len() == MAX_POSTINGS {
                postings.facts.remove(FIRST_POSTINGS);
            }
            postings.facts.push(self.list.len());
        }
        self.owners.extend(files.iter().map(|path| (path.clone(), self.list.len())));
        self.stale_since.push(None);
        self.list.push(Fact {
            round,
            step: excerpt(step, MAX_STEP_BYTES).into(),
            evidence: excerpt(evidence.trim(), MAX_EVIDENCE_BYTES).into(),
            files: files.into(),
            stale: false,
        });
    }

    /// The `latest` facts, and up to `related` older ones that share rare words with `texts`.
    pub(super) fn select<'a>(
        &self,
        latest: usize,
        related: usize,
        texts: impl Iterator<Item = &'a str>,
    ) -> Vec<Fact> {
        let older = self.list.len().saturating_sub(latest);
        let mut chosen = if older == 0 { Vec::new() } else { self.search(older, related, texts) };
        chosen.sort_unstable();
        chosen
            .into_iter()
            .chain(older..self.list.len())
            .filter_map(|index| self.get(index))
            .collect()
    }

    fn search<'a>(
        &self,
        before: usize,
        limit: usize,
        texts: impl Iterator<Item = &'a str>,
    ) -> Vec<usize> {
        let mut scores: HashMap<usize, usize> = HashMap::new();
        let common = (self.list.len() / 2).max(FIRST_POSTINGS);
        for postings in terms(texts)
            .iter()
            .filter_map(|term| self.index.get(term))
            .filter(|postings| postings.count <= common)
        {
            for &index in postings.facts.iter().filter(|index| **index < before) {
                *scores.entry(index).or_default() += self.list.len().div_ceil(postings.count);
            }
        }
        let mut ranked: Vec<(usize, usize)> =
            scores.into_iter().map(|(index, score)| (score, index)).collect();
        ranked.sort_unstable();
        ranked.into_iter().rev().take(limit).map(|(_, index)| index).collect()
    }

    fn get(&self, index: usize) -> Option<Fact> {
        let fact = self.list.get(index)?;
        let changed = |path: &PathBuf| self.unaccepted_sweep || self.unaccepted.contains(path);
        let stale = self.stale_since.get(index)?.is_some() || fact.files.iter().any(changed);
        Some(Fact { stale, ..fact.clone() })
    }
}

/// The distinct words of `texts`, hashed. Scripts that put no space between words give letter pairs.
fn terms<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<u64> {
    let mut terms = Vec::new();
    for text in texts {
        let words = text.split(|letter: char| !letter.is_alphanumeric() || is_unspaced(letter));
        let telling = |word: &&str| {
            word.len() >= 3 && !FILLER.iter().any(|filler| filler.eq_ignore_ascii_case(word))
        };
        let words =
            words.filter(telling).map(|word| hash(word.strip_suffix('s').unwrap_or(word).chars()));
        let pairs = text
            .chars()
            .zip(text.chars().skip(1))
            .filter(|(one, two)| is_unspaced(*one) && is_unspaced(*two));
        terms.extend(
            words.chain(pairs.map(|(one, two)| hash([one, two].into_iter()))).take(MAX_TERMS),
        );
    }
    terms.sort_unstable();
    terms.dedup();
    terms
}

fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{0E00}'..='\u{0E7F}' | '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}')
}

/// FNV-1a, which gives the same index in every process.
fn hash(letters: impl Iterator<Item = char>) -> u64 {
    let lowered = letters.flat_map(char::to_lowercase);
    lowered.fold(0xCBF2_9CE4_8422_2325, |hash, letter| {
        (hash ^ u64::from(letter)).wrapping_mul(0x100_0000_01B3)
    })
}
