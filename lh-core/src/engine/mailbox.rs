use std::fmt;
use std::sync::Arc;

use crate::state::MAX_UNCLAIMED_EVENTS;
use crate::{ContextStore, Error, Goal, Mail, Result, RunId, State, Status, validate_event_name};

/// Briefs show each message whole until a role has worked from it, so only so much may be waiting.
const MAX_WAITING_BYTES: usize = 256 * 1024;
/// A shorter message is let through without reading the ledger to measure what is waiting.
const SHORT_BYTES: usize = 1024;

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
    /// If it is empty or longer than [`Goal::MAX_MESSAGE_BYTES`], or if it is over 1 KiB and would
    /// leave more than 256 KiB of messages that no role has seen.
    pub async fn tell(&self, text: impl Into<String>) -> Result<()> {
        let text = text.into();
        self.check_room_for(&text).await?;
        self.send(text, self.length().await?).await
    }

    /// As [`tell`](Self::tell), but it answers no question, so it can approve nothing. Use it for
    /// words that do not come from the run's owner.
    pub async fn remark(&self, text: impl Into<String>) -> Result<()> {
        let text = text.into();
        self.check_room_for(&text).await?;
        // It is dated before every question.
        self.send(text, 0).await
    }

    async fn check_room_for(&self, text: &str) -> Result<()> {
        if text.len() <= SHORT_BYTES {
            return Ok(());
        }
        Goal::validate_message(text)?;
        let state = State::load(&*self.store, &self.run).await?;
        let mut waiting = state.conversation().unshown_bytes();
        for mail in self.store.inbox(&self.run, state.mail_taken()).await? {
            if let Mail::Message { text, .. } = mail {
                waiting += text.len();
            }
        }
        if waiting + text.len() <= MAX_WAITING_BYTES {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "{waiting} bytes of messages are waiting for run {}, and the limit is {MAX_WAITING_BYTES}: \
             send this after its next step, or put the detail in a file and name that file",
            self.run
        )))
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
        let state = State::load(&*self.store, &self.run).await?;
        self.answer_as_of(&state, text).await
    }

    /// Answers the question that is open in `state`, and never one that the run has asked since.
    ///
    /// # Errors
    /// As [`answer`](Self::answer) does.
    pub async fn answer_as_of(&self, state: &State, text: impl Into<String>) -> Result<()> {
        self.check_awaits_answer(state).await?;
        self.send(text.into(), state.position()).await
    }

    /// Checks that the run, in `state`, has an open question with no answer on its way. Use it
    /// before you answer by [resuming](crate::Resume::with_message).
    ///
    /// # Errors
    /// `Invalid` if it has not.
    pub async fn check_awaits_answer(&self, state: &State) -> Result<()> {
        let run = &self.run;
        let unread = self.store.inbox(run, state.mail_taken()).await?;
        match (state.question(), unread.iter().any(|mail| matches!(mail, Mail::Message { .. }))) {
            (Some(_), false) => Ok(()),
            (Some(_), true) => Err(Error::invalid(format!("run {run} has its answer already"))),
            (None, _) => Err(Error::invalid(format!(
                "run {run} has asked no question: use `tell` for a message"
            ))),
        }
    }

    /// Delivers an event, which ends [a wait for it](crate::Wait::for_event), now or later. Its
    /// `data` reaches the roles as untrusted, and is no requirement.
    ///
    /// # Errors
    /// If the name has more than 100 bytes or other letters than those of a path, the data is longer
    /// than [`Goal::MAX_MESSAGE_BYTES`], or the run has 100 events that no wait has taken.
    pub async fn deliver(&self, name: impl Into<String>, data: impl Into<String>) -> Result<()> {
        let name = name.into();
        let data = data.into();
        validate_event_name(&name)?;
        if data.len() > Goal::MAX_MESSAGE_BYTES {
            return Err(Error::invalid(format!(
                "the event's data has {} bytes and the limit is {}: put it in a file and name that file",
                data.len(),
                Goal::MAX_MESSAGE_BYTES
            )));
        }
        let state = State::load(&*self.store, &self.run).await?;
        let unread = self.store.inbox(&self.run, state.mail_taken()).await?;
        let unread = unread.iter().filter(|mail| mail.is_event()).count();
        let unclaimed = state.waits().map_or(0, |waits| waits.unclaimed().count());
        let is_awaited = state.awaited().is_some_and(|it| it.wait().event() == Some(&name));
        if unread + unclaimed >= MAX_UNCLAIMED_EVENTS && !is_awaited {
            return Err(Error::invalid(format!(
                "run {} has {MAX_UNCLAIMED_EVENTS} events that no wait has taken, and is not waiting for `{name}`",
                self.run
            )));
        }
        self.store.post(&self.run, &Mail::Event { name, data }).await
    }

    /// Lets the call under way finish, and then ends the run as `paused`. A later resume ignores it.
    pub async fn pause(&self) -> Result<()> {
        self.halt(Status::Paused).await
    }

    /// Cuts the call under way short, and ends the run as `interrupted`. A later resume ignores it.
    pub async fn stop(&self) -> Result<()> {
        self.halt(Status::Interrupted).await
    }

    pub(super) async fn halt(&self, status: Status) -> Result<()> {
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
