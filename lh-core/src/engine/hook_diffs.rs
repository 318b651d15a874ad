//! Gives hooks that judge diffs what has changed since the last accepted step.

use super::session::Session;
use crate::policy::Action;
use crate::sync::lock;
use crate::{CallContext, Diff, LeftOut, Result, Scope, SnapshotId};

const MAX_PATCH_BYTES: usize = 64 * 1024;

impl Session {
    /// Hooks rule before the engine's own look at a step's work, so this takes one of its own.
    pub(super) async fn show_steps_diff(&self, action: &Action, cx: &CallContext) {
        if cx.hooks_read_diffs() {
            let diff = Box::pin(self.diff_of_step(action)).await;
            lock(&cx.trace).diff = Some(Box::new(diff));
        }
    }

    /// The goal may hold work that no step was accepted with, such as what a crash left.
    pub(super) async fn show_goals_diff(&self, action: &Action, cx: &CallContext) {
        if cx.judged_scope() == Some(Scope::Goal) && cx.hooks_read_diffs() {
            let diff = Box::pin(self.diff_up_to(action, action.snapshot.as_ref())).await;
            let left_out = action.unaccepted.iter().flat_map(|it| it.left_out.clone()).collect();
            let diff = diff.map(|diff| diff.with_left_out(left_out));
            lock(&cx.trace).diff = Some(Box::new(diff));
        }
    }

    async fn diff_of_step(&self, action: &Action) -> Result<Diff> {
        let Some(look) = self.look(action).await? else { return Ok(Diff::default()) };
        let mut left_out = look.observation().left_out().to_vec();
        for change in look.observation().unheld() {
            left_out.push(LeftOut::new(change.path(), "ignored"));
        }
        Ok(self.diff_up_to(action, Some(look.snapshot())).await?.with_left_out(left_out))
    }

    async fn diff_up_to(&self, action: &Action, to: Option<&SnapshotId>) -> Result<Diff> {
        let from = action.unaccepted.as_ref().and_then(|it| it.since.as_ref());
        let (Some(workspace), Some(from), Some(to)) = (&self.shared.workspace, from, to) else {
            return Ok(Diff::default());
        };
        let patch = workspace.patch(from, to, MAX_PATCH_BYTES).await?;
        Ok(Diff::new(workspace.diff(from, to).await?, patch))
    }
}
