//! What a brief tells of a run's score.

use std::fmt::{self, Write};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Brief;
use super::writing::{fenced, list};
use crate::{Measurement, Role, ScoreStanding, ScoredTry, TryOutcome};

/// The tries of a run that has an [objective](crate::Goal::optimizing): the start, the latest six
/// that were kept, and the latest ten that were not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScoreTable {
    pub(crate) standing: ScoreStanding,
    pub(crate) tries: Vec<ScoredTry>,
    pub(crate) tries_left: u32,
    pub(crate) varies: bool,
    /// The round whose state the step in hand starts from.
    pub(crate) origin: u32,
    /// Of the step that is being judged.
    pub(crate) measurement: Option<Arc<Measurement>>,
    pub(crate) mends_a_check: bool,
}

impl ScoreTable {
    /// The scores of the start and of the best state.
    pub fn standing(&self) -> ScoreStanding {
        self.standing
    }

    /// The tries, oldest first.
    pub fn tries(&self) -> &[ScoredTry] {
        &self.tries
    }

    /// The try that the step in hand starts from, which by default is the best. A host with no
    /// files takes its state up from that one's claim.
    pub fn starting_point(&self) -> Option<&ScoredTry> {
        self.tries.iter().rfind(|row| row.round == self.origin)
    }

    /// Whether the score's command has given different numbers for one state.
    pub fn varies(&self) -> bool {
        self.varies
    }
}

impl Brief {
    /// What has been tried and how it scored, if the goal has an objective.
    pub fn scores(&self) -> Option<&ScoreTable> {
        self.scores.as_deref()
    }

    /// The rules of the search. They never change, so they stand with the goal.
    pub(super) fn write_objective(&self, out: &mut dyn Write) -> fmt::Result {
        let Some(objective) = self.goal.objective() else { return Ok(()) };
        writeln!(out, "\n# Score\n\nThe run is to {objective}.")?;
        let rules = match self.role {
            Role::Contract => {
                "The harness measures that itself, so write no requirement or check for it."
            }
            Role::Planner => {
                r#"Each step is one try. It is kept only if it beats the best score and every check and audit still passes, so anything else that the goal needs must come with a gain. Any other try is rolled back. A step starts from the best state. To leave a dead end, or to go on from a try that was not kept, add "from": <its round> to the step."#
            }
            Role::Executor => {
                "Your step is kept only if it beats the best score and every check and audit still passes. Improve the real thing, and never the way in which it is measured."
            }
            Role::Auditor => {
                "Judge whether the gain is real or gamed. Fail it as faked if the work special-cases the measured input, stores or skips what is measured, tampers with the measurement, or gives up correctness."
            }
            Role::Reply => return Ok(()),
        };
        writeln!(out, "{rules}")
    }

    pub(super) fn write_scores(&self, out: &mut dyn Write) -> fmt::Result {
        let Some(table) = self.scores() else { return Ok(()) };
        let mut lines = vec![format!("The best: {}", table.standing)];
        if matches!(self.role, Role::Planner | Role::Executor) {
            lines.extend(table.tries.iter().map(|row| line(row, table)));
            lines.push(format!("Tries left without a gain: {}", table.tries_left));
        }
        if let Some(found) = &table.measurement {
            lines.push(format!("This step, as the harness measured it: {found}"));
        }
        list(out, "Scores so far", lines)?;

        let Some(row) = table.starting_point().filter(|row| row.snapshot.is_none()) else {
            return Ok(());
        };
        let claim = row.claim().map(|claim| claim.text().to_string()).unwrap_or_default();
        fenced(out, &format!("What round {} gave, to go on from", row.round), &claim)
    }
}

fn line(row: &ScoredTry, table: &ScoreTable) -> String {
    let score = row.score.map_or("no score".to_owned(), |score| score.to_string());
    let is_closed = !row.is_open && row.round != table.standing.round;
    let closed = if is_closed { " (no step can start from it)" } else { "" };
    if row.round == 0 && row.outcome == TryOutcome::Kept {
        return format!("Round 0, the start: {score}{closed}");
    }
    let ScoredTry { round, parent, outcome, step, .. } = row;
    format!("Round {round}, from {parent}: {score}, {outcome}{closed}: {step}")
}
