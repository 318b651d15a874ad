//! What is checked before a harness works on a run.

use std::path::Path;
use std::time::Duration;

use super::harness::Parts;
use super::session::Opening;
use super::{Harness, Session};
use crate::patience::patiently;
use crate::{
    Backlog, Budget, Command, ContextStore, Error, ErrorKind, Goal, Result, RunId, RunPool, Scope,
    Setup, Verifier,
};

const PROBE_TIMEOUT: Duration = Duration::from_mins(1);
const ELSEWHERE: &str = "lh-elsewhere";

impl<P, E, V: Verifier, S: ContextStore + 'static> Harness<P, E, V, S> {
    /// Refuses a run whose promises these parts could not keep.
    pub(super) fn admit(&self, setup: &Setup, goal: &Goal, budget: &Budget) -> Result<()> {
        let Parts { verifier, options, .. } = &*self.parts;
        if options.pool.as_ref().is_some_and(RunPool::is_closed) {
            return Err(Error::new(
                ErrorKind::Busy,
                "this host is shutting down: try again after its restart",
            ));
        }
        goal.validate()?;
        budget.validate()?;
        let has_checks = !goal.checks().is_empty();
        let objective = goal.objective();
        let has_score_command = objective.is_some_and(|it| it.command().is_some());
        let refusal = if !setup.policy.verify && objective.is_some() {
            "verification is off, so no step would be scored: choose a preset that verifies"
        } else if has_score_command && options.environment.is_none() {
            "a score's command needs an environment to run in: give the harness one"
        } else if objective.is_some()
            && !has_score_command
            && !setup.verified_scopes.contains(&Scope::Step)
        {
            "nothing could score a step: give the objective a command, or use a verifier that judges steps"
        } else if !setup.policy.verify && has_checks {
            "verification is off, so the checks would never run: drop them, or choose a preset that verifies"
        } else if setup.policy.verify
            && !has_checks
            && objective.is_none()
            && !setup.verified_scopes.contains(&Scope::Goal)
        {
            "nothing could verify this goal: add a check (`Goal::check`), or a verifier that judges the goal"
        } else if has_checks && options.environment.is_none() {
            "checks need an environment to run in: give the harness one"
        } else if options.workspace.is_none()
            && !(goal.protected().is_empty() && goal.included().is_empty())
        {
            "protected and included paths need a workspace: give the harness one"
        } else if setup.folder.is_some() != options.workspace.is_some() {
            "a run must be resumed with a workspace if, and only if, it began with one"
        } else if setup.branch.is_some() && !(setup.policy.verify && setup.folder.is_some()) {
            "a branch takes only verified work, so it needs a workspace and a preset that verifies"
        } else if setup.backlog().is_some_and(Backlog::keeps_going)
            && !(setup.policy.verify && setup.folder.is_some())
        {
            "setting a failed task aside needs a workspace and a preset that verifies"
        } else if setup.branch() != options.committer.as_ref().map(|it| it.branch()) {
            "a run must be resumed with the git branch that it began with, or with none if it had none"
        } else if setup.backlog.is_some()
            && options.backlog.is_some()
            && setup.backlog != options.backlog
        {
            "a run must be resumed with the plan that it began with, and a file that was ticked or edited reads as another"
        } else if setup.has_ticker && options.ticker.is_none() {
            "this run ticks its plan, so it must be resumed with a ticker"
        } else if setup.has_hooks == options.hooks.is_empty() {
            "a run must be resumed with hooks if, and only if, it began with them"
        } else if !setup.verified_scopes.iter().all(|scope| verifier.applies(*scope)) {
            "this run began with a verifier that this harness lacks: resume it with the same parts"
        } else {
            return Ok(());
        };
        Err(Error::invalid(refusal))
    }

    /// Takes the workspace for a run.
    pub(super) async fn attach(
        &self,
        setup: &Setup,
        goal: &Goal,
        is_watched: bool,
    ) -> Result<Session> {
        let opening = Opening { is_watched, parent: None };
        let options = &self.parts.options;
        let session =
            Session::open(self.parts.store.clone(), options, setup, goal, opening).await?;
        if options.workspace.is_some() {
            Box::pin(self.check_shared_files(&setup.run)).await?;
        }
        Ok(session)
    }

    /// Commands that change other files than snapshots see would defeat protection and rollback.
    async fn check_shared_files(&self, run: &RunId) -> Result<()> {
        let options = &self.parts.options;
        let (Some(workspace), Some(environment)) = (&options.workspace, &options.environment)
        else {
            return Ok(());
        };
        let root = workspace.root();
        if environment.works_in(root) {
            return Ok(());
        }
        let token = RunId::random();
        let Some((file, _guard)) = workspace.leave_token(token.as_str()).await else {
            return Ok(());
        };
        let script = format!(r#"[ "$(cat '{file}' 2> /dev/null)" = {token} ] || echo {ELSEWHERE}"#);
        let command = Command::new("sh").with_args(["-c", &script]).with_run(run.clone());
        let command = command.with_folder(root).with_timeout(PROBE_TIMEOUT);
        let probing = patiently(|| environment.run(command.clone()));
        // An environment that cannot run this says so again, and better, at the first real command.
        let Ok(Ok(output)) = tokio::time::timeout(PROBE_TIMEOUT, probing).await else {
            return Ok(());
        };
        if !output.stdout().lines().any(|line| line.trim() == ELSEWHERE) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "the environment's commands do not work on the files in {}, so nothing that they change could be checked or undone: run each command in its `Command::folder`, or in a mount of it",
            root.display()
        )))
    }
}

/// A run's snapshots must never be restored over another folder's files.
pub(super) fn check_own_folder(setup: &Setup, folder: Option<&Path>) -> Result<()> {
    match (setup.folder(), folder) {
        (Some(own), Some(other)) if own != other => Err(Error::invalid(format!(
            "run {} works in {}, and not in {}: use a harness for its own folder or, if that has moved, `Resume::in_moved_workspace`",
            setup.run,
            own.display(),
            other.display()
        ))),
        _ => Ok(()),
    }
}
