//! What has become of the backlog's tasks.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use super::State;
use super::rewindable::Rewindable;
use crate::{
    Backlog, Budget, Destination, SnapshotId, Step, TaskStanding, TaskStatus, Usage, excerpt,
};

const MAX_EVIDENCE_BYTES: usize = 600;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Tasks {
    /// A task has at most one.
    fates: Rewindable<Fate>,
    turn: Option<TaskTurn>,
    /// The tasks that are marked in the plan's file.
    ticked: BTreeSet<usize>,
}

#[derive(Clone, Debug, PartialEq)]
struct Fate {
    task: usize,
    /// Done, failed, skipped as no gain, or blocked since its work went with a task that failed.
    status: TaskStatus,
    evidence: String,
    work: Option<SnapshotId>,
}

impl Fate {
    fn is_done(&self) -> bool {
        self.status == TaskStatus::Done
    }
}

/// The task that is being worked on, and what the run had spent before it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TaskTurn {
    pub(crate) task: usize,
    pub(crate) rounds_before: u32,
    elapsed_before: Duration,
    usage_before: Usage,
    /// Its latest work that failed.
    work: Option<SnapshotId>,
}

impl TaskTurn {
    /// What was left of `budget` when the turn began.
    pub(crate) fn left_of(&self, budget: &Budget) -> Budget {
        budget.less(self.rounds_before, self.elapsed_before, &self.usage_before)
    }
}

impl Tasks {
    pub(crate) fn turn(&self) -> Option<&TaskTurn> {
        self.turn.as_ref()
    }

    pub(crate) fn verified(&self) -> BTreeSet<usize> {
        self.fates.iter().filter(|fate| fate.is_done()).map(|fate| fate.task).collect()
    }

    pub(crate) fn ticked(&self) -> &BTreeSet<usize> {
        &self.ticked
    }

    pub(super) fn note_ticks(&mut self) {
        self.ticked = self.verified();
    }

    pub(super) fn note_failed_work(&mut self, snapshot: Option<&SnapshotId>) {
        if let Some(turn) = &mut self.turn {
            turn.work = snapshot.cloned();
        }
    }

    /// Tasks that ran at once have spent together, so what the first round took is nobody's share.
    pub(super) fn excuse_first_round(&mut self, round: u32, elapsed: Duration, usage: Usage) {
        if let Some(turn) = &mut self.turn
            && turn.rounds_before + 1 == round
        {
            turn.elapsed_before = elapsed;
            turn.usage_before = usage;
        }
    }

    pub(super) fn give_up(&mut self, round: u32, task: usize, reason: &str) {
        let work = self.turn.take().and_then(|turn| turn.work);
        self.fates.push(
            round,
            Fate { task, status: TaskStatus::Failed, evidence: reason.to_owned(), work },
        );
    }

    /// The work from the round `since` on is rolled back, and the tasks `along` are not to run again.
    pub(super) fn take_back(
        &mut self,
        since: u32,
        round: u32,
        failed: &str,
        along: impl Iterator<Item = usize>,
    ) {
        self.fates.drop_since(since, Fate::is_done);
        for task in along {
            let evidence = format!(
                "a check fails until “{failed}” is done, so its work is set aside with that"
            );
            self.fates
                .push(round, Fate { task, status: TaskStatus::Blocked, evidence, work: None });
        }
    }

    /// A skipped task stays so, since the run can be complete without it.
    pub(super) fn retry_failed(&mut self, backlog: &Backlog) {
        let is_optional =
            |task: usize| backlog.tasks().get(task).is_some_and(|it| it.is_optional());
        self.fates.retain(|fate| {
            matches!(fate.status, TaskStatus::Done | TaskStatus::Skipped)
                || (fate.status == TaskStatus::Failed && is_optional(fate.task))
        });
    }

    pub(super) fn rewind(&mut self, destination: Destination) {
        self.fates.rewind(destination);
        self.turn = None;
    }

    fn verify(&mut self, round: u32, task: usize, evidence: &str) {
        self.fates.retain(|fate| fate.task != task);
        let evidence = excerpt(evidence.trim(), MAX_EVIDENCE_BYTES).into_owned();
        self.fates.push(round, Fate { task, status: TaskStatus::Done, evidence, work: None });
    }
}

impl State {
    /// Each task of the run's [backlog](crate::Setup::backlog), in the plan's order.
    pub fn tasks(&self) -> Vec<TaskStanding> {
        let Some(backlog) = self.setup.backlog() else { return Vec::new() };
        let mut listed = Vec::new();
        for (index, (task, standing)) in
            backlog.tasks().iter().zip(self.task_standings()).enumerate()
        {
            listed.push((task.place().unwrap_or(index), standing));
        }
        listed.sort_by_key(|(place, _)| *place);
        listed.into_iter().map(|(_, standing)| standing).collect()
    }

    /// The same, in the backlog's order.
    pub(crate) fn task_standings(&self) -> Vec<TaskStanding> {
        let (Some(backlog), Some(tasks)) = (self.setup.backlog(), &self.tasks) else {
            return Vec::new();
        };
        let fates: HashMap<usize, &Fate> = tasks.fates.iter().map(|it| (it.task, it)).collect();
        let mut standings: Vec<TaskStanding> = Vec::new();
        for (index, task) in backlog.tasks().iter().enumerate() {
            let mut needed = task.needs().iter().filter_map(|need| standings.get(*need));
            let obstacle =
                needed.find(|it| matches!(it.status, TaskStatus::Failed | TaskStatus::Blocked));
            let fate = fates.get(&index);
            let (status, evidence) = match (fate, obstacle) {
                (Some(fate), _) if task.is_optional() && fate.status == TaskStatus::Failed => {
                    (TaskStatus::Skipped, fate.evidence.clone())
                }
                (Some(fate), _) => (fate.status, fate.evidence.clone()),
                _ if self.facts.finished().contains_key(task.step()) => {
                    (TaskStatus::Open, "its step has run, and nothing has verified it".to_owned())
                }
                (None, Some(need)) => (TaskStatus::Blocked, format!("it needs “{}”", need.name)),
                (None, None) => (TaskStatus::Open, String::new()),
            };
            let snapshot = fate.and_then(|fate| fate.work.clone());
            standings.push(TaskStanding {
                name: task.name().to_owned(),
                status,
                evidence,
                snapshot,
            });
        }
        standings
    }

    /// The tasks whose steps are still to run, in order.
    pub(crate) fn waiting_tasks(&self) -> Vec<usize> {
        let Some(backlog) = self.setup.backlog() else { return Vec::new() };
        let mut waiting = Vec::new();
        for (index, (task, standing)) in
            backlog.tasks().iter().zip(self.task_standings()).enumerate()
        {
            if standing.status == TaskStatus::Open
                && !self.facts.finished().contains_key(task.step())
            {
                waiting.push(index);
            }
        }
        waiting
    }

    /// The one task that the next step works on. Of a step that was split, only the last part has its name.
    pub(crate) fn next_task(&self) -> Option<usize> {
        let backlog = self.setup.backlog()?;
        let queue = self.plan.queue();
        if queue.front()?.role().is_some() {
            return None;
        }
        let named = queue.iter().find(|step| step.names().next().is_some())?;
        if !named.parts().is_empty() {
            return None;
        }
        backlog.index_of(named.names().next()?)
    }

    /// The turn that the next step belongs to.
    pub(crate) fn next_turn(&self) -> Option<TaskTurn> {
        let task = self.next_task()?;
        if let Some(turn) = self.tasks.as_ref()?.turn()
            && turn.task == task
        {
            return Some(turn.clone());
        }
        Some(TaskTurn {
            task,
            rounds_before: self.plan.next_round() - 1,
            elapsed_before: self.elapsed,
            usage_before: self.usage(),
            work: None,
        })
    }

    pub(super) fn begin_task(&mut self) {
        let turn = self.next_turn();
        if let Some(tasks) = &mut self.tasks {
            tasks.fates.begin_step();
            tasks.turn = turn;
        }
    }

    /// Ends the turn of the tasks that `step` has finished. They are done if there is `evidence`.
    pub(super) fn finish_tasks(&mut self, step: &Step, evidence: Option<&str>) {
        let (Some(backlog), Some(tasks)) = (self.setup.backlog(), &mut self.tasks) else { return };
        for task in step.names().filter_map(|name| backlog.index_of(name)) {
            tasks.turn = None;
            if let Some(evidence) = evidence {
                tasks.verify(self.plan.rounds(), task, evidence);
            }
        }
    }

    /// Ends the turn of the tasks that `step` has tried, and whose work is not kept.
    pub(super) fn skip_tasks(&mut self, step: &Step, evidence: &str) {
        let (Some(backlog), Some(tasks)) = (self.setup.backlog(), &mut self.tasks) else { return };
        for task in step.names().filter_map(|name| backlog.index_of(name)) {
            let evidence = excerpt(evidence.trim(), MAX_EVIDENCE_BYTES).into_owned();
            let fate = Fate { task, status: TaskStatus::Skipped, evidence, work: None };
            tasks.turn = None;
            tasks.fates.push(self.plan.rounds(), fate);
        }
    }

    /// The goal's pass covers the tasks that have run and that nobody judged.
    pub(super) fn verify_finished_tasks(&mut self, evidence: &str) {
        let (Some(backlog), Some(tasks)) = (self.setup.backlog(), &mut self.tasks) else { return };
        let settled: BTreeSet<usize> = tasks.fates.iter().map(|fate| fate.task).collect();
        let evidence = format!("by the verdict on the whole goal: {evidence}");
        for (index, task) in backlog.tasks().iter().enumerate() {
            if !settled.contains(&index) && self.facts.finished().contains_key(task.step()) {
                tasks.verify(self.plan.rounds(), index, &evidence);
            }
        }
    }
}
