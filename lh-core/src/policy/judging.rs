//! How a step or the goal reaches its verdict: protected paths, then checks, then the verifier.

use super::{CheckOrder, Work, delivery, rechecks, rulings, scoring, searching, waiting};
use crate::state::{Attempt, Phase};
use crate::traits::Subject;
use crate::{
    CheckResult, Defect, DefectKind, Error, Event, Outcome, Requirement, Role, Scope, State,
    Verdict, excerpt,
};

const MAX_FAILURES_SHOWN: usize = 4;
const MAX_COMMAND_BYTES: usize = 200;

/// Finds out which of the user's checks pass before any work, and so must keep passing.
pub(super) fn measure_ratchet(state: &State) -> Option<Work> {
    if state.ratchet().is_measured() {
        return None;
    }
    let warns_if_all_pass = state.rounds() == 0 && state.has_only_checks();
    CheckOrder { user: user_checks(state), warns_if_all_pass, ..CheckOrder::default() }.into_work()
}

pub(super) fn judge_protected_paths(state: &State) -> Option<Work> {
    let changed = state.plan().attempt()?.protected_changes();
    if changed.is_empty() {
        return None;
    }
    let defect = Defect::blocking(DefectKind::ProtectedPath, changed.to_string());
    let verdict = Verdict::fail("The step changed protected paths.").with_defect(defect);
    Some(give(state, Scope::Step, verdict))
}

pub(super) fn judge_step(state: &State, attempt: &Attempt) -> Work {
    let phase = attempt.phase();
    match (phase, attempt.ending()) {
        // A crash or a stop has kept it from its hooks.
        (Phase::AwaitingHooks, Some(ending)) => {
            return Work::ReviewAttempt(attempt.step().clone(), ending.clone());
        }
        (Phase::Vetoed(reason), _) => {
            return give(state, Scope::Step, Verdict::fail(format!("Denied: {reason}")));
        }
        _ => {}
    }
    if let Some(error) = attempt.error()
        && error.had_no_effect()
        && !attempt.has_changed_files()
    {
        if error.is_interruption() {
            return Work::Decide(Event::Retrying { goal_first: false });
        }
        return give(state, Scope::Step, Verdict::fail(format!("The step did not start: {error}")));
    }
    if *phase == Phase::AwaitingChecks
        && let Some(work) = step_checks(state, attempt)
    {
        return work;
    }
    // A check of the user's that has never passed is remaining work, and fails no step.
    let slipped = state.ratchet().slipped().map(|result| (result, DefectKind::Regression));
    // A job's own ending says more than the check of what it should have made.
    let of_job = waiting::failure_of_job(attempt);
    let own = attempt.check().filter(|_| of_job.is_none());
    let own = own.map(|result| (result, DefectKind::PlannerCheck));
    if let Some(verdict) = failing(slipped.chain(own)).or(of_job) {
        return give(state, Scope::Step, verdict);
    }
    if (!attempt.step().expects_failure() || state.scores().is_some())
        && let Some(work) = rechecks::judge(state, Scope::Step)
    {
        return work;
    }
    if let Some(work) = scoring::judge(state, attempt) {
        return work;
    }
    if state.has_verifier(Scope::Step) && *phase != Phase::Abstained {
        return call_verifier(state, Scope::Step);
    }
    if let Some(verdict) = scoring::verdict_without_verifier(state) {
        return give(state, Scope::Step, verdict);
    }
    if let Some(check) = attempt.check() {
        return give(state, Scope::Step, passing([check]));
    }
    match attempt.error() {
        Some(error) => settle_unfinished(state, attempt, error),
        None => Work::Decide(Event::Unjudged),
    }
}

/// Decides about a step that did not finish and that nobody can judge.
///
/// Checks that have passed all along say nothing about it, so they never stand in for the rest.
fn settle_unfinished(state: &State, attempt: &Attempt, error: &Error) -> Work {
    if attempt.step().job().is_some() {
        return give(state, Scope::Step, waiting::doubt_about_job(error));
    }
    let ratchet = state.ratchet();
    let has_goal_verifier = state.has_verifier(Scope::Goal);
    if error.is_interruption() {
        if ratchet.has_failed() && ratchet.all_pass() {
            return Work::Decide(Event::Unjudged);
        }
        // A pass of the goal would drop the tasks that have yet to run.
        let goal_first =
            has_goal_verifier && ratchet.all_pass() && state.waiting_tasks().is_empty();
        return Work::Decide(Event::Retrying { goal_first });
    }
    // The verdict on the goal comes next, and will cover it.
    if attempt.step().is_last() && (has_goal_verifier || ratchet.has_failed()) {
        return Work::Decide(Event::Unjudged);
    }
    let verdict = Verdict::inconclusive(format!("The executor did not finish: {error}"));
    give(state, Scope::Step, verdict)
}

fn step_checks(state: &State, attempt: &Attempt) -> Option<Work> {
    if !state.setup().policy.verify {
        return None;
    }
    let step = attempt.step();
    let mut order = CheckOrder { scope: Some(Scope::Step), ..CheckOrder::default() };
    let acts_unseen = step.has_outside_effects() || step.service().is_some();
    let has_unheld_changes = !state.files().left_out_by_step().is_empty();
    let may_reuse = !acts_unseen && !has_unheld_changes && !step.expects_failure();
    if step.is_last() && state.scores().is_none() {
        // The goal is judged next, on the same files, so one run serves both.
        order = goal_checks(state);
    } else if !may_reuse || !state.ratchet().was_read_on(state.snapshot()) {
        order.user = user_checks(state);
    }
    order.step = step.check().map(str::to_owned);
    order.into_work()
}

pub(super) fn judge_goal(state: &State) -> Work {
    if let Some(why) = missing_result(state) {
        let verdict = Verdict::fail("The goal has no result. One more step must reply with it.");
        let defect = Defect::blocking(DefectKind::Unfinished, why);
        return give(state, Scope::Goal, verdict.with_defect(defect));
    }
    let Some(checks) = state.proof().checks() else {
        let work = goal_checks(state).into_work().or_else(|| rechecks::judge(state, Scope::Goal));
        let work = work.or_else(|| delivery::try_out(state));
        return work.unwrap_or_else(|| judge_goal_without_checks(state));
    };
    let of_user = checks.user.iter().map(|result| {
        let had_passed = state.ratchet().holds(result.command());
        (result, if had_passed { DefectKind::Regression } else { DefectKind::Unfinished })
    });
    let of_contract = checks.contract.iter().map(|result| (result, DefectKind::PlannerCheck));
    if let Some(verdict) = failing(of_user.chain(of_contract)) {
        return give(state, Scope::Goal, verdict);
    }
    if let Some(work) = rechecks::judge(state, Scope::Goal) {
        return work;
    }
    if let Some(work) = delivery::try_out(state) {
        return work;
    }
    if state.has_verifier(Scope::Goal) {
        return call_verifier(state, Scope::Goal);
    }
    give(state, Scope::Goal, passing(checks.all()))
}

fn judge_goal_without_checks(state: &State) -> Work {
    match searching::verdict_by_score(state) {
        Some(verdict) if !state.has_verifier(Scope::Goal) => give(state, Scope::Goal, verdict),
        _ => call_verifier(state, Scope::Goal),
    }
}

/// Why a goal that declares a type for its result has none of that type.
pub(super) fn missing_result(state: &State) -> Option<String> {
    state.goal().result_schema()?;
    Some(match state.result() {
        Some(Ok(_)) => return None,
        Some(Err(mismatch)) => {
            format!("the last step's reply does not fit the result's schema: {mismatch}")
        }
        None => "no step that passed has given the result since the work or the goal last changed"
            .to_owned(),
    })
}

pub(super) fn is_goal_proved(state: &State) -> bool {
    if state.proof().evidence().is_none() || !rechecks::all_pass(state) {
        return false;
    }
    if !delivery::has_passed_try_out(state) {
        return false;
    }
    have_goal_checks_passed(state)
}

fn have_goal_checks_passed(state: &State) -> bool {
    match state.proof().checks() {
        Some(checks) => checks.all().all(CheckResult::is_pass),
        None => goal_checks(state).is_empty(),
    }
}

fn goal_checks(state: &State) -> CheckOrder {
    let contract = state.contract().requirements().iter().filter_map(Requirement::check);
    CheckOrder {
        scope: Some(Scope::Goal),
        user: user_checks(state),
        contract: contract.map(str::to_owned).collect(),
        ..CheckOrder::default()
    }
}

/// A check that has passed before gets a second run if it fails, in case it is flaky.
fn user_checks(state: &State) -> Vec<(String, bool)> {
    let checks = state.goal().checks().iter();
    checks.map(|command| (command.clone(), state.ratchet().holds(command))).collect()
}

/// Calls the verifier, unless it has failed so often that the verdict is inconclusive.
pub(super) fn call_verifier(state: &State, scope: Scope) -> Work {
    if let Some(failure) = state.calls().failure_of(Role::Auditor)
        && failure.tries() >= state.setup().policy.tries
    {
        let reason = format!(
            "The verifier gave no usable verdict in {} tries: {}",
            failure.tries(),
            failure.error()
        );
        return give(state, scope, Verdict::inconclusive(reason));
    }
    Work::Verify(state.brief(Role::Auditor).into(), Box::new(subject(state, scope)))
}

/// What the verifier is shown: for a step, what has happened since the accepted work, and
/// otherwise what has happened since the start.
fn subject(state: &State, scope: Scope) -> Subject {
    let plan = state.plan();
    let files = state.files();
    let is_step = scope == Scope::Step;
    let from = if is_step { files.accepted() } else { files.start() };
    let left_out = if is_step { files.left_out_by_step() } else { files.left_out() };
    let of_user = state.ratchet().results();
    let checks = match scope {
        Scope::Step => of_user.chain(plan.attempt().and_then(Attempt::check)).cloned().collect(),
        Scope::Goal => state.proof().checks().iter().flat_map(|it| it.all()).cloned().collect(),
        Scope::Amendment => of_user.cloned().collect(),
    };
    Subject {
        scope,
        step: plan.attempt().map(|attempt| attempt.step().clone()),
        claim: plan.claim().cloned(),
        whole_claim: None,
        result: state.result().and_then(|result| result.clone().ok()),
        checks_show_work: state.ratchet().failed_before_work()
            && state.scores().is_none()
            && !state.conversation().has_unchecked_request(),
        trace: plan.trace().clone(),
        amendment: if scope == Scope::Amendment { plan.amendment().cloned() } else { None },
        checks,
        span: from.cloned().zip(files.current().cloned()),
        audited: files.audited().or(files.start()).cloned(),
        left_out: left_out.to_vec(),
        includes_earlier_work: is_step && files.began_on_pending_work(),
        covered_step: state.proof().covered_step().cloned(),
        may_be_left_to_goal: is_step && may_be_left_to_goal(state),
    }
}

/// Whether the goal's verifier comes straight after the step under way, and can answer for it.
fn may_be_left_to_goal(state: &State) -> bool {
    let Some(attempt) = state.plan().attempt() else { return false };
    if !rulings::ends_the_work(state, attempt.step()) || !state.has_verifier(Scope::Goal) {
        return false;
    }
    // A repair needs a verdict of its own, or failing work would never be rolled back.
    if state.notes().latest_open_failure().is_some() || attempt.error().is_some() {
        return false;
    }
    // A hook may have its say on each step's verdict, and a planner must not get round that.
    if state.setup().has_hooks {
        return false;
    }
    // A task is done by its step's verdict, and a helper's step is no part of the goal.
    if state.setup().backlog().is_some() || attempt.step().role().is_some() {
        return false;
    }
    // Otherwise the goal would fail before any verifier saw it.
    missing_result(state).is_none() && have_goal_checks_passed(state)
}

/// A verdict that the engine gives by itself.
pub(super) fn give(state: &State, scope: Scope, verdict: Verdict) -> Work {
    Work::Decide(Event::Judged { scope, verdict, snapshot: state.snapshot().cloned() })
}

/// The verdict of checks of which any did not pass, each with the defect that its failure is.
pub(super) fn failing<'a>(
    results: impl Iterator<Item = (&'a CheckResult, DefectKind)>,
) -> Option<Verdict> {
    let results: Vec<_> = results.filter(|(result, _)| !result.is_pass()).collect();
    if results.is_empty() {
        return None;
    }
    let shown = results.iter().take(MAX_FAILURES_SHOWN);
    let mut lines: Vec<String> = shown.map(|(result, _)| format!("Check {result}")).collect();
    if results.len() > MAX_FAILURES_SHOWN {
        lines.push(format!("{} more checks did not pass.", results.len() - MAX_FAILURES_SHOWN));
    }
    // A blocking defect makes it a failure. If all of them only timed out, it stays inconclusive.
    let mut verdict = Verdict::inconclusive(lines.join("\n"));
    for (result, kind) in results {
        if result.outcome() == Outcome::Fail {
            let command = excerpt(result.command(), MAX_COMMAND_BYTES);
            let what =
                if kind == DefectKind::Regression { "had passed and now fails" } else { "fails" };
            verdict = verdict.with_defect(Defect::blocking(kind, format!("`{command}` {what}")));
        }
    }
    Some(verdict)
}

fn passing<'a>(results: impl IntoIterator<Item = &'a CheckResult>) -> Verdict {
    let quote =
        |result: &CheckResult| format!("`{}`", excerpt(result.command(), MAX_COMMAND_BYTES));
    let commands: Vec<String> = results.into_iter().map(quote).collect();
    Verdict::pass(format!("{} exited 0.", commands.join(", ")))
}
