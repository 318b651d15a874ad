//! Whether a gain in a score that varies is more than noise.
//!
//! It is a t-test that is looked at after 5, 10, 15 and 20 runs. Each look asks for a 99.9% interval
//! that lies wholly above zero, so noise passes for a gain in at most 0.2% of tries.

use crate::{Number, Objective, varies};

/// How often a state is measured before its score is taken as exact, and as a mean.
pub(crate) const RUNS_IF_EXACT: usize = 5;
pub(crate) const RUNS_IF_VARYING: usize = 10;
/// A score that has been exact so far must give its gain this often.
pub(crate) const RUNS_OF_EXACT_GAIN: usize = 3;

const RUNS_BETWEEN_LOOKS: usize = 5;
const MOST_RUNS: usize = 20;
/// A try that is behind after this many runs is not worth more.
const FEWEST_RUNS: usize = 3;
/// The 99.95th percentile of Student's t, by its degrees of freedom. A row serves up to the next.
const CRITICAL_T: [(usize, f64); 7] =
    [(28, 3.674), (19, 3.883), (14, 4.140), (9, 4.781), (4, 8.610), (2, 31.599), (0, 636.619)];

/// The mean gain, and how sure it is.
#[derive(Clone, Copy)]
pub(crate) struct Estimate {
    gain: f64,
    standard_error: f64,
    freedom: usize,
    runs: usize,
}

impl Estimate {
    /// From the gains of runs that were made in turn, so that a machine's drift falls out.
    pub(crate) fn of_pairs(gains: &[f64]) -> Self {
        let runs = gains.len();
        let standard_error = (variance(gains) / runs as f64).sqrt();
        Self { gain: mean(gains), standard_error, freedom: runs.saturating_sub(1), runs }
    }

    /// From runs of one state, and earlier runs of its `rival`.
    pub(crate) fn apart(objective: &Objective, own: &[f64], rival: &[f64]) -> Self {
        let (own_runs, rival_runs) = (own.len() as f64, rival.len() as f64);
        let separate = variance(own) / own_runs + variance(rival) / rival_runs;
        let shared =
            (variance(own) * own_runs + variance(rival) * rival_runs) / (own_runs * rival_runs);
        // The two may or may not vary alike, so the more doubtful reading stands.
        let standard_error = separate.max(shared).sqrt();
        let freedom = (own.len() + rival.len()).saturating_sub(2);
        Self {
            gain: objective.gain(mean(own), mean(rival)),
            standard_error,
            freedom,
            runs: own.len(),
        }
    }

    pub(crate) fn runs(&self) -> usize {
        self.runs
    }

    fn margin(&self) -> f64 {
        let row = CRITICAL_T.iter().find(|(freedom, _)| self.freedom >= *freedom);
        row.map_or(f64::INFINITY, |(_, critical)| critical * self.standard_error)
    }

    /// There is none for numbers so large that their spread overflows.
    pub(crate) fn interval(&self) -> Option<(Number, Number)> {
        let end = |value| Number::finite(Number::rounded(value).0);
        end(self.gain - self.margin()).zip(end(self.gain + self.margin()))
    }

    /// Whether it is a gain, or `None` while more runs are worth making.
    pub(crate) fn decide(&self) -> Option<bool> {
        if self.runs < FEWEST_RUNS {
            return None;
        }
        let is_look = self.runs.is_multiple_of(RUNS_BETWEEN_LOOKS);
        if is_look && self.gain > self.margin() {
            return Some(true);
        }
        let is_hopeless =
            self.gain <= 0.0 || (self.runs >= MOST_RUNS / 2 && self.gain < self.standard_error);
        (is_hopeless || self.runs >= MOST_RUNS).then_some(false)
    }
}

/// The score that some runs stand for.
pub(crate) fn score_of(samples: &[Number]) -> Option<Number> {
    if !varies(samples) {
        return samples.first().copied();
    }
    let values: Vec<f64> = samples.iter().map(|sample| sample.0).collect();
    Number::finite(Number::rounded(mean(&values)).0)
}

/// The score of a state that ran in turn with a `rival`, as if the machine were as quick as when the
/// rival got its score. So all of a run's scores can be compared, however the machine has drifted.
pub(crate) fn on_scale_of(rival: Number, own_runs: &[f64], rival_runs: &[f64]) -> Option<Number> {
    let own_now = mean(own_runs);
    let rival_now = mean(rival_runs);
    let is_amount = [rival.0, own_now, rival_now].iter().all(|value| *value > 0.0);
    let score =
        if is_amount { rival.0 * (own_now / rival_now) } else { rival.0 + own_now - rival_now };
    Number::finite(Number::rounded(score).0)
}

fn mean(values: &[f64]) -> f64 {
    values.iter().map(|value| value / values.len() as f64).sum()
}

fn variance(values: &[f64]) -> f64 {
    let mean = mean(values);
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    squares / values.len().saturating_sub(1).max(1) as f64
}
