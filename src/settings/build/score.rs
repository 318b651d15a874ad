//! The objective that settings describe.

use crate::{Error, Objective, Preset, Result, Settings};

impl Settings {
    /// The score that a run is to improve, if `minimize` or `maximize` names one.
    pub fn objective(&self) -> Option<Objective> {
        let mut objective = match (&self.minimize, &self.maximize) {
            (Some(command), _) => Objective::minimize().measured_by(command),
            (None, Some(command)) => Objective::maximize().measured_by(command),
            (None, None) => return None,
        };
        if let Some(target) = self.target {
            objective = objective.with_target(target);
        }
        if let Some(patience) = self.patience {
            objective = objective.with_patience(patience);
        }
        Some(objective)
    }

    pub(crate) fn score_command(&self) -> Option<&str> {
        self.minimize.as_deref().or(self.maximize.as_deref())
    }

    pub(super) fn check_score(&self) -> Result<()> {
        let has_score = self.score_command().is_some();
        let fault = if self.minimize.is_some() && self.maximize.is_some() {
            "a run has one score: set `minimize` or `maximize`, and not both"
        } else if !has_score && (self.target.is_some() || self.patience.is_some()) {
            "`target` and `patience` are about a score: set `minimize` or `maximize`"
        } else if self.target.is_some_and(|target| !target.is_finite()) {
            "the target must be a finite number"
        } else if has_score && self.preset == Preset::Decompose {
            "with a score each step must be a gain by itself, which a subtask is not: choose the preset audit or retry"
        } else if has_score && (self.remedies.cleanup || self.remedies.acceptance_tests) {
            "with a score only gains are kept, so the steps of `cleanup` and `acceptance_tests` would be rolled back: turn those off"
        } else {
            return Ok(());
        };
        Err(Error::invalid(fault))
    }
}
