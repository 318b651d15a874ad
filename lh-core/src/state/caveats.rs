//! What a run's ending must tell besides its status.

use super::State;
use crate::{
    Caveat, CaveatKind, Change, ChangeKind, DiffSummary, Event, LeftOut, Observation, RestoreCause,
    Scope, SnapshotId, Task, UnheldUndone,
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
}

impl Caveats {
    pub(super) fn follow(&mut self, event: &Event, round: u32) {
        match event {
            Event::Observed { observation, .. } => self.observed(observation, round),
            Event::Adopted { changes, .. } => {
                let text = format!("{changes}, which no step was seen to change");
                self.add(CaveatKind::Adopted, round, text, None);
            }
            Event::Started { task: Task::Save | Task::Restore, .. } => {}
            Event::Started { .. } => self.is_after_checks = false,
            Event::PuttingBack { saved, changes } => self.put_back.push(Caveat {
                kind: CaveatKind::SetAside,
                round,
                text: format!("{changes}, changed during a check that was cut short"),
                snapshot: Some(saved.clone()),
            }),
            Event::Checked { .. } => {
                self.put_back.clear();
                self.is_after_checks = true;
            }
            Event::Abandoned => self.put_back.clear(),
            Event::Resumed { .. } => {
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

    fn observed(&mut self, seen: &Observation, round: u32) {
        for path in seen.left_out.iter().filter(|path| path.is_lost()) {
            self.add_about(path.path(), caveat(CaveatKind::Lost, round, path.to_string()));
        }
        for change in &seen.unheld {
            let kind = if change.is_loss() { CaveatKind::Lost } else { CaveatKind::Unheld };
            self.add_about(change.path(), caveat(kind, round, change.to_string()));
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
                && (self.is_after_checks || as_made.is_by_product())
        };
        let why = match cause {
            _ if changes.is_empty() => return,
            RestoreCause::Requested => return,
            RestoreCause::Judge if changes.first().iter().all(needs_no_look) => return,
            RestoreCause::Judge => "undoing what changed while a planner, check or verifier ran",
            RestoreCause::Rollback => "a rollback",
            RestoreCause::Unconfirmed => "undoing changes that the user did not confirm",
        };
        self.add(CaveatKind::SetAside, round, format!("{why} restored {changes}"), Some(saved));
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
    Caveat { kind, round, text: text.into(), snapshot: None }
}

impl State {
    /// What was lost, set aside, adopted or changed outside the snapshots, and what weakens the
    /// run's proof. The gravest kind comes first, and each kind has its latest 20.
    pub fn caveats(&self) -> Vec<Caveat> {
        let mut all = Vec::new();
        for text in self.goal.caveats() {
            all.push(caveat(CaveatKind::WeakProof, 0, text));
        }
        if self.ratchet.passed_before_work() && !self.has_verifier(Scope::Goal) {
            all.push(caveat(CaveatKind::WeakProof, 0, CHECKS_PASS_ALREADY));
        }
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
}
