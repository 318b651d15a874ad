//! A verdict that did not pass, and what came of it.

use std::borrow::Cow;
use std::fmt::{self, Formatter, Write};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::writing::list;
use crate::{DiffSummary, Role, Scope, Step, Verdict, excerpt};

const MAX_SHORT_BYTES: usize = 400;
const MAX_AUDITORS_BYTES: usize = 1500;
const MAX_STEP_BYTES: usize = 1000;

/// A verdict that did not pass.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub(crate) round: u32,
    pub(crate) scope: Scope,
    pub(crate) step: Option<Arc<Step>>,
    pub(crate) verdict: Arc<Verdict>,
    pub(crate) superseded: bool,
    #[serde(default)]
    pub(crate) aftermath: Option<Arc<Aftermath>>,
    /// The goal failed on the user's checks, and on nothing else.
    #[serde(default)]
    pub(crate) is_of_users_checks: bool,
    /// All that the goal failed on has passed since.
    #[serde(default)]
    pub(crate) is_mended: bool,
    /// It is superseded, but a verifier found its step still undone.
    #[serde(default)]
    pub(crate) is_unrepaired: bool,
}

/// What a step's failure left behind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Aftermath {
    /// `None` if what the step changed is not known.
    pub(crate) changes: Option<DiffSummary>,
    pub(crate) is_rolled_back: bool,
    /// The first of the steps that were planned after it, shortened, and how many those were.
    pub(crate) dropped: Vec<String>,
    pub(crate) dropped_count: usize,
}

impl Failure {
    pub(crate) fn new(
        round: u32,
        scope: Scope,
        step: Option<Arc<Step>>,
        verdict: &Verdict,
    ) -> Self {
        Self {
            round,
            scope,
            step,
            verdict: Arc::new(verdict.clone()),
            superseded: false,
            aftermath: None,
            is_of_users_checks: false,
            is_mended: false,
            is_unrepaired: false,
        }
    }

    /// The round whose reference, `round-N`, opens it.
    pub fn round(&self) -> u32 {
        self.round
    }

    /// What failed.
    pub fn scope(&self) -> Scope {
        self.scope
    }

    /// The step, if it was one that failed.
    pub fn step(&self) -> Option<&Step> {
        self.step.as_deref()
    }

    /// The verdict, with its evidence and defects.
    pub fn verdict(&self) -> &Verdict {
        &self.verdict
    }

    /// Whether later work has been accepted since.
    pub fn is_superseded(&self) -> bool {
        self.superseded
    }

    /// Whether a brief shows it. One that was repaired would only draw a second repair.
    pub(super) fn is_shown(&self) -> bool {
        self.is_unrepaired || !(self.superseded || self.is_mended)
    }

    fn instruction(&self) -> Option<Cow<'_, str>> {
        self.step().map(|step| excerpt(step.instruction(), MAX_STEP_BYTES))
    }

    pub(super) fn short(&self) -> String {
        let verdict = self.verdict.to_string();
        let subject = self.instruction().unwrap_or("The goal".into());
        format!("{subject}\n{}", excerpt(verdict.trim(), MAX_SHORT_BYTES))
    }

    /// The steps that a planner must plan again, if it still wants them.
    pub(super) fn dropped_steps(&self) -> Vec<String> {
        let (Some(aftermath), false) = (&self.aftermath, self.superseded) else {
            return Vec::new();
        };
        let mut lines = aftermath.dropped.clone();
        let more = aftermath.dropped_count.saturating_sub(lines.len());
        if more > 0 {
            lines.push(format!("and {more} more"));
        }
        lines
    }
}

impl Aftermath {
    fn about_files(&self) -> Option<String> {
        Some(match (&self.changes, self.is_rolled_back) {
            (Some(changes), true) if !changes.is_empty() => {
                format!("It changed {changes}. That was rolled back.")
            }
            (_, true) => "The work since the last accepted step was rolled back.".to_owned(),
            (Some(changes), false) if changes.is_empty() => "It changed no files.".to_owned(),
            (Some(changes), false) => {
                format!("It changed {changes}. That is kept, for the next step to go on from.")
            }
            (None, false) => return None,
        })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write(f, Role::Planner)
    }
}

impl Failure {
    pub(super) fn write(&self, out: &mut dyn Write, role: Role) -> fmt::Result {
        let Self { round, scope, verdict, .. } = self;
        let title =
            format!("Latest {scope} failure ({}; reference `round-{round}`)", verdict.outcome());
        let mut lines = Vec::new();
        if self.is_unrepaired {
            lines.push(format!(
                "Later work was accepted, but this is still not done: {}",
                self.short()
            ));
        } else if self.superseded {
            lines.push(format!("Later work has been accepted since: {}", self.short()));
        } else {
            lines.extend(self.instruction().map(|step| format!("Step: {step}")));
            // An auditor looks for itself, and has the work to read besides.
            let max_bytes = if role == Role::Auditor { MAX_AUDITORS_BYTES } else { usize::MAX };
            lines.push(excerpt(&verdict.to_string(), max_bytes).into_owned());
            lines.extend(self.aftermath.as_ref().and_then(|it| it.about_files()));
        }
        list(out, &title, lines)
    }
}
