//! What is known of a run's score: one measurement, one try, and how the run stands.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::number::Number;
use crate::{Claim, SnapshotId};

/// What the runs of a score's command showed of one state.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Measurement {
    pub(crate) score: Option<Number>,
    /// Each run in the workspace itself.
    pub(crate) samples: Vec<Number>,
    /// The score of the state that it was compared with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) rival: Option<Number>,
    pub(crate) is_gain: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) comparison: Option<Comparison>,
    /// The first line that a score was read from.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) line: String,
    /// The unit of time or size that its runs printed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) unit: String,
    /// Why there is no score.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) failure: Option<String>,
}

/// How a score that varies compares with another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Comparison {
    /// The gain lies in here, with 99.9% confidence.
    pub(crate) interval: (Number, Number),
    pub(crate) runs: usize,
    /// Why the two states could not be measured in turn, if they could not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) obstacle: Option<String>,
}

impl Measurement {
    /// The score, which is a mean if the runs differed. There is none if one of them gave no number.
    ///
    /// If it was measured in turn with another state, it is on the scale of that one's score.
    pub fn score(&self) -> Option<f64> {
        self.score.map(|score| score.0)
    }

    /// Whether it beats the state that it was compared with, by more than noise.
    pub fn is_gain(&self) -> bool {
        self.is_gain
    }

    /// For a score that varies: between which two numbers the gain lies, with 99.9% confidence.
    pub fn gain_interval(&self) -> Option<(f64, f64)> {
        let (low, high) = self.comparison.as_ref()?.interval;
        Some((low.0, high.0))
    }

    pub(crate) fn interval_if_gain(&self) -> Option<(Number, Number)> {
        self.comparison.as_ref().filter(|_| self.is_gain).map(|it| it.interval)
    }
}

pub(crate) fn varies(samples: &[Number]) -> bool {
    samples.windows(2).any(|pair| pair[0] != pair[1])
}

impl fmt::Display for Measurement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(score) = self.score else {
            let why = self.failure.as_deref().unwrap_or_default();
            return write!(f, "The score's command gave no score, since {why}");
        };
        write!(f, "The score is {score}")?;
        if let Some(rival) = self.rival {
            let outcome = if self.is_gain { "a gain" } else { "no gain" };
            write!(f, ", against {rival}: {outcome}")?;
        } else if varies(&self.samples) {
            let values = || self.samples.iter().map(|sample| sample.0);
            let least = Number(values().fold(f64::INFINITY, f64::min));
            let most = Number(values().fold(f64::NEG_INFINITY, f64::max));
            write!(f, ", as the mean of {} runs from {least} to {most}", self.samples.len())?;
        }
        // So that a user sees at once if the wrong number is read.
        if self.rival.is_none() && self.line.parse::<f64>().is_err() {
            write!(f, ". It is read from the line “{}”", self.line)?;
        }
        let Some(Comparison { interval: (low, high), runs, obstacle }) = &self.comparison else {
            return f.write_str(".");
        };
        write!(f, ". The 99.9% interval of the gain is {low} to {high}, ")?;
        match obstacle {
            None => write!(f, "from {runs} runs of each in turn."),
            Some(why) => write!(f, "from {runs} runs. The two were not measured in turn: {why}."),
        }
    }
}

/// What became of a try at a better score.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TryOutcome {
    /// It became the best state.
    Kept,
    /// It did not beat the best.
    NoGain,
    /// It failed a check or its verdict, whatever its score.
    Failed,
    /// The run or its budget ended before it was judged.
    CutShort,
}

impl fmt::Display for TryOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Kept => "kept",
            Self::NoGain => "no gain",
            Self::Failed => "failed",
            Self::CutShort => "cut short",
        })
    }
}

/// One round of a run that has an [`Objective`](crate::Objective). Round 0 is the start.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScoredTry {
    pub(crate) round: u32,
    pub(crate) parent: u32,
    pub(crate) step: Arc<str>,
    pub(crate) score: Option<Number>,
    pub(crate) outcome: TryOutcome,
    pub(crate) claim: Option<Claim>,
    pub(crate) snapshot: Option<SnapshotId>,
    pub(crate) is_open: bool,
}

impl ScoredTry {
    /// Its round.
    pub fn round(&self) -> u32 {
        self.round
    }

    /// The round whose state it started from.
    pub fn parent(&self) -> u32 {
        self.parent
    }

    /// Its step, shortened.
    pub fn step(&self) -> &str {
        &self.step
    }

    /// Its score, if it got one.
    pub fn score(&self) -> Option<f64> {
        self.score.map(|score| score.0)
    }

    /// What became of it.
    pub fn outcome(&self) -> TryOutcome {
        self.outcome
    }

    /// What its executor said. In a run with no files, that is all that there is of its state.
    pub fn claim(&self) -> Option<&Claim> {
        self.claim.as_ref()
    }

    /// Whether a step may [start from it](crate::Step::from_round). It may not if the try did what
    /// was forbidden, or a person has changed the files since.
    pub fn can_branch(&self) -> bool {
        self.is_open
    }
}

/// How far a run has improved its score. Its JSON is the `score` of a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScoreStanding {
    pub(crate) start: Option<Number>,
    pub(crate) best: Option<Number>,
    pub(crate) round: u32,
    pub(crate) improved: bool,
    pub(crate) gain_interval: Option<(Number, Number)>,
    /// Someone has changed the files since that round.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) edited: bool,
}

impl ScoreStanding {
    /// The score before any work.
    pub fn start(&self) -> Option<f64> {
        self.start.map(|score| score.0)
    }

    /// The score of the best state, which is the one that the run keeps.
    pub fn best(&self) -> Option<f64> {
        self.best.map(|score| score.0)
    }

    /// The round that made the best state. It is 0 for the start.
    pub fn round(&self) -> u32 {
        self.round
    }

    /// Whether the run's work has made the score better than the start's, by more than noise.
    pub fn has_improved(&self) -> bool {
        self.improved
    }

    /// The [interval](Measurement::gain_interval) of the latest gain, if the score varies.
    pub fn gain_interval(&self) -> Option<(f64, f64)> {
        self.gain_interval.map(|(low, high)| (low.0, high.0))
    }
}

/// As in: 60 in round 2, from 100 at the start.
impl fmt::Display for ScoreStanding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(best) = self.best else { return f.write_str("none yet") };
        write!(f, "{best}")?;
        match (self.round, self.edited) {
            (0, false) => {}
            (0, true) => f.write_str(" after an edit")?,
            (round, false) => write!(f, " in round {round}")?,
            (round, true) => write!(f, " after round {round} and an edit")?,
        }
        match self.start {
            Some(start) if start == best && self.round == 0 => f.write_str(", as at the start")?,
            Some(start) => write!(f, ", from {start} at the start")?,
            None => {}
        }
        match self.gain_interval {
            Some((low, high)) => write!(f, " (99.9% interval of the last gain: {low} to {high})"),
            None => Ok(()),
        }
    }
}
