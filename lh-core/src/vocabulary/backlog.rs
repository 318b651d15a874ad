//! The tasks of a fixed plan.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::SnapshotId;

/// The tasks of a fixed plan, in the order in which they run. A run that has one reports
/// [how each stands](crate::State::tasks).
///
/// ```
/// use lh_core::{Backlog, BacklogTask};
///
/// let backlog = Backlog::new([
///     BacklogTask::new("step 1", "Port the lexer"),
///     BacklogTask::new("step 2", "Port the parser").needing([0]),
///     BacklogTask::new("step 3", "Draw a logo").optional(),
/// ]);
/// let builder = lh_core::Harness::builder().backlog(backlog.keeping_going());
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Backlog {
    tasks: Vec<BacklogTask>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    keeps_going: bool,
}

/// One task of a [`Backlog`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BacklogTask {
    step: String,
    name: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    needs: Vec<usize>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    optional: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    place: Option<usize>,
}

impl Backlog {
    /// A backlog in which a task that cannot be done ends the run, unless it is optional.
    pub fn new(tasks: impl IntoIterator<Item = BacklogTask>) -> Self {
        Self { tasks: tasks.into_iter().collect(), keeps_going: false }
    }

    /// Sets aside the work of a task that cannot be done, and goes on with those that do not need
    /// it. The planner must then leave out the steps that are [set aside](crate::Brief::is_set_aside).
    #[must_use]
    pub fn keeping_going(self) -> Self {
        Self { keeps_going: true, ..self }
    }

    /// The tasks.
    pub fn tasks(&self) -> &[BacklogTask] {
        &self.tasks
    }

    /// Whether it [keeps going](Self::keeping_going).
    pub fn keeps_going(&self) -> bool {
        self.keeps_going
    }

    pub(crate) fn index_of(&self, step: &str) -> Option<usize> {
        self.tasks.iter().position(|task| task.step == step)
    }
}

impl BacklogTask {
    /// The task that is done by the step [named](crate::Step::named) `step`. People know it as `name`.
    pub fn new(step: impl Into<String>, name: impl Into<String>) -> Self {
        let step = step.into();
        Self { step, name: name.into(), needs: Vec::new(), optional: false, place: None }
    }

    /// Names the earlier tasks, by index, without which it is blocked.
    #[must_use]
    pub fn needing(self, tasks: impl IntoIterator<Item = usize>) -> Self {
        Self { needs: tasks.into_iter().collect(), ..self }
    }

    /// Lets the run skip it if it cannot be done, and be complete all the same.
    #[must_use]
    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    /// Gives its index in the plan as that was written, where tasks run in another order.
    #[must_use]
    pub fn listed_at(self, place: usize) -> Self {
        Self { place: Some(place), ..self }
    }

    /// The name of its step.
    pub fn step(&self) -> &str {
        &self.step
    }

    /// What people know it as.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The indices of the tasks that it needs.
    pub fn needs(&self) -> &[usize] {
        &self.needs
    }

    /// Whether it is [optional](Self::optional).
    pub fn is_optional(&self) -> bool {
        self.optional
    }

    pub(crate) fn place(&self) -> Option<usize> {
        self.place
    }
}

/// What has become of a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TaskStatus {
    /// It is verified.
    Done,
    /// It could not be done, and its work was set aside.
    Failed,
    /// It needs a task that failed.
    Blocked,
    /// It is optional, and could not be done.
    Skipped,
    /// It is yet to be done, or to be verified.
    Open,
}

impl fmt::Display for TaskStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Blocked => "blocked",
            Self::Skipped => "skipped",
            Self::Open => "open",
        })
    }
}

/// How one task stands, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskStanding {
    pub(crate) name: String,
    pub(crate) status: TaskStatus,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) evidence: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) snapshot: Option<SnapshotId>,
}

impl TaskStanding {
    /// The task's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What has become of it.
    pub fn status(&self) -> TaskStatus {
        self.status
    }

    /// What verified it, why it failed, or what blocks it. An open task may have none.
    pub fn evidence(&self) -> &str {
        &self.evidence
    }

    /// The snapshot that holds its last try, if its work was set aside.
    pub fn snapshot(&self) -> Option<&SnapshotId> {
        self.snapshot.as_ref()
    }
}
