//! What one run of one task came to, measured from its ledger.

use serde::{Deserialize, Serialize};

use crate::{
    ContextStore, Event, Outcome, Record, Report, RestoreCause, Result, RunId, Scope, State,
    Status, Timeline, Usage, excerpt,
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
        let (mut timeline, mut faults) = (Timeline::begin(store, run).await?, Faults::default());
        timeline.catch_up(store, |record, state| faults.follow(record, state)).await?;
        let report = Report::new(timeline.state());
        let mut discarded: Usage = report.discarded_usage();
        faults.discarded.iter().for_each(|round| discarded += report.usage_in_round(*round));
        Ok(Self {
            arm: arm.to_owned(),
            task: task.to_owned(),
            repeat,
            run: run.clone(),
            status: report.status(),
            reason: excerpt(report.reason(), MAX_EVIDENCE_BYTES).into(),
            last_failure: faults.last,
            solved: false,
            grader_output: String::new(),
            error: None,
            rounds: report.rounds(),
            seconds: report.elapsed().as_secs_f64(),
            tokens: report.usage().uncached_tokens(),
            cost_usd: report.usage().cost_usd(),
            detection_rounds: faults.detection_rounds,
            discarded_rounds: faults.discarded.len() as u32,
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

#[derive(Default)]
struct Faults {
    /// The latest round with a verdict, with a verdict on the goal, and whose files are the base.
    judged: u32,
    goal_judged: u32,
    kept: u32,
    /// A round can fail as a step and then as the goal, for one fault.
    failed: Option<u32>,
    detection_rounds: Vec<u32>,
    discarded: Vec<u32>,
    last: Option<String>,
}

impl Faults {
    fn follow(&mut self, record: &Record, state: &State) {
        let round = state.rounds();
        match record.event() {
            Event::Judged { scope: scope @ (Scope::Step | Scope::Goal), verdict, .. } => {
                let is_goal = *scope == Scope::Goal;
                let since = if is_goal { self.goal_judged } else { self.judged };
                if verdict.is_pass() {
                    self.kept = round;
                } else if verdict.outcome() == Outcome::Fail && self.failed != Some(round) {
                    self.failed = Some(round);
                    self.detection_rounds.push(round.saturating_sub(since + 1));
                    self.last = Some(excerpt(&verdict.to_string(), MAX_EVIDENCE_BYTES).into());
                }
                self.judged = round;
                self.goal_judged = if is_goal { round } else { self.goal_judged };
            }
            Event::Unjudged => self.kept = round,
            Event::Restored { cause: RestoreCause::Rollback, .. } => {
                self.discarded.extend(self.kept + 1..=round);
                self.kept = round;
            }
            _ => {}
        }
    }
}
