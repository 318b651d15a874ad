//! Improves a project's prompts and settings from failed runs, under control.
//!
//! An [`Evolution`] tests proposals on a suite, and [`Versions`] serves and rolls back the winners.

mod change;
mod propose;
mod versions;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use change::Adjustment;
pub use versions::{Version, Versions};

use crate::eval::{Arm, Difference, Eval, EvalReport, Suite, Trial, others_work};
use crate::{Error, Result, Settings};

/// With fewer held-out tasks than three, not even a clean sweep is beyond noise.
const MIN_TASKS: usize = 6;
/// Runs this short differ by more than any ratio, whatever their settings.
const SLACK_SECONDS: f64 = 5.0;
const CURRENT: &str = "current";
const CANDIDATE: &str = "candidate";

/// One round of proposing, testing and promoting.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Evolution {
    suite: Suite,
    settings: Settings,
    folder: PathBuf,
    /// The most proposals to test. The default is 3.
    pub proposals: usize,
    /// Runs of each task under each candidate. The default is 1.
    pub repeats: u32,
    /// Runs that go on at once. The default is 1.
    pub parallel: usize,
    /// How many times the current spending a candidate may take. The default is 1.5.
    pub cost_limit: f64,
    /// How many times the current running time a candidate may take. The default is 2.
    pub time_limit: f64,
    /// The share of runs that a winner serves. The default is 1.
    pub share: f64,
}

/// A proposal, and what became of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// Why it was proposed.
    pub reason: String,
    /// What it would change, unless that is not allowed.
    pub change: Option<Adjustment>,
    /// Its gain on the held-out tasks, if it got that far.
    pub held_out: Option<Difference>,
    /// Why it was not promoted.
    pub rejection: Option<String>,
    /// The version that it became.
    pub version: Option<u32>,
}

impl Evolution {
    /// An evolution of `settings`, which keeps its runs in `folder` as an [`Eval`] does.
    pub fn new(suite: Suite, settings: Settings, folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        Self {
            suite,
            settings,
            folder,
            proposals: 3,
            repeats: 1,
            parallel: 1,
            cost_limit: 1.5,
            time_limit: 2.0,
            share: 1.0,
        }
    }

    /// Tests each proposal alone, and promotes the best that wins on the held-out tasks: every
    /// second one, by name. There are no candidates if no other task failed.
    ///
    /// # Errors
    /// If the suite is too small, or a run with the current settings has no grade.
    pub async fn run(
        &self,
        versions: &Versions,
        mut on_trial: impl FnMut(&Trial),
    ) -> Result<Vec<Candidate>> {
        self.check()?;
        let half = |first: usize| {
            let mut places = first..;
            self.suite.only(|_| places.next().is_some_and(|it| it % 2 == 0))
        };
        let seen = half(0);
        let held_out = half(1);
        let current = versions.current()?;
        let baseline = self.evaluate(&seen, &current, None, &mut on_trial).await?;
        let failures: Vec<_> = baseline.trials.iter().filter(|it| !it.solved).collect();
        if failures.is_empty() {
            return Ok(Vec::new());
        }
        let folder = &self.folder.canonicalize()?;
        // A proposer that could read the graders or the held-out runs could fit its changes to them.
        let mut settings = self.settings.clone();
        settings.hidden.extend(self.suite.secrets());
        settings.hidden.extend(others_work(folder).chain([folder.join("checks")]));
        let prompt = propose::prompt(&seen, &failures, &current, self.proposals)?;
        let mut candidates = Vec::new();
        for proposal in
            propose::propose(&settings, prompt, folder).await?.into_iter().take(self.proposals)
        {
            let mut candidate = Candidate {
                reason: proposal.reason,
                change: None,
                held_out: None,
                rejection: None,
                version: None,
            };
            let change = Adjustment::deserialize(proposal.change)
                .map_err(|it| Error::invalid(it.to_string()));
            candidate.rejection = match change.and_then(|it| it.check().map(|()| it)) {
                Err(error) => Some(format!("it is not allowed: {error}")),
                Ok(change) => {
                    let change = Some(&*candidate.change.insert(change.over(current.clone())));
                    let report = self.evaluate(&seen, &current, change, &mut on_trial).await?;
                    if report.differences[0].gain.value > 0.0 {
                        let tested =
                            self.evaluate(&held_out, &current, change, &mut on_trial).await?;
                        candidate.held_out = tested.differences.first().cloned();
                        self.fault_of(&report, &tested)
                    } else {
                        Some("it does not help on the tasks that it was made from".to_owned())
                    }
                }
            };
            candidates.push(candidate);
        }
        self.promote_best(&mut candidates, versions).map(|()| candidates)
    }

    fn check(&self) -> Result<()> {
        if self.suite.tasks().len() < MIN_TASKS {
            return Err(Error::invalid(format!(
                "evolution needs {MIN_TASKS} tasks or more, half of them to hold out"
            )));
        }
        if self.proposals == 0 || !(self.cost_limit > 0.0 && self.time_limit > 0.0) {
            return Err(Error::invalid("the proposals and the limits must be above zero"));
        }
        versions::check_share(self.share)
    }

    async fn evaluate(
        &self,
        tasks: &Suite,
        current: &Adjustment,
        candidate: Option<&Adjustment>,
        on_trial: impl FnMut(&Trial),
    ) -> Result<EvalReport> {
        let arms = [(CURRENT, current)].into_iter().chain(candidate.map(|it| (CANDIDATE, it)));
        let arms =
            arms.map(|(name, change)| Arm::new(name, change.applied_to(self.settings.clone())));
        let eval = arms.fold(Eval::new(tasks.clone(), &self.folder), Eval::with_arm);
        let report =
            eval.with_repeats(self.repeats).with_parallel(self.parallel).run(on_trial).await?;
        let mut own = report.trials.iter().filter(|it| it.arm == CURRENT);
        match own.find_map(|it| Some((&it.task, it.error.as_ref()?))) {
            Some((task, error)) => {
                Err(Error::other(format!("task `{task}` has no grade: {error}")))
            }
            None => Ok(report),
        }
    }

    /// Limits hold over all tasks. Only the held-out ones can show a win.
    fn fault_of(&self, seen: &EvalReport, held_out: &EvalReport) -> Option<String> {
        let totals = |of: fn(&Trial) -> f64| {
            let trials = seen.trials.iter().chain(&held_out.trials);
            [CURRENT, CANDIDATE]
                .map(|arm| trials.clone().filter(|it| it.arm == arm).map(of).sum::<f64>())
        };
        let is_over = |of, limit: f64, slack: f64| {
            let [before, after] = totals(of);
            after > before * limit + slack
        };
        let gain = held_out.differences.first()?.gain;
        let [runs, _] = totals(|_| 1.0);
        let [_, ungraded] = totals(|it| it.error.is_some().into());
        let fault = if ungraded > 0.0 {
            "some of its runs have no grade"
        } else if gain.low <= 0.0 {
            "it does not win beyond noise on the held-out tasks"
        } else if is_over(|it| it.is_false_completion().into(), 1.0, 0.0) {
            "it has more false completions"
        } else if is_over(|it| it.tokens as f64, self.cost_limit, 0.0)
            || is_over(|it| it.cost_usd.unwrap_or(0.0), self.cost_limit, 0.0)
        {
            "it passes the cost limit"
        } else if is_over(|it| it.seconds, self.time_limit, SLACK_SECONDS * runs) {
            "it passes the time limit"
        } else {
            return None;
        };
        Some(fault.to_owned())
    }

    fn promote_best(&self, candidates: &mut [Candidate], versions: &Versions) -> Result<()> {
        let gain = |it: &Candidate| it.held_out.as_ref().map_or(0.0, |it| it.gain.value);
        let mut winners: Vec<_> =
            candidates.iter_mut().filter(|it| it.rejection.is_none()).collect();
        winners.sort_by(|one, other| gain(other).total_cmp(&gain(one)));
        let Some((best, others)) = winners.split_first_mut() else { return Ok(()) };
        for other in others {
            other.rejection = Some("another did at least as well".to_owned());
        }
        best.version = Some(versions.promote(best, self.share)?);
        Ok(())
    }
}
