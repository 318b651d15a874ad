//! What settings say about a plan's tasks and a run's worktree.

use std::path::Path;

use crate::{Backlog, Error, PlanTicker, Result, Role, Settings, Setup};

impl Settings {
    pub(super) fn check_backlog(&self) -> Result<()> {
        let fault = if self.keep_going && self.plan.is_none() {
            "`keep_going` needs a plan, whose steps are the tasks: set `plan`"
        } else if self.tick && self.plan.is_none() {
            "`tick` needs a plan that is a Markdown checklist, in a file"
        } else if (self.keep_going || self.tick || self.branch.is_some()) && !self.verifies() {
            "only verified work is committed, ticked or kept, so choose a preset that verifies"
        } else if self.tick && self.has_no_auditor() {
            "only an auditor can verify a checklist's items, so `tick` needs one, and a preset that has one"
        } else if self.notify.as_ref().is_some_and(|command| command.trim().is_empty()) {
            "the command to notify with is empty"
        } else {
            return Ok(());
        };
        Err(Error::invalid(fault))
    }

    pub(crate) fn has_no_auditor(&self) -> bool {
        // An empty list is `none`.
        !self.preset.has(Role::Auditor) || self.auditor.as_ref().is_some_and(Vec::is_empty)
    }

    /// Whether each step of the plan needs a verdict of its own.
    pub(super) fn judges_each_task(&self) -> bool {
        self.keep_going || self.tick || self.branch.is_some()
    }

    pub(super) fn backlog(&self) -> Option<Backlog> {
        let backlog = self.workflow.as_ref()?.backlog();
        Some(if self.keep_going { backlog.keeping_going() } else { backlog })
    }

    pub(crate) fn ticker(&self, folder: &Path) -> Result<Option<PlanTicker>> {
        self.workflow.as_ref().filter(|_| self.tick).map(|it| it.ticker(folder)).transpose()
    }

    /// Takes the plan, and what is done with it, from a run that is being started again by its id.
    /// Ticks may have changed the file since.
    pub fn keep_plan_of(&mut self, run: &Setup) {
        let Ok(first) = Self::of_run(run) else { return };
        self.plan = first.plan;
        self.workflow = first.workflow;
        self.keep_going = first.keep_going;
        self.tick = first.tick;
    }

    /// The settings for working in `worktree`, where they were given for `origin`.
    pub(crate) fn for_worktree(mut self, origin: &Path, worktree: &Path) -> Self {
        let moved = |path: &Path| {
            let path = path.canonicalize().or_else(|_| std::path::absolute(path)).ok()?;
            Some(worktree.join(path.strip_prefix(origin).ok()?))
        };
        for path in self.writable.iter_mut().chain(&mut self.build_cache) {
            if let Some(inside) = moved(path) {
                // If it cannot be made, the harness says that it cannot be used.
                let _ = std::fs::create_dir_all(&inside);
                *path = inside;
            }
        }
        for glob in self.protect.iter_mut().chain(&mut self.include) {
            if let Ok(inside) = Path::new(glob).strip_prefix(origin) {
                *glob = format!("/{}", inside.display());
            }
        }
        self
    }
}
