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
    /// How many of the latest messages no executor or verifier has been shown yet.
    unshown: usize,
    mail_taken: u64,
    question: Option<Question>,
    /// A yes or a no that has not been acted on.
    consent: Option<(Topic, bool)>,
    consent_is_lasting: bool,
    has_unplanned_message: bool,
    has_unchecked_request: bool,
    /// A check was added, and no step has run since. It stands for a request that comes with it.
    has_fresh_check: bool,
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

    /// Whether a message has asked for something, and no check was added with it or after it.
    pub(crate) fn has_unchecked_request(&self) -> bool {
        self.has_unchecked_request
    }

    /// The size of the messages that briefs must still show whole.
    pub(crate) fn unshown_bytes(&self) -> usize {
        self.recent.iter().rev().take(self.unshown).map(|message| message.text.len()).sum()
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
        let topic = self.topic_answered(sent_at);
        if let (Some(topic), Some(answer)) = (topic, answer) {
            self.consent = answer.consent.map(|agreed| (topic, agreed));
            self.consent_is_lasting = answer.always;
        }
        let answered = self.question.take().filter(|question| question.asked_at <= sent_at);
        let is_bare = answer.is_some_and(|answer| answer.is_bare);
        if is_bare && topic.is_some() {
            return;
        }
        let question = answered.map(|question| excerpt(&question.text, MAX_QUESTION_BYTES).into());
        self.recent.push_back(UserMessage { text: text.clone(), question });
        self.unshown += 1;
        self.fold();
        self.has_unplanned_message = true;
        if !is_bare && !self.has_fresh_check {
            self.has_unchecked_request = true;
        }
    }

    /// An executor, or the goal's verifier, has worked from a brief.
    pub(super) fn note_shown(&mut self) {
        // That brief lacked a message which has come since.
        if !self.has_unplanned_message {
            self.unshown = 0;
            self.fold();
        }
    }

    /// Leaves the oldest messages to the history, once they have been shown.
    fn fold(&mut self) {
        while self.recent.len() > self.unshown
            && (self.recent.len() > MAX_SHOWN_MESSAGES
                || self.bytes_before_latest() > MAX_SHOWN_BYTES)
        {
            self.recent.pop_front();
            self.folded += 1;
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
        self.has_fresh_check = true;
        self.has_unchecked_request = false;
    }

    /// A check that is older than some work, or than an ending, was not written for a later request.
    pub(super) fn age_checks(&mut self) {
        self.has_fresh_check = false;
    }

    fn bytes_before_latest(&self) -> usize {
        let size =
            |message: &UserMessage| message.text.len() + message.question().map_or(0, str::len);
        self.recent.iter().rev().skip(1).map(size).sum()
    }
}
