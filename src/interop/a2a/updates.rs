//! Follows a task, as the events of a stream.

use std::collections::VecDeque;
use std::time::Duration;

use a2a::{StreamResponse, TaskArtifactUpdateEvent, TaskState, TaskStatus, TaskStatusUpdateEvent};
use futures::stream::{self, Stream};

use super::tasks::{self, context_of};
use crate::interop::{Desk, Progress};
use crate::{Event, Result, RunId, excerpt};

const POLL: Duration = Duration::from_millis(200);
const PAGE_RECORDS: usize = 256;
const MAX_UPDATE_BYTES: usize = 2000;

struct Follower {
    desk: Desk,
    run: RunId,
    position: u64,
    due: VecDeque<StreamResponse>,
    is_over: bool,
}

/// Waits until the run ends, or needs somebody.
pub(super) async fn settled(desk: &Desk, run: &RunId) -> Result<Progress> {
    loop {
        if desk.entry(run).await?.status().is_some() {
            let progress = desk.progress(run).await?;
            if progress.status.is_some() {
                return Ok(progress);
            }
        }
        tokio::time::sleep(POLL).await;
    }
}

/// The task, its news from `position` on, and then its artifacts and last status.
pub(super) fn follow(
    desk: Desk,
    progress: &Progress,
    position: u64,
) -> impl Stream<Item = Result<StreamResponse>> + use<> {
    let run = progress.run.clone();
    let mut task = tasks::bare(progress);
    // A client stops at an ending, and the artifacts are still to come.
    if task.status.state.is_terminal() {
        task.status = tasks::status(&run, TaskState::Working, None);
    }
    let due = VecDeque::from([StreamResponse::Task(task)]);
    stream::try_unfold(
        Follower { desk, run, position, due, is_over: false },
        |mut follower| async {
            while follower.due.is_empty() && !follower.is_over {
                follower.look().await?;
            }
            Ok(follower.due.pop_front().map(|update| (update, follower)))
        },
    )
}

impl Follower {
    async fn look(&mut self) -> Result<()> {
        // Asked first, so that no record before the ending is missed.
        let has_ended = self.desk.entry(&self.run).await?.status().is_some();
        let records = self.desk.store.read(&self.run, self.position, PAGE_RECORDS).await?;
        self.position += records.len() as u64;
        for event in records.iter().map(|record| record.event()).filter(|event| is_news(event)) {
            let text = event.describe().map(|text| excerpt(&text, MAX_UPDATE_BYTES).into_owned());
            self.add_status(tasks::status(&self.run, TaskState::Working, text));
        }
        if !records.is_empty() {
            return Ok(());
        }
        if !has_ended {
            tokio::time::sleep(POLL).await;
            return Ok(());
        }
        let progress = self.desk.progress(&self.run).await?;
        if progress.status.is_some() {
            let task = tasks::whole(&self.desk, &progress).await?;
            for artifact in task.artifacts.into_iter().flatten() {
                self.due.push_back(StreamResponse::ArtifactUpdate(TaskArtifactUpdateEvent {
                    task_id: task.id.clone(),
                    context_id: task.context_id.clone(),
                    artifact,
                    append: None,
                    last_chunk: Some(true),
                    metadata: None,
                }));
            }
            self.add_status(task.status);
            self.is_over = true;
        }
        Ok(())
    }

    fn add_status(&mut self, status: TaskStatus) {
        self.due.push_back(StreamResponse::StatusUpdate(TaskStatusUpdateEvent {
            task_id: self.run.to_string(),
            context_id: context_of(&self.run).to_owned(),
            status,
            metadata: None,
        }));
    }
}

fn is_news(event: &Event) -> bool {
    matches!(
        event,
        Event::Contracted { .. }
            | Event::Planned { .. }
            | Event::Checked { .. }
            | Event::Judged { .. }
            | Event::Denied { .. }
            | Event::Awaiting { .. }
            | Event::Restored { .. }
    )
}
