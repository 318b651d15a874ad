//! Runs check commands, under the executor's sandbox.
//!
//! A pass must be true of the files that the run delivers. So each check finds the held files as
//! the snapshot has them, whatever the one before it did. New files carry over.

use std::time::Duration;

use super::Session;
use super::leftovers::Leftovers;
use crate::policy::{Action, CheckOrder, authorship, blame};
use crate::state::CHECKS_PASS_ALREADY;
use crate::{
    Activity, Backoff, CallContext, CheckResult, Checks, Error, ErrorKind, Event, Exit, Outcome,
    Output, Result, Role, Scope,
};

const MAX_OUTPUT_BYTES: usize = 1500;
/// How long an environment gets to end a check that has timed out, and to give its output.
pub(super) const TIME_TO_END: Duration = Duration::from_secs(5);

pub(super) async fn perform(
    session: &Session,
    action: &Action,
    order: &CheckOrder,
    events: &mut Vec<Event>,
) -> Result<()> {
    let is_recheck = !order.rechecks.is_empty();
    if order.scope == Some(Scope::Goal) || is_recheck {
        session.services.stop_outdated(action).await;
    }
    let cx = session.call(action, Role::Executor, None);
    let mut pass = Pass::new(session, action, &cx);
    let results = session.contain(&cx, Duration::MAX, Box::pin(pass.run_and_confirm(order))).await;
    let has_finished = matches!(results, Ok(Some(_)));
    let changed_unheld = pass.leftovers.have_changed_unheld();
    let observed = pass.settle(has_finished).await?;

    events.push(match results {
        Ok(Some(checks)) if is_recheck => {
            Event::Rechecked { results: checks.contract, changed_unheld }
        }
        Ok(Some(checks)) => {
            if order.warns_if_all_pass && checks.all().all(CheckResult::is_pass) {
                cx.report(Activity::Notice(format!("warning: {CHECKS_PASS_ALREADY}")));
            }
            Event::Checked { scope: order.scope, checks: Box::new(checks) }
        }
        Ok(None) => Event::Abandoned,
        Err(error) => event_for(error),
    });
    events.extend(observed);
    Ok(())
}

/// The record of commands that `error` has ended. A stop or a spent budget is no fault.
pub(super) fn event_for(error: Error) -> Event {
    match error.kind() {
        ErrorKind::Cancelled | ErrorKind::Exhausted => Event::Abandoned,
        _ => Event::Broke { error },
    }
}

/// One pass over the checks. Its methods give `None` once someone's edit has overtaken it.
pub(super) struct Pass<'a> {
    session: &'a Session,
    action: &'a Action,
    cx: &'a CallContext,
    leftovers: Leftovers<'a>,
}

impl<'a> Pass<'a> {
    pub(super) fn new(session: &'a Session, action: &'a Action, cx: &'a CallContext) -> Self {
        Self { session, action, cx, leftovers: Leftovers::new(session, action) }
    }

    /// Gives the record of what the commands have left.
    pub(super) async fn settle(self, has_finished: bool) -> Result<Option<Event>> {
        self.leftovers.settle(has_finished).await
    }

    /// Removes all that the commands have made, so that the next finds none of it.
    pub(super) async fn start_afresh(&mut self) -> Result<()> {
        self.leftovers.clear_for_next_pass().await
    }

    /// Ignored files are delivered as the checks leave them, so the goal's must also pass on those.
    async fn run_and_confirm(&mut self, order: &CheckOrder) -> Result<Option<Checks>> {
        let checks = self.run_all(order).await?;
        let all_pass = checks.as_ref().is_some_and(|it| it.all().all(CheckResult::is_pass));
        if order.scope != Some(Scope::Goal) || !all_pass || !self.leftovers.have_changed_unheld() {
            return Ok(checks);
        }
        let notice = "The checks changed ignored files, so they run once more on those.";
        self.cx.report(Activity::Notice(notice.to_owned()));
        self.start_afresh().await?;
        self.run_all(order).await
    }

    /// The user's checks run first, so that nothing a planner wrote can set the scene for them.
    async fn run_all(&mut self, order: &CheckOrder) -> Result<Option<Checks>> {
        let mut checks = Checks::default();
        for (command, has_passed) in &order.user {
            let Some(result) = self.judge(command, *has_passed).await? else { return Ok(None) };
            checks.user.push(result);
        }
        if let Some(command) = &order.step {
            let Some(result) = self.unless_known(command, &checks).await? else { return Ok(None) };
            checks.step = Some(result);
        }
        for command in order.contract.iter().chain(&*order.rechecks) {
            let Some(result) = self.unless_known(command, &checks).await? else { return Ok(None) };
            checks.contract.push(result);
        }
        Ok(Some(checks))
    }

    async fn unless_known(&mut self, command: &str, known: &Checks) -> Result<Option<CheckResult>> {
        if let Some(result) = known.all().find(|result| result.command() == command) {
            return Ok(Some(result.clone()));
        }
        if self.cx.environment().is_err() {
            let why = "this harness cannot run commands";
            return Ok(Some(CheckResult::new(command, Outcome::Inconclusive, why)));
        }
        self.judge(command, false).await
    }

    async fn judge(&mut self, command: &str, has_passed: bool) -> Result<Option<CheckResult>> {
        Ok(self.run_until_known(command, has_passed).await?.map(|(result, _)| result))
    }

    /// Runs one check until it is known whose changes it left. One that `has_passed` before may
    /// fail once, in case it is flaky. The output is that of its last run.
    pub(super) async fn run_until_known(
        &mut self,
        command: &str,
        has_passed: bool,
    ) -> Result<Option<(CheckResult, Output)>> {
        self.leftovers.clear_for_next_check().await?;
        let mut first_failure = None;
        let (mut result, output) = loop {
            if self.leftovers.has_settled_on_edits() {
                return Ok(None);
            }
            self.session.services.ensure(self.cx, self.action).await;
            let output = run(self.cx, command).await?;
            let mut result = CheckResult::new(command, output.outcome(), output.to_string());
            result.output.fold(MAX_OUTPUT_BYTES, &self.cx.shared).await?;
            self.leftovers.examine(command).await?;
            // A service works on the real files, so with one a copy would prove nothing.
            if self.action.services.is_empty()
                && let Err(error) = self.try_in_copies(command, &output).await
            {
                tracing::debug!(%error, "the check is run again in the workspace itself");
            }
            let is_first_failure = result.outcome() == Outcome::Fail && first_failure.is_none();
            if is_first_failure {
                first_failure = Some(result.clone());
            }
            if self.leftovers.has_settled_on_edits() {
                return Ok(None);
            }
            if !(self.leftovers.needs_another_run() || (has_passed && is_first_failure)) {
                break (result, output);
            }
            self.leftovers.clear_for_rerun().await?;
        };
        if let Some(failure) = first_failure
            && result.is_pass()
        {
            result = CheckResult { outcome: Outcome::Pass, flaky: true, ..failure };
        }
        let changes = self.leftovers.of_latest_run();
        let has_services = !self.action.services.is_empty();
        Ok(Some((blame::weigh_check(result, changes, self.cx.protected(), has_services), output)))
    }

    /// Finds out whose changes a run with this output left, if copies of the workspace can tell.
    async fn try_in_copies(&mut self, command: &str, real: &Output) -> Result<()> {
        while self.leftovers.needs_another_run() {
            let (copy, before) = self.leftovers.copy_for_trial(self.cx).await?;
            if !authorship::ran_alike(real, &run(&copy, &copy.redirect(command)).await?) {
                break;
            }
            self.leftovers.examine_trial(command, &copy, &before).await?;
        }
        Ok(())
    }
}

pub(super) async fn run(cx: &CallContext, command: &str) -> Result<Output> {
    let mut backoff = Backoff::default();
    loop {
        let error = match run_within(cx, command, cx.budget_left().check_timeout()).await {
            Ok(output) => return Ok(output),
            Err(error) => error.context(format!("cannot run `{command}`")),
        };
        cx.back_off(&mut backoff, error).await?;
    }
}

/// An environment should end a command at its limit, and the run must end even if it does not.
pub(super) async fn run_within(cx: &CallContext, command: &str, limit: Duration) -> Result<Output> {
    let running = cx.environment()?.run(cx.shell(command).with_timeout(limit));
    let output = tokio::time::timeout(limit.saturating_add(TIME_TO_END), running).await;
    output.unwrap_or_else(|_| Ok(Output::new(Exit::TimedOut, "", "the environment did not answer")))
}
