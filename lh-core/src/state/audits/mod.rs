//! What verifiers have found that outlasts their verdicts, and still holds of the files.

mod minor_defects;
mod readings;
mod rechecks;

use std::sync::{Arc, LazyLock};

use minor_defects::MinorDefects;
use readings::{Reading, Readings};
pub(crate) use rechecks::Recheck;
use rechecks::Rechecks;

use crate::{
    Basis, CheckResult, Contract, Destination, DiffSummary, Goal, MinorDefect, Outcome, Scope,
    SnapshotId, Verdict, excerpt,
};

/// Shared by every run that has found nothing yet.
static NOTHING: LazyLock<Arc<Found>> = LazyLock::new(Arc::default);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Audits {
    now: Arc<Found>,
    /// What a rollback brings back.
    at_base: Arc<Found>,
    /// Kept from a user's restore until the next step.
    before_rewind: Option<Arc<Found>>,
    /// A number is never given twice, whatever is rolled back.
    defects_numbered: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Found {
    readings: Readings,
    rechecks: Rechecks,
    minor: MinorDefects,
    /// The files on which the goal's pass was taken back, because a command that came with it failed.
    doubted: Option<SnapshotId>,
}

/// When and on what a verdict was given, or commands were run.
#[derive(Clone, Copy)]
pub(super) struct Occasion<'a> {
    pub(super) round: u32,
    pub(super) snapshot: Option<&'a SnapshotId>,
    pub(super) contract: &'a Contract,
    pub(super) goal: &'a Goal,
}

/// Shown of a failed command's output, in the defect that it leaves.
const MAX_OUTPUT_BYTES: usize = 120;
const MAX_COMMAND_BYTES: usize = 200;

impl Default for Audits {
    fn default() -> Self {
        Self {
            now: NOTHING.clone(),
            at_base: NOTHING.clone(),
            before_rewind: None,
            defects_numbered: 0,
        }
    }
}

impl Audits {
    /// What is known of a requirement, unless its files have changed since.
    pub(crate) fn reading(&self, number: u32) -> Option<&Reading> {
        self.now.readings.get(number)
    }

    /// Each command that a verifier left, with the number of the requirement that it proves.
    pub(crate) fn rechecks(&self) -> impl Iterator<Item = (u32, &Recheck)> {
        self.now.rechecks.iter()
    }

    /// The latest minor defects that no verifier has called mended, oldest first.
    pub(crate) fn minor_defects(&self) -> &[MinorDefect] {
        self.now.minor.open()
    }

    /// How many older ones had to make way.
    pub(crate) fn dropped_defects(&self) -> u32 {
        self.now.minor.dropped()
    }

    pub(super) fn note_verdict(&mut self, scope: Scope, verdict: &Verdict, at: Occasion<'_>) {
        let has_news = !(verdict.requirements().is_empty()
            && verdict.defects().is_empty()
            && verdict.mended().is_empty());
        if scope == Scope::Amendment || (!has_news && self.now == *NOTHING) {
            return;
        }
        let found = Arc::make_mut(&mut self.now);
        found.readings.note_verdict(scope, verdict, at);
        found.minor.note_verdict(verdict, at.round, &mut self.defects_numbered);
        for (number, result) in found.rechecks.note_verdict(scope, verdict, at) {
            found.minor.add(&dropped(number, &result), at.round, &mut self.defects_numbered);
        }
    }

    /// A verifier has failed the goal without saying of which requirement, so it may be any.
    pub(super) fn doubt_all(&mut self) {
        Arc::make_mut(&mut self.now).readings.clear();
    }

    /// Tells whether the goal's pass, if it `has_passed`, is in doubt and must be given again.
    pub(super) fn note_results(
        &mut self,
        results: &[CheckResult],
        has_passed: bool,
        at: Occasion<'_>,
    ) -> bool {
        let found = Arc::make_mut(&mut self.now);
        found.rechecks.note_results(results, at.snapshot);
        // A verifier that has seen such a failure and passed the goal again has the last word.
        let has_last_word = has_passed && found.doubted.as_ref() == at.snapshot;
        let mut has_doubt = false;
        for (number, recheck) in found.rechecks.iter() {
            let Some(result) = recheck.failure_on(at.snapshot) else { continue };
            let mut outcome = result.outcome();
            // A command that has never passed may well be wrong itself.
            if !recheck.has_passed() {
                found.minor.add(&dropped(number, result), at.round, &mut self.defects_numbered);
                if has_last_word {
                    continue;
                }
                outcome = Outcome::Inconclusive;
                has_doubt = true;
            }
            let evidence = format!("The command that an auditor left for it: {result}").into();
            let reading = Reading { outcome, evidence, round: at.round, basis: Basis::Check };
            found.readings.set(number, reading);
        }
        found.rechecks.drop_unproved();
        if has_passed && has_doubt {
            found.doubted = at.snapshot.cloned();
        }
        has_doubt
    }

    /// The verifiers' commands have changed ignored files, which a requirement may rest on. None
    /// is run again, so that no later verdict is overtaken in the same way.
    pub(super) fn end_rechecks(&mut self) {
        for found in [&mut self.now, &mut self.at_base] {
            let found = Arc::make_mut(found);
            found.rechecks.end();
            found.readings.clear();
        }
    }

    /// A step has made these changes, which a rollback would take back.
    pub(super) fn note_work(&mut self, changes: &DiffSummary, changed_unheld: bool) {
        if !changes.is_empty() || changed_unheld {
            Arc::make_mut(&mut self.now).readings.touch(changes);
        }
    }

    /// Someone else has made these changes, which may outlast a rollback.
    pub(super) fn note_edits(&mut self, changes: &DiffSummary) {
        self.note_work(changes, false);
        if !changes.is_empty() {
            Arc::make_mut(&mut self.at_base).readings.touch(changes);
        }
    }

    pub(super) fn forget_requirements(&mut self, numbers: &[u32]) {
        for found in [&mut self.now, &mut self.at_base] {
            let found = Arc::make_mut(found);
            for number in numbers {
                found.readings.forget(*number);
                found.rechecks.forget(*number);
            }
        }
    }

    pub(super) fn accept(&mut self) {
        self.at_base = self.now.clone();
    }

    pub(super) fn roll_back(&mut self) {
        self.now = self.at_base.clone();
    }

    /// The user has restored the workspace. Only the defects of the work that it holds are kept.
    pub(super) fn rewind(&mut self, destination: Destination) {
        // Each restore in a row starts from all that was found, so that one can undo another.
        let whole = self.before_rewind.get_or_insert_with(|| self.now.clone());
        let mut minor = whole.minor.clone();
        if let Destination::Round(round) = destination {
            minor.rewind(round);
        }
        self.now = Arc::new(Found { minor, ..Found::default() });
        self.accept();
    }

    pub(super) fn begin_step(&mut self) {
        self.before_rewind = None;
    }
}

/// The minor defect that a dropped command leaves, so that its failure is not forgotten.
fn dropped(number: u32, result: &CheckResult) -> String {
    format!(
        "An auditor's command for R{number} fails, and was dropped: `{}`: {}",
        excerpt(result.command(), MAX_COMMAND_BYTES),
        excerpt(result.output().trim(), MAX_OUTPUT_BYTES)
    )
}
