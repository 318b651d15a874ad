use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use super::index::Index;
use crate::brief::Finding;
use crate::ledger::FailedStep;
use crate::{DiffSummary, Fact, Step, excerpt};

const MAX_STEP_BYTES: usize = 200;
const MAX_EVIDENCE_BYTES: usize = 300;
const MAX_FILES: usize = 100;
/// The state holds a run's first facts and its latest, so that it stops growing. The ledger has all.
const FIRST_HELD: usize = 1000;
const MAX_HELD: usize = 4000;
const RELEASED_AT_ONCE: usize = 1000;

/// What passing verdicts have established, indexed by the words in it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Facts {
    /// Oldest first.
    held: Vec<Held>,
    /// How many facts are no longer held, and the round of the latest of them.
    released: (u32, u32),
    index: Index,
    /// The fact that each file belongs to, until accepted work changes the file again.
    owners: HashMap<PathBuf, u32>,
    unaccepted: BTreeSet<PathBuf>,
    /// A change too large to list, which may have reached any file.
    unaccepted_sweep: bool,
    finished: Arc<BTreeMap<String, u32>>,
    locks: Vec<(u32, String)>,
}

#[derive(Clone, Debug, PartialEq)]
struct Held {
    number: u32,
    finding: Arc<Finding>,
    /// The round whose accepted work first changed one of its files.
    stale_since: Option<u32>,
}

impl Facts {
    pub(crate) fn len(&self) -> usize {
        self.held.len() + self.released.0 as usize
    }

    /// The latest round in which each named step was accepted.
    pub(crate) fn finished(&self) -> &Arc<BTreeMap<String, u32>> {
        &self.finished
    }

    /// Notes an accepted step's names and locks.
    pub(super) fn finish(&mut self, round: u32, step: &Step) {
        self.locks.extend(step.locks().iter().map(|glob| (round, glob.clone())));
        for name in step.names() {
            Arc::make_mut(&mut self.finished).insert(name.to_owned(), round);
        }
    }

    /// The globs that accepted steps have added to the protected paths.
    pub(crate) fn locked(&self) -> impl Iterator<Item = String> {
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
        let changed: Vec<u32> = if self.unaccepted_sweep {
            self.owners.drain().map(|(_, fact)| fact).collect()
        } else {
            self.unaccepted.iter().filter_map(|path| self.owners.remove(path)).collect()
        };
        for number in changed {
            if let Some(place) = self.place_of(number) {
                self.held[place].stale_since.get_or_insert(round);
            }
        }
    }

    /// Drops what was established, and what went stale, after `round`.
    pub(super) fn rewind(&mut self, round: u32) {
        Arc::make_mut(&mut self.finished).retain(|_, finished| *finished <= round);
        self.locks.retain(|(locked, _)| *locked <= round);
        self.held.retain(|held| held.finding.round <= round);
        // Each round may have made one of the released facts, so the count never claims too many.
        let (count, latest) = self.released;
        self.released = (count.saturating_sub(latest.saturating_sub(round)), latest.min(round));
        for held in &mut self.held {
            held.stale_since.take_if(|since| *since > round);
        }
        let next = self.next_number();
        self.index.retain(|number| number < next);
        let owned = self
            .held
            .iter()
            .flat_map(|held| held.finding.files.iter().map(|path| (path.clone(), held.number)));
        self.owners = owned.collect();
    }

    /// Forgets the noted changes, and returns their files.
    pub(super) fn take_touched(&mut self) -> BTreeSet<PathBuf> {
        self.unaccepted_sweep = false;
        std::mem::take(&mut self.unaccepted)
    }

    /// `failed` is the step whose work `step` went on from, and what is known of it now.
    pub(super) fn add(
        &mut self,
        round: u32,
        step: &Step,
        failed: Option<(Arc<Step>, FailedStep)>,
        evidence: &str,
        files: BTreeSet<PathBuf>,
    ) {
        let step = step.instruction();
        let earlier = failed.as_ref().map(|(step, _)| step.instruction());
        let files: Vec<PathBuf> = files.into_iter().take(MAX_FILES).collect();
        let number = self.next_number();
        let names = files.iter().filter_map(|path| path.to_str());
        self.index.add(number, [step, evidence].into_iter().chain(earlier).chain(names));
        self.owners.extend(files.iter().map(|path| (path.clone(), number)));
        let mut step = excerpt(step, MAX_STEP_BYTES).into_owned();
        if let Some((failed, fate)) = &failed {
            let failed = excerpt(failed.instruction(), MAX_STEP_BYTES);
            match fate {
                FailedStep::Repaired => step = format!("{failed} (completed by: {step})"),
                FailedStep::Unknown => {
                    step = format!("{step} (on top of a failed try at: {failed})")
                }
                FailedStep::StillUndone => {}
            }
        }
        let evidence = excerpt(evidence.trim(), MAX_EVIDENCE_BYTES).into();
        let finding = Arc::new(Finding { round, step, evidence, files });
        self.held.push(Held { number, finding, stale_since: None });
        if self.held.len() == MAX_HELD {
            self.release();
        }
    }

    fn release(&mut self) {
        let first = &self.held[FIRST_HELD];
        let last = &self.held[FIRST_HELD + RELEASED_AT_ONCE - 1];
        let numbers = first.number..=last.number;
        self.released = (self.released.0 + RELEASED_AT_ONCE as u32, last.finding.round);
        self.held.drain(FIRST_HELD..FIRST_HELD + RELEASED_AT_ONCE);
        self.index.retain(|number| !numbers.contains(&number));
        self.owners.retain(|_, number| !numbers.contains(number));
    }

    /// The `latest` facts, and up to `related` older ones that share rare words with `texts`.
    pub(crate) fn select<'a>(
        &self,
        latest: usize,
        related: usize,
        texts: impl Iterator<Item = &'a str>,
    ) -> Vec<Fact> {
        let (older, latest) = self.held.split_at(self.held.len().saturating_sub(latest));
        let found = older.last().map_or_else(Vec::new, |newest| {
            self.index.search(texts, self.len() as u32, newest.number + 1, related)
        });
        let mut facts = Vec::with_capacity(found.len() + latest.len());
        let found = found.into_iter().filter_map(|number| self.held.get(self.place_of(number)?));
        facts.extend(found.map(|held| self.show(held)));
        facts.extend(latest.iter().map(|held| self.show(held)));
        facts
    }

    fn next_number(&self) -> u32 {
        self.held.last().map_or(0, |held| held.number + 1)
    }

    fn place_of(&self, number: u32) -> Option<usize> {
        self.held.binary_search_by_key(&number, |held| held.number).ok()
    }

    fn show(&self, held: &Held) -> Fact {
        let changed = |path: &PathBuf| self.unaccepted_sweep || self.unaccepted.contains(path);
        let stale = held.stale_since.is_some() || held.finding.files.iter().any(changed);
        Fact { finding: held.finding.clone(), stale }
    }
}
