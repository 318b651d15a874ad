//! What each round of a run tried, and how it was judged.

use std::collections::BTreeMap;

use crate::{ContextStore, Event, Outcome, Result, RunId, Scope, State, Task, Timeline, Verdict};

#[derive(Default)]
pub(crate) struct Round {
    pub(crate) instruction: String,
    pub(crate) check: Option<String>,
    pub(crate) claim: String,
    pub(crate) changes: String,
    /// The one on its step or, where it had none, the one on the goal that followed it.
    pub(crate) verdict: Option<Verdict>,
    pub(crate) goal_verdict: Option<Verdict>,
}

impl Round {
    pub(crate) fn passed(&self) -> Option<bool> {
        let outcome = self.verdict.as_ref()?.outcome();
        (outcome != Outcome::Inconclusive).then_some(outcome == Outcome::Pass)
    }
}

pub(crate) async fn read(
    store: &dyn ContextStore,
    run: &RunId,
) -> Result<(State, BTreeMap<u32, Round>)> {
    let (mut timeline, mut rounds) = (Timeline::begin(store, run).await?, BTreeMap::new());
    let mut next = Round::default();
    let follow = |record: &crate::Record, state: &State| {
        if let Event::Started { task: Task::Execute, .. } = record.event() {
            rounds.insert(state.rounds(), std::mem::take(&mut next));
        }
        if let Some(step) = state.planned_steps().next() {
            next.instruction = step.instruction().to_owned();
            next.check = step.check().map(str::to_owned);
        }
        let Some(round) = rounds.get_mut(&state.rounds()) else { return };
        match record.event() {
            Event::Executed { claim: Ok(claim), .. } => round.claim = claim.text().to_string(),
            Event::Observed { by: crate::Actor::Executor, observation, .. } => {
                round.changes = observation.changes().to_string();
            }
            Event::Judged { scope: Scope::Step, verdict, .. } => {
                round.verdict = Some(verdict.clone())
            }
            Event::Judged { scope: Scope::Goal, verdict, .. } => {
                round.verdict.get_or_insert_with(|| verdict.clone());
                round.goal_verdict = Some(verdict.clone());
            }
            _ => {}
        }
    };
    timeline.catch_up(store, follow).await?;
    Ok((timeline.state().clone(), rounds))
}
