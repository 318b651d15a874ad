//! What the user has said, and what they have been asked.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::ledger::Answer;
use crate::{Topic, UserMessage, excerpt};

const MAX_SHOWN_BYTES: usize = 12 * 1024;
const MAX_SHOWN_MESSAGES: usize = 50;
const MAX_QUESTION_BYTES: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Conversation {
    recent: VecDeque<UserMessage>,
    folded: usize,
    mail_taken: u64,
    question: Option<Question>,
    /// A yes or a no that has not been acted on.
    consent: Option<(Topic, bool)>,
    consent_is_lasting: bool,
    has_unplanned_message: bool,
    /// The run has been finished once, so a message is a follow-up.
    was_finished: bool,
    has_follow_up: bool,
    has_new_check: bool,
}

#[derive(Clone, Debug, PartialEq)]
struct Question {
    text: Arc<str>,
    /// `None` for the planner's own questions.
    topic: Option<Topic>,
    /// The ledger's length once it was asked.
    asked_at: u64,
}

impl Conversation {
    /// The messages that briefs show.
    pub(crate) fn recent(&self) -> &VecDeque<UserMessage> {
        &self.recent
    }

    /// How many earlier messages briefs leave to the history.
    pub(crate) fn folded(&self) -> usize {
        self.folded
    }

    pub(super) fn mail_taken(&self) -> u64 {
        self.mail_taken
    }

    pub(super) fn question(&self) -> Option<&str> {
        self.question.as_ref().map(|question| &*question.text)
    }

    pub(super) fn question_topic(&self) -> Option<Topic> {
        self.question.as_ref()?.topic
    }

    /// The topic of the engine's question that a message answers, given the ledger's length when it
    /// was sent. What was sent before a question is no answer to it.
    pub(crate) fn topic_answered(&self, sent_at: u64) -> Option<Topic> {
        self.question.as_ref().filter(|question| question.asked_at <= sent_at)?.topic
    }

    pub(crate) fn consent_to(&self, topic: Topic) -> Option<bool> {
        let (about, agreed) = self.consent?;
        (about == topic).then_some(agreed)
    }

    /// Whether the latest consent stands for the rest of the run.
    pub(super) fn consent_is_lasting(&self) -> bool {
        self.consent_is_lasting
    }

    /// Whether a message has arrived that no plan has taken into account.
    pub(crate) fn has_unplanned_message(&self) -> bool {
        self.has_unplanned_message
    }

    /// Whether a message has come after the run finished, and it has not been complete since.
    pub(crate) fn has_follow_up(&self) -> bool {
        self.has_follow_up
    }

    /// Whether a check was added since the run was last complete.
    pub(crate) fn has_new_check(&self) -> bool {
        self.has_new_check
    }

    pub(super) fn take_mail(&mut self) {
        self.mail_taken += 1;
    }

    /// A fork has an inbox of its own.
    pub(super) fn begin_new_inbox(&mut self) {
        self.mail_taken = 0;
    }

    pub(super) fn ask(&mut self, text: &str, topic: Option<Topic>, asked_at: u64) {
        self.question = Some(Question { text: text.into(), topic, asked_at });
    }

    /// Takes a message. Any question is closed, and is asked again if it still stands.
    pub(super) fn hear(&mut self, text: &Arc<str>, sent_at: u64, answer: Option<Answer>) {
        if let (Some(topic), Some(answer)) = (self.topic_answered(sent_at), answer) {
            self.consent = answer.consent.map(|agreed| (topic, agreed));
            self.consent_is_lasting = answer.always;
        }
        let answered = self.question.take().filter(|question| question.asked_at <= sent_at);
        if answer.is_some_and(|answer| answer.is_bare) {
            return;
        }
        let question = answered.map(|question| excerpt(&question.text, MAX_QUESTION_BYTES).into());
        self.recent.push_back(UserMessage { text: text.clone(), question });
        while self.recent.len() > MAX_SHOWN_MESSAGES || self.bytes_before_latest() > MAX_SHOWN_BYTES
        {
            self.recent.pop_front();
            self.folded += 1;
        }
        self.has_unplanned_message = true;
        if self.was_finished {
            self.was_finished = false;
            self.has_follow_up = true;
        }
    }

    /// Notes an answer that a verifier gave in the user's place.
    pub(super) fn give_consent(&mut self, topic: Topic, agreed: bool) {
        self.consent = Some((topic, agreed));
    }

    /// Drops the question and the answer about a topic that no longer needs them.
    pub(super) fn settle(&mut self, topic: Topic) {
        self.consent.take_if(|(about, _)| *about == topic);
        self.question.take_if(|question| question.topic == Some(topic));
    }

    pub(super) fn note_plan(&mut self) {
        self.has_unplanned_message = false;
    }

    pub(super) fn note_new_check(&mut self) {
        self.has_new_check = true;
    }

    pub(super) fn finish(&mut self, is_verified: bool) {
        self.was_finished = true;
        if is_verified {
            self.has_follow_up = false;
            self.has_new_check = false;
        }
    }

    fn bytes_before_latest(&self) -> usize {
        let size =
            |message: &UserMessage| message.text.len() + message.question().map_or(0, str::len);
        self.recent.iter().rev().skip(1).map(size).sum()
    }
}
