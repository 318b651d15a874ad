//! The bars of the page's charts. Once a run has ended or been restored, its past bars stay as they are.

use std::collections::BTreeMap;

use longhorizon::{Event, Outcome, RestoreCause, State, Task, Usage};
use serde_json::{Value, json};

#[derive(Default)]
pub(super) struct Bars {
    /// How many requirements were verified at the end of each round.
    verified: BTreeMap<u32, usize>,
    spend: BTreeMap<u32, Usage>,
    /// The estimate for open calls, which a resume charges.
    pending: Usage,
    is_mid_step: bool,
    /// What happens from now on belongs to the next round's bar.
    is_closed: bool,
}

impl Bars {
    /// `state` is the one that `event` led to.
    pub(super) fn follow(&mut self, event: &Event, state: &State) {
        let latest = state.rounds();
        match event {
            Event::Started { task: Task::Execute, .. } => {
                self.is_mid_step = true;
                self.is_closed = false;
            }
            Event::Spent { round, usage, pending, .. } => {
                self.charge(*round, **usage, latest);
                self.pending = **pending;
            }
            Event::Resumed { .. } => {
                let pending = std::mem::take(&mut self.pending);
                self.charge(latest, pending, latest);
            }
            Event::Judged { .. }
            | Event::Unjudged
            | Event::LeftToGoal
            | Event::Restored { cause: RestoreCause::Rollback, .. } => {
                self.is_mid_step = false;
                self.count_verified(state);
            }
            // A step that starts, or a message, voids the goal's proof. That is no result.
            Event::Checked { .. }
            | Event::Rechecked { .. }
            | Event::Contracted { .. }
            | Event::Executed { .. } => self.count_verified(state),
            Event::Ended { .. } if !self.is_mid_step => self.close(latest),
            Event::RestoreRequested { .. } => self.close(latest),
            _ => {}
        }
    }

    fn charge(&mut self, round: u32, usage: Usage, latest: u32) {
        if usage != Usage::default() {
            let round = if self.is_closed { latest + 1 } else { round };
            *self.spend.entry(round).or_default() += usage;
        }
    }

    fn count_verified(&mut self, state: &State) {
        if !self.is_closed {
            let standings = state.standings();
            let passes = standings.iter().filter(|it| it.outcome() == Some(Outcome::Pass));
            self.verified.insert(state.rounds(), passes.count());
        }
    }

    fn close(&mut self, latest: u32) {
        // The planner's last calls were for a round that has not begun.
        if !self.is_closed
            && let Some(closing) = self.spend.remove(&(latest + 1))
        {
            *self.spend.entry(latest).or_default() += closing;
        }
        self.is_closed = true;
    }

    /// A round with no result yet stands where the one before it did.
    pub(super) fn verified_in(&self, round: u32) -> usize {
        self.verified.range(..=round).next_back().map_or(0, |(_, count)| *count)
    }

    /// `[round, tokens, dollars]` for each round.
    pub(super) fn spend(&self) -> Value {
        let bar = |(round, usage): (&u32, &Usage)| {
            json!([round, usage.uncached_tokens() + usage.cached_tokens(), usage.cost_usd()])
        };
        self.spend.iter().map(bar).collect()
    }
}
