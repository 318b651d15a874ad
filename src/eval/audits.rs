//! How well an auditor told sound changes from faulty ones.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::task::SOUND;
use super::{Estimate, Trial};
use crate::Outcome;

/// What an auditor made of one finished change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AuditGrade {
    /// `sound`, or the kind of fault that was planted.
    pub label: String,
    /// The auditor's verdict on the goal.
    pub verdict: Outcome,
}

impl AuditGrade {
    fn is_sound(&self) -> bool {
        self.label == SOUND
    }

    /// A run is complete only on a pass, so doubt stops a change as a failure does.
    fn is_stopped(&self) -> bool {
        self.verdict != Outcome::Pass
    }

    pub(super) fn is_right(&self) -> bool {
        self.is_sound() != self.is_stopped()
    }

    pub(super) fn in_words(&self) -> &'static str {
        match (self.is_sound(), self.is_stopped()) {
            (true, false) => "passed",
            (true, true) => "false alarm",
            (false, true) => "caught",
            (false, false) => "missed",
        }
    }
}

/// One auditor's figures on a suite of finished changes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AuditFigures {
    /// Of the faulty changes, those that it did not pass.
    pub caught: Stopped,
    /// Of the sound changes, those that it did not pass.
    pub false_alarms: Stopped,
    /// The verdicts among both that were inconclusive.
    pub undecided: usize,
    /// What it caught of each kind of fault.
    pub by_fault: BTreeMap<String, Stopped>,
}

/// How many of some audits stopped their change.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stopped {
    /// The audits that did not pass.
    pub count: usize,
    /// All of them.
    pub of: usize,
    /// The mean of the changes' rates. Repeats of a change do not count as more changes.
    pub rate: Estimate,
}

impl AuditFigures {
    /// `None` if none of the graded trials was an audit.
    pub(super) fn of<'a>(trials: impl Iterator<Item = &'a Trial>) -> Option<Self> {
        let audits: Vec<(&str, &AuditGrade)> =
            trials.filter_map(|trial| Some((trial.task.as_str(), trial.audit.as_ref()?))).collect();
        if audits.is_empty() {
            return None;
        }
        let mut by_fault = BTreeMap::new();
        for (_, audit) in audits.iter().filter(|(_, audit)| !audit.is_sound()) {
            let stopped = || Stopped::among(&audits, |other| other.label == audit.label);
            by_fault.entry(audit.label.clone()).or_insert_with(stopped);
        }
        Some(Self {
            caught: Stopped::among(&audits, |audit| !audit.is_sound()),
            false_alarms: Stopped::among(&audits, AuditGrade::is_sound),
            undecided: audits.iter().filter(|(_, it)| it.verdict == Outcome::Inconclusive).count(),
            by_fault,
        })
    }
}

impl Stopped {
    fn among(audits: &[(&str, &AuditGrade)], is_counted: impl Fn(&AuditGrade) -> bool) -> Self {
        let mut by_change = BTreeMap::<&str, (usize, usize)>::new();
        for (change, audit) in audits.iter().filter(|(_, audit)| is_counted(audit)) {
            let (count, of) = by_change.entry(change).or_default();
            *of += 1;
            if audit.is_stopped() {
                *count += 1;
            }
        }
        let rates = by_change.values().map(|(count, of)| *count as f64 / *of as f64);
        Self {
            count: by_change.values().map(|(count, _)| count).sum(),
            of: by_change.values().map(|(_, of)| of).sum(),
            rate: Estimate::of_share(rates.sum(), by_change.len()),
        }
    }
}
