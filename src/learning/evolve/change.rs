//! All that evolution may change. Checks, graders, auditors, budgets and confinement have no field.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Effort, Error, Result, Role, Settings};

const MAX_ADVICE_BYTES: usize = 2000;

/// Prompts and settings to use in place of the user's. What is `None` stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Adjustment {
    /// Text for the planner's instructions, after the user's own advice.
    pub planner_advice: Option<String>,
    /// Text for the executor's instructions, after the user's own advice.
    pub executor_advice: Option<String>,
    /// How hard the executor's models reason.
    pub effort: Option<Effort>,
    /// How many failed rounds in a row move the executor to its next agent.
    pub escalate_after: Option<u32>,
    /// Whether a step that is too large, or keeps failing, is split.
    pub split: Option<bool>,
    /// Whether several plans are made, and one chosen.
    pub candidates: Option<bool>,
}

impl Adjustment {
    pub(super) fn check(&self) -> Result<()> {
        let mut advice = self.planner_advice.iter().chain(&self.executor_advice);
        if *self == Self::default() {
            Err(Error::invalid("it changes nothing"))
        } else if advice.any(|it| it.len() > MAX_ADVICE_BYTES) {
            Err(Error::invalid(format!("its advice is over {MAX_ADVICE_BYTES} bytes")))
        } else {
            Ok(())
        }
    }

    /// This change, with what it leaves alone taken from an earlier one.
    pub(super) fn over(self, earlier: Self) -> Self {
        Self {
            planner_advice: self.planner_advice.or(earlier.planner_advice),
            executor_advice: self.executor_advice.or(earlier.executor_advice),
            effort: self.effort.or(earlier.effort),
            escalate_after: self.escalate_after.or(earlier.escalate_after),
            split: self.split.or(earlier.split),
            candidates: self.candidates.or(earlier.candidates),
        }
    }

    pub(super) fn applied_to(&self, mut settings: Settings) -> Settings {
        self.apply_but_effort(&mut settings);
        self.apply_effort(&mut settings);
        settings
    }

    /// Applies all that does not depend on which agents play the roles.
    pub(crate) fn apply_but_effort(&self, settings: &mut Settings) {
        append(&mut settings.advice.planner, self.planner_advice.as_deref());
        append(&mut settings.advice.executor, self.executor_advice.as_deref());
        settings.escalate_after = self.escalate_after.or(settings.escalate_after);
        settings.remedies.split = self.split.unwrap_or(settings.remedies.split);
        settings.remedies.candidates = self.candidates.unwrap_or(settings.remedies.candidates);
    }

    /// Gives the effort to the executor's agents, which must be known by now.
    pub(crate) fn apply_effort(&self, settings: &mut Settings) {
        let Some(effort) = self.effort else { return };
        // An agent that also audits keeps its effort, or a change could dull the verdicts.
        let auditors = settings.agents_for(Role::Auditor);
        let mut executors = settings.agents_for(Role::Executor).to_vec();
        executors.retain(|it| !auditors.contains(it) && !settings.further_auditors().contains(it));
        for spec in executors {
            settings.agents.entry(spec).or_default().effort = Some(effort);
        }
    }
}

fn append(advice: &mut Option<String>, more: Option<&str>) {
    let Some(more) = more else { return };
    *advice = Some(match advice {
        Some(own) => format!("{own}\n{more}"),
        None => more.to_owned(),
    });
}
