//! What earlier roles have found: of the project, of single requirements, and of the whole goal.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Brief;
use super::writing::{fenced, list};
use crate::{Outcome, Role, Status, Text, excerpt, name_requirements};

const MAX_LINE_BYTES: usize = 200;
const MAX_UNMET_SHOWN: usize = 3;
const MAX_DEFECTS_SHOWN: usize = 5;
/// What the reply's writer is shown of all the requirements' evidence, and at least of each one's.
const REPLY_EVIDENCE_BYTES: usize = 3000;
const LEAST_EVIDENCE_BYTES: usize = 100;
const MAX_CONCERNS_SHOWN: usize = 8;

/// A fault that failed nothing, and that no verifier has called mended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MinorDefect {
    pub(crate) number: u32,
    pub(crate) round: u32,
    pub(crate) text: Arc<str>,
}

impl MinorDefect {
    /// Its number in the run, from 1 and never reused.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// The round in which it was found.
    pub fn round(&self) -> u32 {
        self.round
    }

    /// What is wrong.
    pub fn text(&self) -> &str {
        &self.text
    }
}

/// What a role has handed on about the project.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ProjectNote {
    pub(crate) role: Role,
    pub(crate) text: Arc<str>,
}

/// How a requirement stands by the latest verdict on it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Audited {
    pub(crate) number: u32,
    pub(crate) outcome: Outcome,
    pub(crate) evidence: Text,
}

/// How the run is about to end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Conclusion {
    pub(crate) status: Status,
    pub(crate) reason: Cow<'static, str>,
    /// Of the goal's pass.
    pub(crate) evidence: Option<Text>,
    pub(crate) needs_a_look: Box<[String]>,
}

impl Brief {
    pub(super) fn write_learnt(&self, out: &mut dyn Write) -> fmt::Result {
        if self.role == Role::Reply {
            return Ok(());
        }
        let notes = self.learnt.iter().map(|note| format!("{}: {}\n", note.role, note.text));
        fenced(out, "Earlier roles' notes on the project (unverified)", &notes.collect::<String>())
    }

    pub(super) fn write_findings(&self, out: &mut dyn Write) -> fmt::Result {
        if let Some(conclusion) = &self.conclusion {
            return self.write_conclusion(out, conclusion);
        }
        list(out, "Requirements, by their latest audits", self.audited_lines())?;
        if matches!(self.role, Role::Planner | Role::Auditor) {
            list(out, "Open minor defects", self.defect_lines())?;
        }
        Ok(())
    }

    fn audited_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let met = self.audited.iter().filter(|it| it.outcome == Outcome::Pass);
        let met = name_requirements(met.map(|it| it.number));
        if !met.is_empty() {
            lines.push(format!("Met: {met}"));
        }
        let is_met = |number| {
            self.audited.iter().any(|it| it.number == number && it.outcome == Outcome::Pass)
        };
        let all = self.contract.requirements().iter().map(|it| it.number());
        let open = name_requirements(all.filter(|number| !is_met(*number)));
        if !(met.is_empty() || open.is_empty()) {
            lines.push(format!("Not shown to be met: {open}"));
        }
        let is_in_failure = |number| {
            let mut shown = self.failures.iter().filter(|failure| failure.is_shown());
            shown.any(|failure| failure.verdict.unmet().any(|found| found.number() == number))
        };
        let unmet = self.audited.iter().filter(|it| it.outcome != Outcome::Pass);
        for it in unmet.filter(|it| !is_in_failure(it.number)).take(MAX_UNMET_SHOWN) {
            lines.push(it.line(MAX_LINE_BYTES));
        }
        lines
    }

    fn defect_lines(&self) -> Vec<String> {
        let older = self.minor_defects.len().saturating_sub(MAX_DEFECTS_SHOWN);
        let mut lines = Vec::new();
        for MinorDefect { number, round, text } in &self.minor_defects[older..] {
            lines.push(format!("D{number} (round {round}): {}", excerpt(text, MAX_LINE_BYTES)));
        }
        if older > 0 {
            lines.push(format!("({older} older ones: search the history for `Minor`)"));
        }
        lines
    }

    fn write_conclusion(&self, out: &mut dyn Write, conclusion: &Conclusion) -> fmt::Result {
        let Conclusion { status, reason, evidence, needs_a_look } = conclusion;
        let mut lines = vec![format!("Status: {status} ({reason})")];
        lines.extend(evidence.iter().map(|it| format!("The verdict on the goal: pass. {it}")));
        let share = (REPLY_EVIDENCE_BYTES / self.audited.len().max(1)).max(LEAST_EVIDENCE_BYTES);
        lines.extend(self.audited.iter().map(|it| it.line(share)));
        list(out, "How the run ends", lines)?;

        let shown = needs_a_look.iter().take(MAX_CONCERNS_SHOWN);
        let mut lines: Vec<String> = shown.map(|it| excerpt(it, MAX_LINE_BYTES).into()).collect();
        if needs_a_look.len() > lines.len() {
            lines.push(format!("and {} more, in the report", needs_a_look.len() - lines.len()));
        }
        list(out, "Needs the user's look", lines)
    }
}

impl Audited {
    fn line(&self, max_bytes: usize) -> String {
        format!("R{}, {}: {}", self.number, self.outcome, excerpt(self.evidence.trim(), max_bytes))
    }
}
