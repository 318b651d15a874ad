use std::collections::VecDeque;
use std::sync::Arc;

use crate::{Topic, UserMessage, excerpt};

const MAX_SHOWN_BYTES: usize = 12 * 1024;
const MAX_SHOWN_MESSAGES: usize = 50;
const MAX_QUESTION_BYTES: usize = 1000;
const YES: &[&str] = &[
    "y", "yes", "ok", "okay", "sure", "agree", "confirm", "approve", "approved", "always", "是",
    "是的", "好", "好的", "可以", "同意", "确认", "批准", "总是",
];
const ALWAYS: [&str; 2] = ["always", "总是"];
/// Words that add nothing to a yes or a no.
const COURTESIES: &[&str] = &["go", "ahead", "do", "it", "please", "thanks", "请", "继续", "谢谢"];
const DOUBT: [&str; 7] = ["but", "not", "no", "don't", "except", "但是", "不"];
const NO: &[&str] =
    &["n", "no", "deny", "否", "不", "不同意", "不可以", "不批准", "不行", "不要", "拒绝"];

/// What the user has said, and what they have been asked.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Talk {
    pub(super) recent: VecDeque<UserMessage>,
    pub(super) folded: usize,
    pub(super) taken: u64,
    pub(super) question: Option<Question>,
    pub(super) consent: Option<(Topic, bool)>,
    /// That consent stands for the rest of the run.
    pub(super) always: bool,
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
    /// The ledger's length once it was asked.
    pub(super) asked_at: u64,
}

impl Talk {
    /// Takes a message, and tells whether it adds to the goal. A bare yes or no to the engine does not.
    pub(super) fn hear(&mut self, text: &Arc<str>, sent_at: u64) -> bool {
        self.taken += 1;
        // What was sent before a question is no answer to it. If the question still stands, it is asked again.
        let question = self.question.take().filter(|question| question.asked_at <= sent_at);
        if let Some(topic) = question.as_ref().and_then(|question| question.topic) {
            let (consent, is_bare) = read_consent(text);
            // A yes that goes on to say more may not be a yes to the step as it stands.
            let consent = consent.filter(|agreed| is_bare || !agreed || topic != Topic::Approval);
            self.always = ALWAYS.iter().any(|word| text.to_lowercase().contains(word));
            // Files are never restored on a guess: an unclear answer about them is asked for again.
            let unclear = (topic == Topic::Amendment).then_some(false);
            self.consent = consent.or(unclear).map(|agreed| (topic, agreed));
            if is_bare {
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

/// The yes or no that an answer begins with, and whether that is all of it.
fn read_consent(answer: &str) -> (Option<bool>, bool) {
    let answer = answer.to_lowercase();
    let is_break = |letter: char| !letter.is_alphanumeric() && letter != '\'';
    let words: Vec<&str> = answer.split(is_break).flat_map(split_chinese).collect();
    let is_question = answer.contains(['?', '？']);
    let is_doubt = |word: &&str| {
        DOUBT.iter().any(|doubt| word == doubt || (!doubt.is_ascii() && word.contains(doubt)))
    };
    let consent = match words.split_first() {
        Some((first, rest))
            if YES.contains(first) && !is_question && !rest.iter().any(is_doubt) =>
        {
            Some(true)
        }
        Some((first, _)) if NO.contains(first) => Some(false),
        _ => None,
    };
    let adds_nothing = |word: &&str| COURTESIES.contains(word) || YES.contains(word);
    (consent, consent.is_some() && words[1..].iter().all(adds_nothing))
}

/// Chinese has no spaces, so a run of letters that is made of known words is taken as those.
fn split_chinese(letters: &str) -> Vec<&str> {
    let (mut words, mut rest) = (Vec::new(), letters);
    while !rest.is_empty() {
        let known = [YES, NO, COURTESIES].concat();
        let starts = known.into_iter().filter(|word| !word.is_ascii() && rest.starts_with(word));
        let Some(word) = starts.max_by_key(|word| word.len()) else { return vec![letters] };
        words.push(word);
        rest = &rest[word.len()..];
    }
    words
}
