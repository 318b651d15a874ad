//! A run on the fleet, as seen from any machine.

use std::pin::pin;
use std::time::Duration;

use lh_core::{Mail, Mailbox, Record, Report, Result, RunId, Status, Timeline};
use temporalio_client::WorkflowGetResultOptions;
use tokio::time::timeout;

use crate::Fleet;
use crate::fleet::{refused, workflow_id};
use crate::workflow::RunWorkflow;

const LEDGER_POLL: Duration = Duration::from_millis(500);

/// Watches and steers a run on the fleet. Dropping it lets the run go on.
///
/// Words go to the run's inbox in the store, and a signal tells its workflow of them.
#[derive(Clone, Debug)]
pub struct RemoteRun {
    fleet: Fleet,
    run: RunId,
    first_position: u64,
}

impl RemoteRun {
    pub(crate) fn new(fleet: Fleet, run: RunId, first_position: u64) -> Self {
        Self { fleet, run, first_position }
    }

    /// The run. Its workflow's id is `longhorizon-RUN`.
    pub fn run(&self) -> &RunId {
        &self.run
    }

    /// As [`Mailbox::tell`].
    pub async fn tell(&self, text: impl Into<String>) -> Result<()> {
        self.mailbox().tell(text).await?;
        self.fleet.signal(&self.run).await
    }

    /// As [`Mailbox::answer`].
    pub async fn answer(&self, text: impl Into<String>) -> Result<()> {
        self.mailbox().answer(text).await?;
        self.fleet.signal(&self.run).await
    }

    /// As [`Mailbox::deliver`].
    pub async fn deliver(&self, name: impl Into<String>, data: impl Into<String>) -> Result<()> {
        self.mailbox().deliver(name, data).await?;
        self.fleet.signal(&self.run).await
    }

    /// As [`Mailbox::pause`].
    pub async fn pause(&self) -> Result<()> {
        self.mailbox().pause().await?;
        self.fleet.signal(&self.run).await
    }

    /// As [`Mailbox::stop`]. Cancelling the workflow does the same.
    pub async fn stop(&self) -> Result<()> {
        self.mailbox().stop().await?;
        self.fleet.signal(&self.run).await
    }

    /// Waits for the run to end, or to ask a question. Its workflow then stays open for the answer.
    ///
    /// # Errors
    /// If the workflow failed, as when no worker could take the run. It can then be resumed.
    pub async fn finish(&self) -> Result<Report> {
        self.follow(|_| {}).await
    }

    /// As [`finish`](Self::finish), and shows `visit` each record since the start or resume.
    pub async fn follow(&self, mut visit: impl FnMut(&Record)) -> Result<Report> {
        let (store, run) = (&*self.fleet.store, &self.run);
        let workflow = self.fleet.client.get_workflow_handle::<RunWorkflow>(workflow_id(run));
        let mut result = pin!(workflow.get_result(WorkflowGetResultOptions::default()));
        let mut timeline = Timeline::begin(store, run).await?;
        loop {
            let closed = timeout(LEDGER_POLL, &mut result).await.ok();
            let news = |record: &Record, _: &_| {
                if record.position() >= self.first_position {
                    visit(record);
                }
            };
            timeline.catch_up(store, news).await?;
            let state = timeline.state();
            let is_asking = matches!(state.ending(), Some((Status::Waiting, _)))
                && store.inbox(run, state.mail_taken()).await?.iter().all(Mail::is_event);
            if closed.transpose().map_err(refused)?.is_some() || is_asking {
                return Ok(Report::new(state));
            }
        }
    }

    fn mailbox(&self) -> Mailbox {
        Mailbox::new(self.fleet.store.clone(), self.run.clone())
    }
}
