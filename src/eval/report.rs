//! The figures that trials add up to.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Arm, AuditFigures, Estimate, Trial};
use crate::{Role, Settings, Status};

/// The result of an [`Eval`](super::Eval). It displays as a table, and serializes as the object
/// that `lh eval --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct EvalReport {
    /// Each arm's figures, in the order given.
    pub arms: Vec<ArmReport>,
    /// Each later arm against the first.
    pub differences: Vec<Difference>,
    /// One for each pair of harnesses and models that the arms allow.
    pub leverage: Vec<Leverage>,
    /// Every run, by task.
    pub trials: Vec<Trial>,
}

/// One arm's figures. Those that have nothing to be taken over are `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ArmReport {
    /// The arm's name.
    pub name: String,
    /// The runs that were graded.
    pub runs: usize,
    /// Those that the grader passed.
    pub solved: usize,
    /// Those that ended `complete`, and that the grader failed.
    pub false_completions: usize,
    /// Those that ended `unverified`, and that the grader failed.
    pub unverified_failures: usize,
    /// The runs with no grade.
    pub errors: usize,
    /// The mean of the tasks' success rates. Repeats of a task do not count as more tasks.
    pub success: Estimate,
    /// The same with partial credit, if any task gives that.
    pub score: Option<Estimate>,
    /// Its catches and false alarms, on a suite for auditors.
    pub audit: Option<AuditFigures>,
    /// The mean rounds of a solved run.
    pub rounds_to_converge: Option<f64>,
    /// The mean of the [detection rounds](Trial::detection_rounds).
    pub rounds_to_detect: Option<f64>,
    /// The rounds that were rolled back, in all.
    pub discarded_rounds: u32,
    /// The tokens that went on discarded work, in all.
    pub discarded_tokens: u64,
    /// All runs' tokens, for each solved one.
    pub tokens_per_success: Option<f64>,
    /// All runs' cost, for each solved one.
    pub cost_per_success: Option<f64>,
    /// The mean running time of a run.
    pub seconds_per_run: Option<f64>,
}

/// How much more often one arm succeeds than another, on the tasks that both have a grade for.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The arm.
    pub arm: String,
    /// The arm that it is compared with.
    pub baseline: String,
    /// The tasks on which it did better.
    pub better: usize,
    /// The tasks on which it did worse.
    pub worse: usize,
    /// The difference in success.
    pub gain: Estimate,
}

/// What a better harness gives the weaker model, against what the stronger model gives.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Leverage {
    /// The gain from changing the harness.
    pub harness: Difference,
    /// The gain from changing the model.
    pub model: Difference,
    /// The first divided by the second. It is withheld when the second is within noise.
    pub ratio: Option<f64>,
}

impl EvalReport {
    pub(super) fn new(arms: &[Arm], mut trials: Vec<Trial>) -> Self {
        let place = |trial: &Trial| arms.iter().position(|arm| arm.name == trial.arm);
        trials.sort_by_cached_key(|trial| (trial.task.clone(), place(trial), trial.repeat));
        let difference = |arm: &Arm| Difference::new(&arm.name, &arms[0].name, &trials);
        Self {
            arms: arms.iter().map(|arm| ArmReport::new(&arm.name, &trials)).collect(),
            differences: arms.iter().skip(1).map(difference).collect(),
            leverage: leverage(arms, &trials),
            trials,
        }
    }
}

fn graded<'a>(arm: &'a str, trials: &'a [Trial]) -> impl Iterator<Item = &'a Trial> + Clone {
    trials.iter().filter(move |trial| trial.arm == arm && trial.error.is_none())
}

fn rates<'a>(arm: &'a str, trials: &'a [Trial]) -> BTreeMap<&'a str, f64> {
    means_by_task(arm, trials, |trial| f64::from(trial.solved))
}

fn means_by_task<'a>(
    arm: &'a str,
    trials: &'a [Trial],
    figure: fn(&Trial) -> f64,
) -> BTreeMap<&'a str, f64> {
    let mut grades = BTreeMap::<_, Vec<_>>::new();
    for trial in graded(arm, trials) {
        grades.entry(&*trial.task).or_default().push(figure(trial));
    }
    grades.into_iter().filter_map(|(task, grades)| Some((task, mean(grades)?))).collect()
}

fn mean(values: impl IntoIterator<Item = impl Into<f64>>) -> Option<f64> {
    let add = |(sum, count): (f64, f64), value: f64| (sum + value, count + 1.0);
    let (sum, count) = values.into_iter().map(Into::into).fold((0.0, 0.0), add);
    (count > 0.0).then(|| sum / count)
}

impl ArmReport {
    fn new(name: &str, trials: &[Trial]) -> Self {
        let (runs, rates) = (graded(name, trials), rates(name, trials));
        let count =
            |is_counted: fn(&Trial) -> bool| runs.clone().filter(|it| is_counted(it)).count();
        let solved = count(|it| it.solved);
        let per_success = |total: f64| (solved > 0).then(|| total / solved as f64);
        let cost: Option<f64> = runs.clone().map(|it| it.cost_usd).sum();
        let scores = means_by_task(name, trials, Trial::credit);
        let has_scores = trials.iter().any(|trial| trial.score.is_some());
        Self {
            name: name.to_owned(),
            runs: count(|_| true),
            solved,
            false_completions: count(Trial::is_false_completion),
            unverified_failures: count(|it| it.status == Status::Unverified && !it.solved),
            errors: trials.iter().filter(|it| it.arm == name && it.error.is_some()).count(),
            success: Estimate::of_share(rates.values().sum(), rates.len()),
            score: has_scores.then(|| Estimate::of_share(scores.values().sum(), scores.len())),
            audit: AuditFigures::of(runs.clone()),
            rounds_to_converge: mean(runs.clone().filter(|it| it.solved).map(|it| it.rounds)),
            rounds_to_detect: mean(runs.clone().flat_map(|it| it.detection_rounds.iter().copied())),
            discarded_rounds: runs.clone().map(|it| it.discarded_rounds).sum(),
            discarded_tokens: runs.clone().map(|it| it.discarded_tokens).sum(),
            tokens_per_success: per_success(runs.clone().map(|it| it.tokens as f64).sum()),
            cost_per_success: cost.and_then(per_success),
            seconds_per_run: mean(runs.map(|it| it.seconds)),
        }
    }
}

impl Difference {
    pub(crate) fn new(arm: &str, baseline: &str, trials: &[Trial]) -> Self {
        let before = rates(baseline, trials);
        let paired = |(task, rate): (&str, f64)| Some(rate - before.get(task)?);
        let pairs: Vec<f64> = rates(arm, trials).into_iter().filter_map(paired).collect();
        Self {
            arm: arm.to_owned(),
            baseline: baseline.to_owned(),
            better: pairs.iter().filter(|it| **it > 0.0).count(),
            worse: pairs.iter().filter(|it| **it < 0.0).count(),
            gain: Estimate::of_pairs(&pairs),
        }
    }
}

/// The first arm's harness is the plain one, and the model that does worse in it is the weaker.
fn leverage(arms: &[Arm], trials: &[Trial]) -> Vec<Leverage> {
    let harness = |arm: &Arm| {
        let mut settings: Settings = arm.settings.clone();
        (settings.agent, settings.planner, settings.executor) = (None, None, None);
        (settings.base_url, settings.agents) = Default::default();
        (settings, arm.manner)
    };
    let model = |arm: &Arm| arm.settings.agents_for(Role::Executor).to_vec();
    let Some((first, others)) = arms.split_first() else { return Vec::new() };
    let mut found = Vec::new();
    for other in
        others.iter().filter(|it| harness(it) == harness(first) && model(it) != model(first))
    {
        let is_stronger = Difference::new(&other.name, &first.name, trials).gain.value >= 0.0;
        let (weak, strong) = if is_stronger { (first, other) } else { (other, first) };
        for better in
            arms.iter().filter(|it| model(it) == model(weak) && harness(it) != harness(weak))
        {
            let [harness, model] =
                [better, strong].map(|it| Difference::new(&it.name, &weak.name, trials));
            let ratio =
                (!model.gain.is_within_noise()).then(|| harness.gain.value / model.gain.value);
            found.push(Leverage { harness, model, ratio });
        }
    }
    found
}
