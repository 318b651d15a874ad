//! In a run that has a score: which tries are kept, and what is measured for that.

use super::{ScoreOrder, Work, judging};
use crate::ledger::{Rulings, StepsMove, TryFate};
use crate::state::{Attempt, Scores};
use crate::{
    Brief, Defect, DefectKind, Error, Measurement, Number, Objective, Scope, State, Verdict,
};

pub(super) fn of(state: &State) -> Option<(&Objective, &Scores)> {
    state.goal().objective().zip(state.scores())
}

/// Measures the start, and the base again once someone else has changed it.
pub(super) fn measure_base(state: &State) -> Option<Work> {
    let (objective, scores) = of(state)?;
    objective.command()?;
    let files = state.files();
    let is_known = scores.best().score.is_some() && scores.best().snapshot.as_ref() == files.base();
    if is_known || files.current() != files.base() {
        return None;
    }
    // The edit may have taken the gains back. And a machine's drift must not pass for its effect.
    let rival = (scores.best_round() > 0 || scores.vary()).then(|| scores.start().clone());
    Some(Work::Score(Box::new(ScoreOrder {
        objective: objective.clone(),
        rival,
        varies: scores.vary(),
        unit: scores.unit().map(str::to_owned),
        is_of_try: false,
        is_kept_anyway: true,
    })))
}

/// With no score to beat, any number at all would pass for a gain.
pub(crate) fn lack_of_score(found: &Measurement) -> Error {
    let why = found.failure.as_deref().unwrap_or_default();
    Error::other(format!(
        "there is no score to beat, so no gain could be told: mend the score's command, then resume. It gave none, since {why}"
    ))
}

/// Measures a try that has passed its checks, and discards it unless it is a gain. That spares an audit.
pub(super) fn judge(state: &State, attempt: &Attempt) -> Option<Work> {
    let (objective, scores) = of(state)?;
    let step = attempt.step();
    if step.expects_failure() && !state.ratchet().all_pass() {
        let verdict = Verdict::fail("With a score, no step is kept that makes a check fail.");
        return Some(judging::give(state, Scope::Step, verdict));
    }
    // Measuring the same files again could only find noise.
    let files = state.files();
    if state.has_workspace() && files.current() == files.base() && !step.has_outside_effects() {
        let mut why = "Its files are those of the best state.".to_owned();
        if let Some(error) = attempt.error() {
            why += &format!(" The executor did not finish: {error}");
        }
        return Some(judging::give(state, Scope::Step, without_gain(Verdict::fail(why))));
    }
    objective.command()?;
    let mends = mends_a_check(state);
    let Some(found) = scores.measurement() else {
        let rival = if mends { scores.start() } else { scores.best() };
        return Some(Work::Score(Box::new(ScoreOrder {
            objective: objective.clone(),
            rival: Some(rival.clone()),
            varies: scores.vary(),
            unit: scores.unit().map(str::to_owned),
            is_of_try: true,
            is_kept_anyway: mends,
        })));
    };
    let verdict = match found.score {
        Some(_) if found.is_gain || mends => return None,
        Some(_) => without_gain(Verdict::fail(found.to_string())),
        None => Verdict::fail(found.to_string()),
    };
    Some(judging::give(state, Scope::Step, verdict))
}

/// A state that passes one more of the user's checks is the better one, whatever its score. Otherwise
/// a quick and wrong start could never be mended.
pub(super) fn mends_a_check(state: &State) -> bool {
    state.ratchet().passes_more_than_base()
}

/// The verdict on a try that [`judge`] has let through, and that no verifier judges.
pub(super) fn verdict_without_verifier(state: &State) -> Option<Verdict> {
    let (_, scores) = of(state)?;
    Some(match scores.measurement() {
        Some(found) => Verdict::pass(found.to_string()),
        None => Verdict::fail("No verifier gave the step a score."),
    })
}

/// A verifier's `verdict` on a step as it counts, where the score comes from verdicts.
pub(crate) fn weigh(brief: &Brief, verdict: Verdict) -> Verdict {
    let (Some(objective), Some(table)) = (brief.goal().objective(), brief.scores()) else {
        return verdict;
    };
    if objective.command().is_some() || !verdict.is_pass() {
        return verdict;
    }
    let Some(score) = verdict.score() else {
        let defect = Defect::blocking(DefectKind::Unfinished, "The verdict has no finite score.");
        return verdict.with_defect(defect);
    };
    match table.standing().best() {
        Some(best) if !objective.prefers(score, best) && !table.mends_a_check => {
            let (score, best) = (Number(score), Number(best));
            let evidence =
                format!("The score is {score}, against {best}: no gain.\n{}", verdict.evidence());
            without_gain(verdict.with_evidence(&evidence))
        }
        _ => verdict,
    }
}

fn without_gain(verdict: Verdict) -> Verdict {
    verdict.with_defect(Defect::blocking(DefectKind::NoGain, "it does not beat the best score"))
}

/// Adds what the score makes of a step that has passed to its other `rulings`.
pub(super) fn rule_on_pass(state: &State, pass: Option<&Verdict>, rulings: Rulings) -> Rulings {
    let Some((objective, scores)) = of(state) else { return rulings };
    let found = scores.measurement();
    let score = match found {
        Some(found) => found.score(),
        None => pass.and_then(Verdict::score),
    };
    let beats_start = match (score, scores.start().score) {
        (Some(score), Some(start)) => objective.prefers(score, start.0),
        _ => true,
    };
    let has_improved = match found {
        Some(found) if mends_a_check(state) => found.is_gain,
        // A machine's drift can hide in the numbers what the runs in turn have shown.
        Some(_) => scores.has_improved() || scores.best() == scores.start() || beats_start,
        None => beats_start,
    };
    let fate = if has_improved { TryFate::Improves } else { TryFate::Kept };
    Rulings { fate: Some(fate), idle: Some(0), ..rulings }
}

/// The rulings on a step that has not passed. It is rolled back at once, and patience takes the
/// place of the counts of repairs and of idle rounds.
pub(super) fn rule_on_failure(state: &State, verdict: &Verdict) -> Option<Rulings> {
    of(state)?;
    let rulings = Rulings { idle: Some(0), ..Rulings::default() };
    // The other planned steps are tries of their own.
    if verdict.blocks_on(DefectKind::NoGain) {
        return Some(Rulings { fate: Some(TryFate::NoGain), ..rulings });
    }
    Some(Rulings { fate: Some(TryFate::Failed), steps: Some(StepsMove::Drop), ..rulings })
}
