//! What an event means for consent, stalls, the base and the planned steps.

use super::{backlog, base, consent, delivery, rollback, scoring, stalls, waiting};
use crate::ledger::{BaseMove, FailedStep, Rulings, StepsMove, TryFate};
use crate::state::Attempt;
use crate::{Event, Scope, State, Status, Step, Verdict};

/// The rulings to record with `event`, which is about to be applied to `state`.
pub(crate) fn rule_on(state: &State, event: &Event) -> Rulings {
    let none = Rulings::default();
    let attempt = state.plan().attempt();
    match event {
        Event::Message { text, sent_at } => message(state, text, *sent_at),
        // The user wants the run to go on, so it gets its tries again.
        Event::Resumed { .. } if matches!(state.ending(), Some((Status::Stalled, _))) => {
            Rulings { idle: Some(0), ..none }
        }
        Event::Resumed { .. } => {
            Rulings { retries_tasks: backlog::retries_on_resume(state), ..none }
        }
        // The next task gets its own tries.
        Event::GaveUp { .. } => Rulings { idle: Some(0), ..none },
        // A planner can ask for amendments, or offer denied plans, for ever.
        Event::Amended { .. } => idle_turn(state),
        Event::Denied { .. } if attempt.is_none() => idle_turn(state),
        Event::Checked { scope: None, checks } => {
            Rulings { base: base::after_measuring(state, &checks.user), ..none }
        }
        Event::Adopted { .. } => adoption(state),
        Event::WaitEnded { ending, .. } => waiting::rule_on_ending(state, *ending),
        Event::TryDropped => Rulings { fate: Some(TryFate::CutShort), ..none },
        Event::Unjudged => attempt.map_or(none, |attempt| step_kept(state, attempt, None)),
        // The base stays, so that a later audit or rollback takes in this work if the goal fails.
        Event::LeftToGoal => attempt
            .map_or(none, |attempt| Rulings { base: None, ..step_kept(state, attempt, None) }),
        // Guarantee 2: a verdict on other files means nothing.
        Event::Judged { scope, verdict, snapshot } if snapshot.as_ref() == state.snapshot() => {
            let doubt = stalls::doubt(state, *scope, verdict);
            Rulings { doubt, ..judgement(state, *scope, verdict) }
        }
        _ => none,
    }
}

fn idle_turn(state: &State) -> Rulings {
    Rulings { idle: Some(stalls::idle_after(state, false)), ..Rulings::default() }
}

fn message(state: &State, text: &str, sent_at: u64) -> Rulings {
    let Some(topic) = state.conversation().topic_answered(sent_at) else {
        let answer = consent::read_remark(text, state.question().is_some());
        return Rulings { answer, idle: Some(0), ..Rulings::default() };
    };
    let answer = consent::read(topic, text);
    let idle = if answer.is_bare { None } else { Some(0) };
    Rulings { answer: Some(answer), idle, ..Rulings::default() }
}

fn adoption(state: &State) -> Rulings {
    let plan = state.plan();
    // The planner must hear of a person's edits before its earlier steps run over them. What a step
    // that was cut short left is mostly its own, and subtasks do not build on the files' state.
    let is_cut_short = plan.is_mid_step() && !plan.has_ended_attempt();
    let keeps_steps = is_cut_short || plan.queue().front().is_some_and(|step| step.is_subtask());
    Rulings {
        base: Some(base::after_adoption(state)),
        steps: (!keeps_steps).then_some(StepsMove::Drop),
        ..Rulings::default()
    }
}

fn judgement(state: &State, scope: Scope, verdict: &Verdict) -> Rulings {
    match (scope, state.plan().attempt()) {
        (Scope::Step, Some(attempt)) if verdict.is_pass() => {
            step_kept(state, attempt, Some(verdict))
        }
        (Scope::Step, Some(attempt)) => step_failed(state, attempt, verdict),
        (Scope::Goal, _) if verdict.is_pass() => {
            Rulings { base: Some(BaseMove::Accept), ..Rulings::default() }
        }
        // The planner said done again, and had nothing more done in between.
        (Scope::Goal, _) if !state.plan().has_new_work() => idle_turn(state),
        _ => Rulings::default(),
    }
}

/// Whether the goal is judged straight after `step`.
pub(super) fn ends_the_work(state: &State, step: &Step) -> bool {
    // With a score, the search decides that.
    step.is_last()
        && state.scores().is_none()
        && state.plan().queue().is_empty()
        && !state.conversation().has_unplanned_message()
}

fn step_kept(state: &State, attempt: &Attempt, pass: Option<&Verdict>) -> Rulings {
    let is_last = ends_the_work(state, attempt.step());
    let rulings = Rulings {
        idle: Some(stalls::idle_after(state, stalls::kept_step_advances(state, attempt, pass))),
        base: Some(BaseMove::Accept),
        steps: is_last.then_some(StepsMove::Finish),
        failed_step: fate_of_failed_step(state, attempt, pass),
        checkpoint: delivery::rule_on_checkpoint(state, attempt, pass),
        ..Rulings::default()
    };
    scoring::rule_on_pass(state, pass, rulings)
}

/// Guarantee 1: a failed step becomes a fact only if a verifier says that it is done, or its own
/// check has passed.
fn fate_of_failed_step(
    state: &State,
    attempt: &Attempt,
    pass: Option<&Verdict>,
) -> Option<FailedStep> {
    let failed = state.notes().step_under_repair()?;
    let step = attempt.step();
    // The same step again makes its own fact.
    if failed.instruction() == step.instruction() {
        return None;
    }
    let has_same_check = pass.is_some() && step.check().is_some() && step.check() == failed.check();
    Some(match pass.and_then(Verdict::repaired) {
        Some(true) => FailedStep::Repaired,
        Some(false) => FailedStep::StillUndone,
        None if has_same_check => FailedStep::Repaired,
        None if state.notes().has_unrepaired_step() => FailedStep::StillUndone,
        None => FailedStep::Unknown,
    })
}

fn step_failed(state: &State, attempt: &Attempt, verdict: &Verdict) -> Rulings {
    // A step that was cut short has not had its try. A job has, since it runs only once.
    if attempt.was_interrupted() && !attempt.is_forbidden() && attempt.step().job().is_none() {
        return Rulings { steps: Some(StepsMove::Retry), ..Rulings::default() };
    }
    if let Some(rulings) = scoring::rule_on_failure(state, verdict) {
        return rulings;
    }
    let step = attempt.step();
    let base = base::after_failure(attempt, verdict);
    let has_advanced = stalls::failed_step_advances(state, attempt, verdict);
    Rulings {
        idle: Some(stalls::idle_after(state, has_advanced)),
        base,
        // Later steps were planned on this one's success. Subtasks were not.
        steps: (!step.is_subtask()).then_some(StepsMove::Drop),
        repairs: base.is_none().then(|| rollback::count_failure(state, attempt, verdict)),
        ..Rulings::default()
    }
}
