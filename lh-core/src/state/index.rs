//! Finds facts by their words, at a cost that does not grow with the run.

use foldhash::HashMap;

use super::terms::terms;

/// A term keeps its first facts and its latest.
const FIRST_POSTINGS: usize = 4;
const MAX_POSTINGS: usize = 12;

/// The numbers of the facts that hold each term.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Index(HashMap<u64, Postings>);

#[derive(Clone, Debug, Default, PartialEq)]
struct Postings {
    /// How many facts have held the term, listed or not.
    count: u32,
    listed: u8,
    facts: [u32; MAX_POSTINGS],
}

impl Postings {
    fn facts(&self) -> &[u32] {
        &self.facts[..usize::from(self.listed)]
    }

    fn push(&mut self, fact: u32) {
        if usize::from(self.listed) == MAX_POSTINGS {
            self.facts.copy_within(FIRST_POSTINGS + 1.., FIRST_POSTINGS);
            self.listed -= 1;
        }
        self.facts[usize::from(self.listed)] = fact;
        self.listed += 1;
    }
}

impl Index {
    pub(super) fn add<'a>(&mut self, fact: u32, texts: impl Iterator<Item = &'a str>) {
        for term in terms(texts) {
            let postings = self.0.entry(term).or_default();
            postings.count += 1;
            postings.push(fact);
        }
    }

    pub(super) fn retain(&mut self, keeps: impl Fn(u32) -> bool) {
        self.0.retain(|_, postings| {
            let before = std::mem::replace(
                postings,
                Postings { count: postings.count, ..Postings::default() },
            );
            before
                .facts()
                .iter()
                .filter(|fact| keeps(**fact))
                .for_each(|fact| postings.push(*fact));
            postings.listed > 0
        });
    }

    /// Up to `limit` of the facts below `before` that share the rarest words with `texts`, in order.
    pub(super) fn search<'a>(
        &self,
        texts: impl Iterator<Item = &'a str>,
        total: u32,
        before: u32,
        limit: usize,
    ) -> Vec<u32> {
        let common = (total / 2).max(FIRST_POSTINGS as u32);
        let mut hits: Vec<(u32, u64)> = Vec::new();
        for postings in terms(texts).iter().filter_map(|term| self.0.get(term)) {
            if postings.count <= common {
                let score = u64::from(total.div_ceil(postings.count));
                let older = postings.facts().iter().filter(|fact| **fact < before);
                hits.extend(older.map(|fact| (*fact, score)));
            }
        }
        hits.sort_unstable();
        let sum = |hits: &[(u32, u64)]| (hits.iter().map(|(_, score)| score).sum(), hits[0].0);
        let mut ranked: Vec<(u64, u32)> = hits.chunk_by(|a, b| a.0 == b.0).map(sum).collect();
        ranked.sort_unstable();
        let mut best: Vec<u32> = ranked.iter().rev().take(limit).map(|(_, fact)| *fact).collect();
        best.sort_unstable();
        best
    }
}
