use std::fmt;
use std::sync::Arc;

use crate::{ContextStore, Error, Goal, Mail, Result, RunId, State, Status};

/// Steers a run through its store, from any process. Its owner looks about once a second.
///
/// Everything is durable on return. A pause or stop changes nothing in a run that has ended.
#[derive(Clone)]
pub struct Mailbox {
    pub(super) store: Arc<dyn ContextStore>,
    pub(super) run: RunId,
}

impl Mailbox {
    /// The mailbox of a run in `store`.
    pub fn new(store: impl ContextStore + 'static, run: RunId) -> Self {
        Self { store: Arc::new(store), run }
    }

    /// Adds a message to the goal and the contract, for the very next role call and all after it.
    /// If the run has ended, the next resume takes it.
    ///
    /// # Errors
    /// If it is empty or longer than [`Goal::MAX_MESSAGE_BYTES`].
    pub async fn tell(&self, text: impl Into<String>) -> Result<()> {
        self.send(text.into(), self.length().await?).await
    }

    async fn send(&self, text: String, seen: u64) -> Result<()> {
        Goal::validate_message(&text)?;
        self.store.post(&self.run, &Mail::message(text, seen)).await
    }

    /// Answers the question of a run that is waiting.
    ///
    /// # Errors
    /// As [`tell`](Self::tell) does, and if no question is open. A second `yes` could otherwise
    /// approve something that nobody has seen.
    pub async fn answer(&self, text: impl Into<String>) -> Result<()> {
        let run = &self.run;
        let state = State::load(&*self.store, &self.run).await?;
        let unread = self.store.inbox(run, state.mail_taken()).await?;
        match (state.question(), unread.iter().any(|mail| matches!(mail, Mail::Message { .. }))) {
            (Some(_), false) => self.send(text.into(), state.position()).await,
            (Some(_), true) => Err(Error::invalid(format!("run {run} has its answer already"))),
            (None, _) => Err(Error::invalid(format!(
                "run {run} has asked no question: use `tell` for a message"
            ))),
        }
    }

    /// Lets the call under way finish, and then ends the run as `paused`. A later resume ignores it.
    pub async fn pause(&self) -> Result<()> {
        self.halt(Status::Paused).await
    }

    /// Cuts the call under way short, and ends the run as `interrupted`. A later resume ignores it.
    pub async fn stop(&self) -> Result<()> {
        self.halt(Status::Interrupted).await
    }

    async fn halt(&self, status: Status) -> Result<()> {
        self.store.post(&self.run, &Mail::Halt { status, sent_at: self.length().await? }).await
    }

    async fn length(&self) -> Result<u64> {
        Ok(self.store.entry(&self.run).await?.last()?.position() + 1)
    }
}

impl fmt::Debug for Mailbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mailbox").field("run", &self.run).finish_non_exhaustive()
    }
}
