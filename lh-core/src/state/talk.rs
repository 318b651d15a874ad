use std::collections::VecDeque;
use std::sync::Arc;

use crate::{Topic, UserMessage, excerpt};

const MAX_SHOWN_BYTES: usize = 12 * 1024;
const MAX_SHOWN_MESSAGES: usize = 50;
const MAX_QUESTION_BYTES: usize = 1000;
const YES: [&str; 10] = ["y", "yes", "ok", "agree", "confirm", "是", "是的", "好", "同意", "确认"];
const NO: [&str; 5] = ["n", "no", "否", "不", "不同意"];

/// What the user has said, and what they have been asked.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Talk {
    pub(super) recent: VecDeque<UserMessage>,
    pub(super) folded: usize,
    pub(super) taken: u64,
    pub(super) question: Option<Question>,
    pub(super) consent: Option<(Topic, bool)>,
    /// A message has arrived that no plan has taken into account.
    pub(super) unplanned: bool,
    /// The run has been finished once, so a message is a follow-up.
    pub(super) finished: bool,
    pub(super) follow_up: bool,
    /// A check was added since the run was last complete.
    pub(super) new_check: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Question {
    pub(super) text: Arc<str>,
    /// `None` for the planner's own questions.
    pub(super) topic: Option<Topic>,
}

impl Talk {
    /// Takes a message, and tells whether it adds to the goal. A bare yes or no to the engine does not.
    pub(super) fn hear(&mut self, text: &Arc<str>) -> bool {
        self.taken += 1;
        let question = self.question.take();
        if let Some(topic) = question.as_ref().and_then(|question| question.topic) {
            let word = text.trim().trim_end_matches(['.', '!', '。', '！']).to_lowercase();
            let agreed = YES.contains(&word.as_str());
            self.consent = Some((topic, agreed));
            if agreed || NO.contains(&word.as_str()) {
                return false;
            }
        }
        let question = question.map(|question| excerpt(&question.text, MAX_QUESTION_BYTES).into());
        self.recent.push_back(UserMessage { text: text.clone(), question });
        while self.recent.len() > MAX_SHOWN_MESSAGES || self.bytes_before_latest() > MAX_SHOWN_BYTES
        {
            self.recent.pop_front();
            self.folded += 1;
        }
        self.unplanned = true;
        if std::mem::take(&mut self.finished) {
            self.follow_up = true;
        }
        true
    }

    pub(super) fn consent_to(&self, topic: Topic) -> Option<bool> {
        self.consent.and_then(|(about, agreed)| (about == topic).then_some(agreed))
    }

    pub(super) fn settle(&mut self, topic: Topic) {
        self.consent.take_if(|(about, _)| *about == topic);
        self.question.take_if(|question| question.topic == Some(topic));
    }

    fn bytes_before_latest(&self) -> usize {
        let size =
            |message: &UserMessage| message.text.len() + message.question().map_or(0, str::len);
        self.recent.iter().rev().skip(1).map(size).sum()
    }
}
