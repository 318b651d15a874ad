//! How measurements and tries at a better score change the state.

use std::sync::Arc;

use crate::ledger::{Rulings, TryFate};
use crate::state::{Attempt, Stage, State};
use crate::{
    DiffSummary, ErrorKind, Measurement, Number, Role, Scope, ScoredTry, TryOutcome, Verdict,
    excerpt,
};

const MAX_STEP_BYTES: usize = 120;

impl State {
    pub(super) fn scored(&mut self, is_of_try: bool, found: &Arc<Measurement>) {
        let Some(scores) = &mut self.scores else { return };
        if is_of_try {
            scores.set_measurement(Some(found));
        } else {
            scores.measure_base(found, self.files.current());
        }
    }

    /// A measurement is about the files that it was made on.
    pub(super) fn void_measurement(&mut self) {
        if let Some(scores) = &mut self.scores {
            scores.set_measurement(None);
        }
    }

    /// Ends a try whose `attempt` has its verdict or, with none, was cut short.
    pub(super) fn end_try(
        &mut self,
        attempt: &Attempt,
        verdict: Option<&Verdict>,
        rulings: Rulings,
    ) {
        let (Some(scores), Some(fate)) = (&mut self.scores, rulings.fate) else { return };
        let outcome = fate.outcome();
        let score = match self.goal.objective().and_then(|it| it.command()) {
            Some(_) => scores.measurement().and_then(|found| found.score),
            None => verdict.and_then(Verdict::score).map(Number),
        };
        let row = ScoredTry {
            round: self.plan.rounds(),
            parent: 0,
            step: excerpt(attempt.step().instruction(), MAX_STEP_BYTES).into(),
            score,
            outcome,
            claim: attempt.ending().and_then(|ending| ending.clone().ok()),
            snapshot: self.files.current().cloned(),
            is_open: !attempt.is_forbidden(),
        };
        if outcome == TryOutcome::Kept {
            return scores.keep(row, self.result.clone(), fate == TryFate::Improves);
        }
        scores.add(row);
        if outcome != TryOutcome::CutShort {
            scores.note_miss();
        }
        self.return_to_best_output();
    }

    /// The step has been tried, and there is nothing to repair.
    pub(super) fn pass_over(&mut self, attempt: &Attempt, verdict: &Verdict) {
        self.notes.supersede(Scope::Step);
        self.facts.finish(self.plan.rounds(), attempt.step());
        self.skip_tasks(attempt.step(), verdict.evidence());
    }

    /// The goal is judged on the best state, so it is shown that one's claim and result.
    pub(super) fn return_to_best_output(&mut self) {
        if let Some(scores) = &self.scores {
            let (claim, result) = scores.best_output().clone();
            self.plan.set_claim(claim);
            self.result = result;
        }
    }

    pub(super) fn try_dropped(&mut self, rulings: Rulings) {
        if let Some(attempt) = self.plan.take_attempt() {
            // As a failure, so that a plan knows that the job has had its run.
            if attempt.step().job().is_some() {
                let why = "The job was given up before its verdict, and its work is rolled back.";
                self.notes.add_step_failure(self.round, &attempt, &Verdict::inconclusive(why));
            }
            self.end_try(&attempt, None, rulings);
        }
        self.plan.abandon_steps();
        self.approvals.start_afresh();
        self.drop_hold();
        // It was the search's own share that ran out. The rest is for the goal's verdict.
        if self.calls.failure().is_some_and(|it| it.error().kind() == ErrorKind::Exhausted) {
            self.calls.succeed(Role::Executor);
        }
        if let Some(scores) = &mut self.scores {
            scores.set_origin(None);
        }
    }

    pub(super) fn going_back(&mut self, round: u32) {
        let Some(scores) = &mut self.scores else { return };
        scores.set_origin(Some(round));
        if let Some(target) = scores.try_of(round).and_then(|row| row.snapshot.as_ref()) {
            self.files.order_going_back(target);
        }
    }

    pub(super) fn gone_back(&mut self, changes: &DiffSummary) {
        self.void_proof();
        self.facts.touch(changes);
        self.audits.note_work(changes, false);
    }

    pub(super) fn search_goes_on(&mut self) {
        self.plan.set_done(false);
        if let Some(scores) = &mut self.scores {
            scores.note_miss();
        }
    }

    pub(super) fn search_ended(&mut self) {
        self.plan.drop_steps();
        self.plan.set_done(true);
    }

    pub(super) fn reopen_search(&mut self, renews_patience: bool) {
        let Some(scores) = &mut self.scores else { return };
        if renews_patience {
            scores.renew_patience();
        }
        if renews_patience || scores.stage() == Stage::Refused {
            scores.set_stage(Stage::Reopened);
        }
    }

    /// Someone else has changed the base. A command measures it again, and a verdict's score stands.
    pub(super) fn follow_base_with_score(&mut self) {
        let Some(scores) = &mut self.scores else { return };
        if self.goal.objective().is_some_and(|it| it.command().is_none()) {
            scores.place_start(self.files.start());
            scores.move_best(self.files.base());
        }
    }
}
