//! How waits, jobs and delivered events change the state.

use crate::WaitEnding;
use crate::ledger::{Rulings, StepsMove};
use crate::state::State;
use crate::state::waits::Waits;

impl State {
    pub(super) fn waits_mut(&mut self) -> &mut Waits {
        self.waits.get_or_insert_default()
    }

    /// After a resume, the wait is the one that was under way.
    pub(super) fn begin_wait(&mut self) {
        if self.waits_mut().step().is_none()
            && let Some(step) = self.plan.take_next_step()
        {
            self.approvals.use_clearance();
            self.waits_mut().begin(step);
        }
    }

    pub(super) fn wait_ended(&mut self, ending: WaitEnding, output: &str, rulings: Rulings) {
        let round = self.plan.rounds();
        let Some(step) = self.waits_mut().end(ending, output, round) else { return };
        // Anyone may have changed the files meanwhile.
        self.files.need_survey();
        if rulings.steps != Some(StepsMove::Drop) {
            self.facts.finish(round, &step);
            self.finish_tasks(&step, Some(&ending.to_string()));
        }
        match rulings.steps {
            Some(StepsMove::Drop | StepsMove::SkipWait) => self.plan.drop_steps(),
            Some(StepsMove::Finish) => self.plan.set_done(true),
            Some(StepsMove::Retry) | None => {}
        }
    }

    /// Something has happened that was no wait.
    pub(super) fn break_run_of_waits(&mut self) {
        if let Some(waits) = &mut self.waits {
            waits.start_afresh();
        }
    }

    pub(super) fn end_job(&mut self, is_cut_short: bool) {
        if let Some(waits) = &mut self.waits {
            waits.end_job(self.plan.rounds(), is_cut_short);
        }
    }
}
