//! Chooses what each role is shown.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::scoring;
use crate::brief::{Audited, BacklogView, Conclusion};
use crate::state::Attempt;
use crate::{
    Brief, DefectKind, Fact, Failure, Outcome, Role, Scope, ScoreTable, State, Status, Step,
    TaskStatus, and_more, excerpt,
};

/// A role's list of the latest facts grows from the least to the most, and then starts again. In the
/// rounds between it changes only at its end, and so stays in a provider's cache.
const LATEST_FACTS_FOR_PLANNER: RangeInclusive<usize> = 8..=17;
const LATEST_FACTS_FOR_STEP: RangeInclusive<usize> = 2..=6;
const RELATED_FACTS: usize = 8;
/// Each keeps its copy of the workspace on disk until all have run.
const MAX_STEPS_AHEAD: usize = 15;
const MAX_EVENTS_NAMED: usize = 5;
const MAX_TASKS_NAMED: usize = 5;
const MAX_TASK_NAME_BYTES: usize = 100;
const IDLE_ROUNDS_BEFORE_WARNING: u16 = 2;
const FAILURES_BEFORE_DOUBT: u32 = 2;

impl State {
    /// The brief that a role would be shown now.
    pub fn brief(&self, role: Role) -> Brief {
        let plan = self.plan();
        let attempted = plan.attempt().map(Attempt::step);
        let step = match role {
            Role::Executor => plan.queue().front().or(attempted),
            Role::Auditor => attempted,
            Role::Contract | Role::Planner | Role::Reply => None,
        };
        let range = if step.is_some() { LATEST_FACTS_FOR_STEP } else { LATEST_FACTS_FOR_PLANNER };
        let latest = count_of_latest(range, self.established().len());
        let facts = match step {
            Some(step) => facts_for_step(self, step, latest),
            None => facts_for_planning(self, latest),
        };
        // A verifier is given the results on the snapshot that it judges, with its subject.
        let mut checks = Vec::new();
        if role != Role::Auditor {
            checks.extend(self.ratchet().results().cloned());
        }
        Brief {
            role,
            goal: self.shared_goal().clone(),
            contract: plan.contract().clone(),
            messages: self.conversation().recent().iter().cloned().collect(),
            folded_messages: self.conversation().folded(),
            related_facts: facts.len().saturating_sub(latest),
            folded_facts: self.established().len() - facts.len(),
            facts,
            rounds: self.notes().rounds().clone(),
            checks,
            failures: failures(self),
            notices: notices_for(self, role),
            left: self.budget_left(),
            new_work: plan.has_new_work(),
            finished: self.established().finished().clone(),
            locked: self.established().locked().collect(),
            new_message: self.conversation().has_unplanned_message(),
            learnt: self.notes().learnt().clone(),
            audited: audited(self, role).into(),
            minor_defects: self.audits().minor_defects().into(),
            under_repair: self.notes().step_under_repair().cloned(),
            planned_from: self.notes().planned_from(),
            orientation: None,
            conclusion: None,
            backlog: view_of_backlog(self, role),
            scores: table_of_scores(self, step.map(|step| &**step)).map(Box::new),
            latest_wait: self.waits().and_then(|waits| waits.latest()).cloned(),
        }
    }

    /// The final reply if one was written, and otherwise a summary made from the facts.
    pub fn reply(&self) -> String {
        match self.proof().reply() {
            Some(reply) => reply.to_owned(),
            None => self.brief(Role::Reply).summary(),
        }
    }
}

/// The brief of the reply's writer, for a run that is about to end with `status`.
pub(super) fn for_reply(state: &State, status: Status, reason: &'static str) -> Brief {
    let caveats = state.caveats().into_iter().map(|caveat| caveat.to_string());
    let concerns = state.concerns().into_iter().map(|concern| concern.to_string());
    let conclusion = Conclusion {
        status,
        reason: reason.into(),
        evidence: state.goal_evidence().cloned(),
        needs_a_look: concerns.chain(caveats).collect(),
    };
    Brief { conclusion: Some(Box::new(conclusion)), ..state.brief(Role::Reply) }
}

/// What is known of single requirements. An auditor is to find that out for itself.
fn audited(state: &State, role: Role) -> Vec<Audited> {
    let mut audited = Vec::new();
    if matches!(role, Role::Auditor | Role::Contract) {
        return audited;
    }
    for requirement in state.contract().requirements() {
        let number = requirement.number();
        if let Some(reading) = state.audits().reading(number) {
            let evidence = reading.evidence.clone();
            audited.push(Audited { number, outcome: reading.outcome, evidence });
        }
    }
    audited
}

fn table_of_scores(state: &State, step: Option<&Step>) -> Option<ScoreTable> {
    let (objective, scores) = scoring::of(state)?;
    let origin = step.and_then(Step::starting_round).or(scores.origin());
    Some(ScoreTable {
        standing: state.score()?,
        tries: scores.tries().to_vec(),
        tries_left: objective.patience().saturating_sub(scores.misses()),
        varies: scores.vary(),
        origin: origin.unwrap_or(scores.best_round()),
        measurement: scores.measurement().cloned(),
        mends_a_check: scoring::mends_a_check(state),
    })
}

fn view_of_backlog(state: &State, role: Role) -> Option<Box<BacklogView>> {
    let backlog = state.setup().backlog()?;
    let mut view = BacklogView::default();
    for (task, standing) in backlog.tasks().iter().zip(state.task_standings()) {
        if role == Role::Planner
            && !matches!(standing.status(), TaskStatus::Open | TaskStatus::Done)
        {
            view.set_aside.insert(task.step().to_owned());
        }
    }
    // Hooks have their say before a step starts, and have not seen these.
    if role == Role::Executor && backlog.keeps_going() && !state.setup().has_hooks {
        let mut queue = state.plan().queue().iter();
        if queue.next().is_some_and(|step| step.can_branch()) {
            let ahead = queue.take_while(|step| step.is_alongside_previous() && step.can_branch());
            view.ahead = ahead.take(MAX_STEPS_AHEAD).cloned().collect();
        }
    }
    Some(Box::new(view))
}

/// Tells of the tasks that were given up, which no step is to do and no verdict is to ask for.
fn notice_of_tasks(state: &State) -> Option<String> {
    let mut tasks = state.task_standings();
    tasks.retain(|task| matches!(task.status(), TaskStatus::Failed | TaskStatus::Skipped));
    let quoted =
        tasks.iter().map(|task| format!("“{}”", excerpt(task.name(), MAX_TASK_NAME_BYTES)));
    let named: Vec<String> = quoted.take(MAX_TASKS_NAMED).collect();
    if named.is_empty() {
        return None;
    }
    let names = and_more(&named, tasks.len() - named.len());
    Some(format!("These tasks of the plan are set aside, and are not asked for now: {names}."))
}

fn notice_of_events(state: &State) -> Option<String> {
    let names: BTreeSet<&str> = state.waits()?.unclaimed().collect();
    let named: Vec<String> =
        names.iter().take(MAX_EVENTS_NAMED).map(|it| format!("`{it}`")).collect();
    if named.is_empty() {
        return None;
    }
    let names = and_more(&named, names.len() - named.len());
    Some(format!("These events have come, and a wait for one gives its data at once: {names}."))
}

/// A verdict on what a job left does not say that the job never ended.
fn notice_of_job(state: &State) -> Option<String> {
    let round = state.waits()?.job_cut_short_in().filter(|round| *round == state.rounds())?;
    Some(format!(
        "The job of round {round} was cut short by a stop or a crash, and was not started again. Look at what it left before you plan it again."
    ))
}

fn failures(state: &State) -> Vec<Failure> {
    let mut failures = state.notes().failures().to_vec();
    for failure in &mut failures {
        failure.is_mended = failure.scope == Scope::Goal && is_mended(state, failure);
    }
    failures
}

/// Whether all that the goal failed on has passed since, though the goal awaits its next verdict.
fn is_mended(state: &State, failure: &Failure) -> bool {
    if !state.plan().has_new_work() {
        return false;
    }
    if failure.is_of_users_checks {
        return state.ratchet().all_pass();
    }
    let verdict = &failure.verdict;
    let is_met = |number| {
        let reading = state.audits().reading(number);
        reading.is_some_and(|it| it.outcome == Outcome::Pass)
    };
    verdict.unmet().next().is_some()
        && verdict.unmet().all(|found| is_met(found.number()))
        && !verdict.defects().iter().any(|defect| defect.is_blocking())
}

fn count_of_latest(range: RangeInclusive<usize>, facts: usize) -> usize {
    let (least, most) = range.into_inner();
    least + facts.saturating_sub(least) % (most - least + 1)
}

fn facts_for_step(state: &State, step: &Step, latest: usize) -> Vec<Fact> {
    let criteria = step.criteria().iter().map(String::as_str);
    let texts = criteria.chain([step.instruction()]).chain(step.check());
    state.established().select(latest, RELATED_FACTS, texts)
}

fn facts_for_planning(state: &State, latest: usize) -> Vec<Fact> {
    let facts = state.established();
    let failure = state.notes().latest_open_failure().map(|failure| &**failure.verdict.evidence());
    let message = state.conversation().recent().back().map(|message| message.text());
    facts.select(latest, RELATED_FACTS, failure.into_iter().chain(message))
}

fn notices_for(state: &State, role: Role) -> Vec<Arc<str>> {
    let mut notices: Vec<Arc<str>> = state.notes().notices_since(state.rounds()).collect();
    notices.extend(notice_of_tasks(state).map(Arc::from));
    let idle = state.progress().idle();
    if idle >= IDLE_ROUNDS_BEFORE_WARNING && matches!(role, Role::Planner | Role::Executor) {
        let limit = state.setup().policy.stall_rounds;
        notices.push(format!("No progress for {idle} rounds; at {limit} the run ends stalled. Change the approach.").into());
    }
    if role == Role::Planner {
        notices.extend(notice_of_events(state).map(Arc::from));
        notices.extend(notice_of_job(state).map(Arc::from));
        if state.budget_left().rounds() == 1 {
            notices.push("One round is left. Its step must deliver what the goal asks for, and not prepare for it.".into());
        }
        let failure = state.notes().latest_open_failure();
        if state.scores().is_none()
            && failure
                .is_some_and(|it| it.step.is_some() && it.verdict.blocks_on(DefectKind::Regression))
        {
            notices.push(r#"A step that is meant to make a check fail, as a test does that is written before its code, must say "expects_failure": true."#.into());
        }
        for requirement in state.contract().requirements() {
            let Some(check) = requirement.check() else { continue };
            if state.progress().failures_of(check) >= FAILURES_BEFORE_DOUBT {
                let number = requirement.number();
                notices.push(format!("The check of R{number} keeps failing. If the check itself is wrong, amend the contract.").into());
            }
        }
    }
    if let Some(failure) = state.calls().failure_of(role)
        && !failure.error().is_interruption()
    {
        notices.push(format!("Your previous answer could not be used: {}", failure.error()).into());
    }
    notices
}
