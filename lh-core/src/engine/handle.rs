use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tracing::Instrument;

use super::updates::STORE_POLL;
use super::{Driver, Mailbox, Report, Runs, Updates};
use crate::context::{Feed, Publisher, RunContext};
use crate::patience::patiently;
use crate::sync::lock;
use crate::{ContextStore, Error, ErrorKind, Executor, Planner, Result, RunId, Status, Verifier};

/// The line between a run's controls and its driver.
#[derive(Default)]
pub(super) struct Switchboard {
    bell: Notify,
    halt: Mutex<Option<Status>>,
    attended: AtomicBool,
    suspending: AtomicBool,
}

impl Switchboard {
    pub(super) async fn rung(&self) {
        self.bell.notified().await;
    }

    /// A person's pause or stop outranks a suspension, so that no restart takes the run up again.
    pub(super) fn halt(&self) -> Option<Status> {
        self.asked_halt().or(self.is_suspending().then_some(Status::Suspended))
    }

    /// A pause or a stop.
    pub(super) fn asked_halt(&self) -> Option<Status> {
        *lock(&self.halt)
    }

    pub(super) fn is_suspending(&self) -> bool {
        self.suspending.load(Ordering::SeqCst)
    }

    pub(super) fn is_attended(&self) -> bool {
        self.attended.load(Ordering::SeqCst)
    }
}

/// Watches and steers a run from any task. A [`RunHandle`] dereferences to one, and clones are cheap.
#[derive(Clone)]
pub struct Control {
    mailbox: Mailbox,
    switchboard: Arc<Switchboard>,
    feed: Option<Feed>,
    first_position: u64,
}

impl Control {
    pub(super) fn new(
        shared: &RunContext,
        switchboard: Arc<Switchboard>,
        first_position: u64,
    ) -> Self {
        Self {
            mailbox: Mailbox { run: shared.run.clone(), store: shared.store.clone() },
            switchboard,
            feed: shared.updates.as_ref().map(Publisher::feed),
            first_position,
        }
    }

    /// The run.
    pub fn run(&self) -> &RunId {
        &self.mailbox.run
    }

    /// Every record since this start or resume, and live progress, until the run is over.
    pub fn updates(&self) -> Updates {
        let Mailbox { store, run } = self.mailbox.clone();
        Updates::new(self.feed.as_ref(), store, run, self.first_position)
    }

    /// As [`Mailbox::tell`], and taken at once.
    pub async fn tell(&self, text: impl Into<String>) -> Result<()> {
        self.mailbox.tell(text).await.inspect(|()| self.switchboard.bell.notify_one())
    }

    /// As [`Mailbox::answer`], and taken at once.
    pub async fn answer(&self, text: impl Into<String>) -> Result<()> {
        self.mailbox.answer(text).await.inspect(|()| self.switchboard.bell.notify_one())
    }

    /// As [`Mailbox::deliver`], and taken at once.
    pub async fn deliver(&self, name: impl Into<String>, data: impl Into<String>) -> Result<()> {
        self.mailbox.deliver(name, data).await.inspect(|()| self.switchboard.bell.notify_one())
    }

    /// Lets the call under way finish, and then ends the run as `paused`.
    pub fn pause(&self) {
        lock(&self.switchboard.halt).get_or_insert(Status::Paused);
        self.switchboard.bell.notify_one();
    }

    /// Stores a pause or stop that the run has had no time to record, so that no restart takes it up.
    pub(super) async fn store_halt(&self) {
        if let Some(status) = self.switchboard.asked_halt()
            && let Err(error) = patiently(|| self.mailbox.halt(status)).await
        {
            tracing::warn!(%error, run = %self.run(), "a request to stop was not stored");
        }
    }

    pub(super) fn suspend(&self) {
        self.switchboard.suspending.store(true, Ordering::SeqCst);
        self.switchboard.bell.notify_one();
    }

    /// Cuts the call under way short, and ends the run as `interrupted`. One that is
    /// `waiting` has ended already: it is freed, and keeps its question for a resume.
    pub fn stop(&self) {
        *lock(&self.switchboard.halt) = Some(Status::Interrupted);
        self.switchboard.bell.notify_one();
    }
}

impl fmt::Debug for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Control").field("run", self.run()).finish_non_exhaustive()
    }
}

/// A run in the background. Dropping the handle lets the run go on.
///
/// While the handle is held, a run that asks a question stays open for the
/// [`answer`](Control::answer). Subscribers see it end as `waiting`, and then resume.
///
/// A service puts its runs in a [`RunPool`](crate::RunPool), which finds their controls and suspends
/// them at shutdown.
#[derive(Debug)]
pub struct RunHandle {
    control: Control,
    /// The report is boxed, or every live run would keep room for one.
    task: JoinHandle<Result<Box<Report>>>,
}

impl RunHandle {
    pub(super) fn spawn<P, E, V, S>(driver: Box<Driver<P, E, V, S>>) -> Self
    where
        P: Planner + 'static,
        E: Executor + 'static,
        V: Verifier + 'static,
        S: ContextStore + 'static,
    {
        driver.switchboard.attended.store(true, Ordering::SeqCst);
        // Made here, so that it lies within the caller's span.
        let span = driver.span();
        Self {
            control: driver.control(),
            task: tokio::spawn(driver.run().instrument(span).map(Box::new).map(Ok)),
        }
    }

    /// A handle on a run that has ended, or that someone else is working on.
    pub(super) fn follow(store: Arc<dyn ContextStore>, run: RunId) -> Self {
        let mailbox = Mailbox { store, run };
        let switchboard = Arc::<Switchboard>::default();
        let task = tokio::spawn(relay(mailbox.clone(), switchboard.clone()));
        Self { control: Control { mailbox, switchboard, feed: None, first_position: 0 }, task }
    }

    /// A control that other tasks can keep.
    pub fn control(&self) -> Control {
        self.control.clone()
    }

    /// Waits for the run to end. No answer can come through this handle any more, so a question
    /// ends the run as `waiting`.
    ///
    /// # Errors
    /// If the runtime is shut down first, or a run that is owned elsewhere cannot be read.
    pub async fn finish(mut self) -> Result<Report> {
        self.leave();
        (&mut self.task)
            .await
            .map_err(|error| Error::other(format!("the run's task was lost: {error}")))?
            .map(|report| *report)
    }

    fn leave(&self) {
        self.control.switchboard.attended.store(false, Ordering::SeqCst);
        self.control.switchboard.bell.notify_one();
    }
}

/// Passes a handle's pause or stop on to the run's owner, and waits for the run's ending.
async fn relay(mailbox: Mailbox, switchboard: Arc<Switchboard>) -> Result<Box<Report>> {
    let runs = Runs::sharing(mailbox.store.clone());
    loop {
        let is_wanted = Arc::strong_count(&switchboard) > 1;
        let halt = lock(&switchboard.halt).take();
        if let Some(status) = halt {
            mailbox.halt(status).await?;
        }
        if !is_wanted {
            return Err(Error::new(ErrorKind::Cancelled, "nobody waits for the run any more"));
        }
        if let Some(report) = patiently(|| runs.report(&mailbox.run)).await? {
            return Ok(Box::new(report));
        }
        let _ = tokio::time::timeout(STORE_POLL, switchboard.rung()).await;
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
