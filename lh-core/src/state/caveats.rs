//! What a run's ending must tell besides its status.

use super::State;
use crate::{
    Caveat, CaveatKind, Change, ChangeKind, CheckResult, DiffSummary, Event, LeftOut, Observation,
    RestoreCause, Scope, SnapshotId, Source, Status, Task, UnheldUndone,
};

/// The latest of each kind are kept, and the ledger has the rest.
const MAX_OF_A_KIND: usize = 20;

/// Said when the checks are first run, and again in the report.
pub(crate) const CHECKS_PASS_ALREADY: &str = "every check passed before any work, and no verifier judges the goal, so `complete` does not show that anything was done";

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Caveats {
    /// Oldest first, each with what it is about. A later one about the same takes its place.
    list: Vec<(String, Caveat)>,
    /// The kinds of which some were dropped.
    crowded: Vec<CaveatKind>,
    /// What the checks under way have put back. If they finish, it was theirs or has returned.
    put_back: Vec<Caveat>,
    is_after_checks: bool,
    /// Some changes were put down to a check without the evidence of a copy.
    has_guessed: bool,
    /// The checks that a resume has added, until they first run.
    added_checks: Vec<String>,
    has_idle_added_check: bool,
    /// Each of the user's checks that has been flaky, and the latest round in which it was.
    flaky: Vec<(String, u32)>,
}

impl Caveats {
    pub(super) fn flaky_checks(&self) -> &[(String, u32)] {
        &self.flaky
    }

    pub(super) fn follow(&mut self, event: &Event, round: u32) {
        match event {
            Event::Observed { observation, .. } => self.observed(observation, round),
            Event::Adopted { changes, .. } => {
                let text = format!("{changes}, which no step was seen to change");
                self.add(CaveatKind::Adopted, round, text, None);
            }
            Event::Started { task: Task::Save | Task::Restore, .. } => {}
            Event::Started { .. } => self.is_after_checks = false,
            Event::PuttingBack { saved, changes, in_doubt: true } => {
                self.has_guessed = true;
                let text = format!(
                    "{changes} was put back, to see whether a check or a person had changed it"
                );
                self.add(CaveatKind::SetAside, round, text, Some(saved));
            }
            Event::PuttingBack { saved, changes, .. } => self.put_back.push(Caveat {
                snapshot: Some(saved.clone()),
                ..caveat(
                    CaveatKind::SetAside,
                    round,
                    format!("{changes}, changed during a check that was cut short"),
                )
            }),
            Event::Checked { checks, .. } => {
                let added = std::mem::take(&mut self.added_checks);
                let mut of_added =
                    checks.user.iter().filter(|it| added.iter().any(|added| added == it.command()));
                if !added.is_empty() {
                    self.has_idle_added_check = of_added.all(CheckResult::is_pass);
                }
                for result in checks.user.iter().filter(|result| result.is_flaky()) {
                    self.flaky.retain(|(command, _)| command != result.command());
                    self.flaky.push((result.command().to_owned(), round));
                }
                self.finish_checks();
            }
            Event::Rechecked { .. } | Event::Scored { .. } => self.finish_checks(),
            Event::Abandoned => self.put_back.clear(),
            Event::Resumed { checks, .. } => {
                self.added_checks.extend(checks.iter().cloned());
                for caveat in std::mem::take(&mut self.put_back) {
                    self.add(caveat.kind, caveat.round, caveat.text, caveat.snapshot.as_ref());
                }
            }
            Event::Restored { cause, saved, changes, kept } => {
                self.restored(*cause, saved, changes, round);
                self.kept(kept, round);
            }
            Event::UnheldRestored { undone } => self.unheld_restored(undone, round),
            Event::Moved { away: false, saved, replaced_edits, kept, .. } => {
                if !replaced_edits.is_empty() {
                    let text = format!("{replaced_edits}, changed here while workers had the run");
                    self.add(CaveatKind::SetAside, round, text, saved.as_ref());
                }
                self.kept(kept, round);
            }
            _ => {}
        }
    }

    pub(super) fn note_unfinished_job(&mut self, round: u32) {
        let text = "a job was cut short. What it left was kept, and may be unfinished";
        self.add_about(&round.to_string(), caveat(CaveatKind::WeakProof, round, text));
    }

    fn finish_checks(&mut self) {
        self.put_back.clear();
        self.is_after_checks = true;
    }

    fn observed(&mut self, seen: &Observation, round: u32) {
        for path in seen.left_out.iter().filter(|path| path.is_lost()) {
            self.add_about(path.path(), caveat(CaveatKind::Lost, round, path.to_string()));
        }
        for change in &seen.unheld {
            let is_named = |lost: &LeftOut| lost.is_lost() && lost.path() == change.path();
            if !change.is_loss() && seen.left_out.iter().any(is_named) {
                self.list
                    .retain(|(about, it)| it.kind != CaveatKind::Unheld || about != change.path());
                continue;
            }
            let kind = if change.is_loss() { CaveatKind::Lost } else { CaveatKind::Unheld };
            let caveat =
                Caveat { has_copy: change.has_copy(), ..caveat(kind, round, change.to_string()) };
            self.add_about(change.path(), caveat);
        }
    }

    fn restored(
        &mut self,
        cause: RestoreCause,
        saved: &SnapshotId,
        changes: &DiffSummary,
        round: u32,
    ) {
        // A restore deletes what was added. New files that are known to be a check's need no look.
        let needs_no_look = |change: &Change| {
            let as_made = Change::file(change.path(), ChangeKind::Added);
            change.kind() == ChangeKind::Deleted
                && ((self.is_after_checks && !self.has_guessed) || as_made.is_by_product())
        };
        let why = match cause {
            _ if changes.is_empty() => return,
            RestoreCause::Requested | RestoreCause::GoingBack => return,
            RestoreCause::Judge if changes.first().iter().all(needs_no_look) => return,
            RestoreCause::Judge => "tidying after a planner, check or verifier",
            RestoreCause::Rollback => "a rollback",
            RestoreCause::Unconfirmed => "undoing changes that the user did not confirm",
        };
        self.add(CaveatKind::SetAside, round, format!("{why} changed {changes}"), Some(saved));
    }

    fn unheld_restored(&mut self, undone: &UnheldUndone, round: u32) {
        let is_undone = |about: &str| {
            let mut changes = undone.changes().first().iter();
            changes.any(|change| std::path::Path::new(about).starts_with(change.path()))
        };
        self.list.retain(|(about, caveat)| caveat.kind != CaveatKind::Unheld || !is_undone(about));
        if let Some(folder) = undone.set_aside_in() {
            let text = format!(
                "restoring ignored paths changed {}; what that replaced is in {}",
                undone.changes(),
                folder.display()
            );
            self.add(CaveatKind::SetAside, round, text, None);
        }
        self.kept(undone.kept(), round);
    }

    fn kept(&mut self, paths: &[LeftOut], round: u32) {
        if !paths.is_empty() {
            self.add(CaveatKind::NotRestored, round, LeftOut::list(paths), None);
        }
    }

    fn add(&mut self, kind: CaveatKind, round: u32, text: String, saved: Option<&SnapshotId>) {
        let about = text.clone();
        self.add_about(&about, Caveat { snapshot: saved.cloned(), ..caveat(kind, round, text) });
    }

    fn add_about(&mut self, about: &str, caveat: Caveat) {
        let kind = caveat.kind;
        self.list.retain(|(known, earlier)| earlier.kind != kind || known != about);
        let is_alike = |(_, other): &(String, Caveat)| other.kind == kind;
        if self.list.iter().filter(|other| is_alike(other)).count() == MAX_OF_A_KIND
            && let Some(oldest) = self.list.iter().position(is_alike)
        {
            self.list.remove(oldest);
            if !self.crowded.contains(&kind) {
                self.crowded.push(kind);
            }
        }
        self.list.push((about.to_owned(), caveat));
    }
}

fn caveat(kind: CaveatKind, round: u32, text: impl Into<String>) -> Caveat {
    Caveat { kind, round, text: text.into(), snapshot: None, has_copy: false }
}

impl State {
    /// What was lost, set aside, adopted or changed outside the snapshots, and what weakens the
    /// run's proof. The gravest kind comes first, and each kind has its latest 20.
    pub fn caveats(&self) -> Vec<Caveat> {
        let mut all = Vec::new();
        for text in self.goal.caveats() {
            all.push(caveat(CaveatKind::WeakProof, 0, text));
        }
        if self.ratchet.passed_before_work() && self.has_only_checks() {
            all.push(caveat(CaveatKind::WeakProof, 0, CHECKS_PASS_ALREADY));
        }
        all.extend(self.unproved_requirements().map(|text| caveat(CaveatKind::WeakProof, 0, text)));
        all.extend(self.untried_tasks().map(|text| caveat(CaveatKind::WeakProof, 0, text)));
        all.extend(self.missing_from_branch().map(|text| caveat(CaveatKind::NotOnBranch, 0, text)));
        all.extend(self.try_left_in_place().map(|text| caveat(CaveatKind::NotRestored, 0, text)));
        for kind in &self.caveats.crowded {
            all.push(caveat(*kind, 0, "more than are listed here; the run's log has the rest"));
        }
        all.extend(self.caveats.list.iter().map(|(_, caveat)| caveat.clone()));
        if self.ending.is_some() {
            all.extend(self.caveats.put_back.iter().cloned());
        }
        all.sort_by_key(Caveat::kind);
        all
    }

    /// What a complete run has not shown, where checks alone decided.
    fn unproved_requirements(&self) -> impl Iterator<Item = String> {
        let is_complete = self.ending().is_some_and(|(status, _)| status == Status::Complete);
        let mut unchecked = Vec::new();
        let mut has_message = false;
        if is_complete && !self.has_verifier(Scope::Goal) {
            for requirement in self.contract().requirements() {
                if requirement.source() == Source::Message {
                    has_message = true;
                } else if requirement.check().is_none() {
                    unchecked.push(format!("R{}", requirement.number()));
                }
            }
        }
        let of_contract = (!unchecked.is_empty())
            .then(|| format!("no check and no verifier has judged {}", unchecked.join(", ")));
        let of_message = (has_message && self.caveats.has_idle_added_check).then(|| {
            "a message rests on an added check that passed the first time, so that may not test it".to_owned()
        });
        of_contract.into_iter().chain(of_message)
    }
}
