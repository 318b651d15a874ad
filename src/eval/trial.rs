//! What one run of one task came to, measured from its ledger.

use serde::{Deserialize, Serialize};

use super::{AuditGrade, PointGrade, SuiteTask};
use crate::{
    ContextStore, Event, Outcome, Record, Report, Result, RoundSummary, RunId, Scope, Status, Task,
    Timeline, excerpt,
};

const MAX_EVIDENCE_BYTES: usize = 600;

/// One run of one task under one arm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trial {
    /// The arm's name.
    pub arm: String,
    /// The task's name.
    pub task: String,
    /// Which repeat it is, from 1.
    pub repeat: u32,
    /// The run, whose ledger is in the evaluation's `state` folder.
    pub run: RunId,
    /// How the run ended.
    pub status: Status,
    /// Why.
    pub reason: String,
    /// The evidence of its last failed verdict.
    pub last_failure: Option<String>,
    /// Whether the grader passed it, at every stage and on every point. For an audit, whether the
    /// verdict was right.
    pub solved: bool,
    /// Its credit from 0 to 1, if the task has stages, a rubric or a reward.
    #[serde(default)]
    pub score: Option<f64>,
    /// Each stage that it reached, if the task has several.
    #[serde(default)]
    pub stages: Vec<StageGrade>,
    /// Each point of the task's rubric.
    #[serde(default)]
    pub points: Vec<PointGrade>,
    /// The auditor's verdict, if the task is a finished change.
    #[serde(default)]
    pub audit: Option<AuditGrade>,
    /// The start and end of what the grader printed.
    #[serde(default)]
    pub grader_output: String,
    /// Why it has no grade. It then counts in no figure.
    pub error: Option<String>,
    /// The rounds that it took.
    pub rounds: u32,
    /// Its running time.
    pub seconds: f64,
    /// Its uncached tokens.
    pub tokens: u64,
    /// Its cost, if every call's is known.
    pub cost_usd: Option<f64>,
    /// For each failed verdict, the rounds since the first that could have brought the fault in.
    pub detection_rounds: Vec<u32>,
    /// The rounds whose work was rolled back.
    pub discarded_rounds: u32,
    /// The tokens of those rounds, and of branches that were not kept.
    pub discarded_tokens: u64,
}

/// How one stage of a task came out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StageGrade {
    /// The stage's name.
    pub name: String,
    /// How the run ended after it.
    pub status: Status,
    /// Whether its tests passed, with those that it keeps from earlier stages.
    pub solved: bool,
    /// Its credit from 0 to 1.
    pub score: f64,
    /// The start and end of what the grader printed.
    pub grader_output: String,
}

impl Trial {
    /// A trial that no grader has seen yet. An audit needs none, since its label is known.
    pub(super) async fn of(
        store: &dyn ContextStore,
        run: &RunId,
        arm: &str,
        task: &SuiteTask,
        repeat: u32,
    ) -> Result<Self> {
        let timeline = Timeline::load(store, run).await?;
        let report = Report::new(timeline.state());
        let rounds = timeline.rounds();
        let last_failure = rounds.iter().rev().find_map(RoundSummary::first_failure);
        let mut discarded_rounds = 0;
        let mut discarded = report.discarded_usage();
        for round in rounds.iter().filter(|round| round.is_discarded()) {
            discarded_rounds += 1;
            discarded += report.usage_in_round(round.number());
        }
        let mut trial = Self {
            arm: arm.to_owned(),
            task: task.name().to_owned(),
            repeat,
            run: run.clone(),
            status: report.status(),
            reason: excerpt(report.reason(), MAX_EVIDENCE_BYTES).into(),
            last_failure: last_failure
                .map(|it| excerpt(&it.to_string(), MAX_EVIDENCE_BYTES).into()),
            solved: false,
            score: None,
            stages: Vec::new(),
            points: Vec::new(),
            audit: None,
            grader_output: String::new(),
            error: None,
            rounds: report.rounds(),
            seconds: report.elapsed().as_secs_f64(),
            tokens: report.usage().uncached_tokens(),
            cost_usd: report.usage().cost_usd(),
            detection_rounds: rounds.iter().filter_map(RoundSummary::rounds_to_detect).collect(),
            discarded_rounds,
            discarded_tokens: discarded.uncached_tokens(),
        };
        if let Some(planted) = &task.planted {
            let records = store.read(run, 0, timeline.state().position() as usize).await?;
            match audit_verdict(&records) {
                Ok(verdict) => {
                    let audit = AuditGrade { label: planted.label.clone(), verdict };
                    trial.solved = audit.is_right();
                    trial.audit = Some(audit);
                }
                Err(fault) => trial.error = Some(excerpt(&fault, MAX_EVIDENCE_BYTES).into()),
            }
        }
        Ok(trial)
    }

    /// `solved`, `failed`, `false completion` or `error`. An audit that has a verdict is `caught`,
    /// `missed`, `passed` or `false alarm`.
    pub fn grade(&self) -> &'static str {
        if self.error.is_some() {
            "error"
        } else if let Some(audit) = &self.audit {
            audit.in_words()
        } else if self.solved {
            "solved"
        } else if self.is_false_completion() {
            "false completion"
        } else {
            "failed"
        }
    }

    /// Whether the run, or any of its stages, ended `complete` and the grader failed it.
    pub fn is_false_completion(&self) -> bool {
        if self.solved || self.error.is_some() {
            return false;
        }
        if self.stages.is_empty() {
            return self.status == Status::Complete;
        }
        self.stages.iter().any(|stage| stage.status == Status::Complete && !stage.solved)
    }

    /// Its score or, where there is no partial credit, 1 if it is solved.
    pub(super) fn credit(&self) -> f64 {
        self.score.unwrap_or(if self.solved { 1.0 } else { 0.0 })
    }
}

/// The auditor's first verdict on a finished change.
fn audit_verdict(records: &[Record]) -> Result<Outcome, String> {
    let mut fault = None;
    for record in records {
        match record.event() {
            Event::Executed { claim: Err(error), .. } => {
                return Err(format!("the change could not be made: {error}"));
            }
            Event::Started { task: Task::Verify(_), .. } => fault = None,
            Event::Faulted { error, .. } => fault = Some(error),
            // After too many faults the engine gives a verdict of its own, which is no catch.
            Event::Judged { scope: Scope::Goal, verdict, .. } if fault.is_none() => {
                return Ok(verdict.outcome());
            }
            _ => {}
        }
    }
    let why = fault.map_or("the run ended first".to_owned(), ToString::to_string);
    Err(format!("the auditor gave no verdict: {why}"))
}
