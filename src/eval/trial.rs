//! What one run of one task came to, measured from its ledger.

use serde::{Deserialize, Serialize};

use crate::{ContextStore, Report, Result, RoundSummary, RunId, Status, Timeline, excerpt};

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
    /// Whether the grader passed it.
    pub solved: bool,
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

impl Trial {
    /// A trial that is not graded yet.
    pub(super) async fn of(
        store: &dyn ContextStore,
        run: &RunId,
        arm: &str,
        task: &str,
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
        Ok(Self {
            arm: arm.to_owned(),
            task: task.to_owned(),
            repeat,
            run: run.clone(),
            status: report.status(),
            reason: excerpt(report.reason(), MAX_EVIDENCE_BYTES).into(),
            last_failure: last_failure
                .map(|it| excerpt(&it.to_string(), MAX_EVIDENCE_BYTES).into()),
            solved: false,
            grader_output: String::new(),
            error: None,
            rounds: report.rounds(),
            seconds: report.elapsed().as_secs_f64(),
            tokens: report.usage().uncached_tokens(),
            cost_usd: report.usage().cost_usd(),
            detection_rounds: rounds.iter().filter_map(RoundSummary::rounds_to_detect).collect(),
            discarded_rounds,
            discarded_tokens: discarded.uncached_tokens(),
        })
    }

    /// `solved`, `failed`, `false completion` or `error`.
    pub fn grade(&self) -> &'static str {
        match (&self.error, self.solved, self.status) {
            (Some(_), ..) => "error",
            (_, true, _) => "solved",
            (_, _, Status::Complete) => "false completion",
            _ => "failed",
        }
    }

    /// Whether the run ended `complete` and the grader failed it.
    pub fn is_false_completion(&self) -> bool {
        self.status == Status::Complete && !self.solved && self.error.is_none()
    }
}
