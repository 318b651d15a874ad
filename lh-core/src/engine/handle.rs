use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use tokio::sync::{Notify, broadcast};
use tokio::task::JoinHandle;

use super::{Mailbox, Report, Updates};
use crate::context::RunContext;
use crate::sync::lock;
use crate::{Error, Result, RunId, Status, Update};

/// The line between a run's controls and its driver.
pub(super) struct Switchboard {
    bell: Notify,
    halt: Mutex<Option<Status>>,
    attended: AtomicBool,
}

impl Switchboard {
    pub(super) fn unattended() -> Self {
        Self { bell: Notify::new(), halt: Mutex::default(), attended: AtomicBool::new(false) }
    }

    pub(super) async fn rung(&self) {
        self.bell.notified().await;
    }

    pub(super) fn halt(&self) -> Option<Status> {
        *lock(&self.halt)
    }

    pub(super) fn is_attended(&self) -> bool {
        self.attended.load(Ordering::SeqCst)
    }
}

/// Steers a run from any task. A [`RunHandle`] dereferences to one, and clones are cheap.
#[derive(Clone)]
pub struct Control {
    mailbox: Mailbox,
    switchboard: Arc<Switchboard>,
}

impl Control {
    /// The run.
    pub fn run(&self) -> &RunId {
        &self.mailbox.run
    }

    /// As [`Mailbox::tell`], and taken at once.
    pub async fn tell(&self, text: impl Into<String>) -> Result<()> {
        self.mailbox.tell(text).await.inspect(|()| self.switchboard.bell.notify_one())
    }

    /// As [`Mailbox::answer`], and taken at once.
    pub async fn answer(&self, text: impl Into<String>) -> Result<()> {
        self.mailbox.answer(text).await.inspect(|()| self.switchboard.bell.notify_one())
    }

    /// Lets the call under way finish, and then ends the run as `paused`.
    pub fn pause(&self) {
        lock(&self.switchboard.halt).get_or_insert(Status::Paused);
        self.switchboard.bell.notify_one();
    }

    /// Cuts the call under way short, and ends the run as `interrupted`.
    pub fn stop(&self) {
        *lock(&self.switchboard.halt) = Some(Status::Interrupted);
        self.switchboard.bell.notify_one();
    }
}

/// A run in the background. Dropping the handle lets the run go on.
///
/// While the handle is held, a run that asks a question stays open for the
/// [`answer`](Control::answer). Subscribers see it end as `waiting`, and then resume.
pub struct RunHandle {
    control: Control,
    task: JoinHandle<Report>,
    updates: Mutex<Option<broadcast::Receiver<Update>>>,
    first_position: u64,
}

impl RunHandle {
    pub(super) fn spawn<F>(
        shared: Arc<RunContext>,
        first_position: u64,
        drive: impl FnOnce(Arc<Switchboard>) -> F,
    ) -> Self
    where
        F: Future<Output = Report> + Send + 'static,
    {
        let switchboard =
            Arc::new(Switchboard { attended: AtomicBool::new(true), ..Switchboard::unattended() });
        Self {
            updates: Mutex::new(shared.updates.as_ref().map(broadcast::Sender::subscribe)),
            task: tokio::spawn(drive(switchboard.clone())),
            control: Control {
                mailbox: Mailbox { run: shared.run.clone(), store: shared.store.clone() },
                switchboard,
            },
            first_position,
        }
    }

    /// A control that other tasks can keep.
    pub fn control(&self) -> Control {
        self.control.clone()
    }

    /// Every record since this start or resume, and live progress, until the run is over.
    pub fn updates(&self) -> Updates {
        // The first subscriber gets the receiver that has listened from the start.
        let mut spare = lock(&self.updates);
        let fresh = spare.as_ref().map(broadcast::Receiver::resubscribe);
        let live = std::mem::replace(&mut *spare, fresh);
        Updates::new(
            live,
            self.control.mailbox.store.clone(),
            self.control.mailbox.run.clone(),
            self.first_position,
        )
    }

    /// Waits for the run to end. No answer can come through this handle any more, so a question
    /// ends the run as `waiting`.
    ///
    /// # Errors
    /// If the runtime is shut down first.
    pub async fn finish(mut self) -> Result<Report> {
        self.leave();
        (&mut self.task)
            .await
            .map_err(|error| Error::other(format!("the run's task was lost: {error}")))
    }

    fn leave(&self) {
        self.control.switchboard.attended.store(false, Ordering::SeqCst);
        self.control.switchboard.bell.notify_one();
    }
}

impl Drop for RunHandle {
    fn drop(&mut self) {
        self.leave();
    }
}

impl std::ops::Deref for RunHandle {
    type Target = Control;

    fn deref(&self) -> &Control {
        &self.control
    }
}
