//! Reads a yes or a no in the user's answer, in English or Chinese.

use crate::Topic;
use crate::ledger::Answer;

const YES: &[&str] = &[
    "y", "yes", "ok", "okay", "sure", "agree", "confirm", "approve", "approved", "always", "是",
    "是的", "好", "好的", "可以", "同意", "确认", "批准", "总是", "行",
];
const ALWAYS: [&str; 2] = ["always", "总是"];
/// Words that add nothing to a yes or a no.
const COURTESIES: &[&str] = &[
    "go", "ahead", "do", "it", "please", "thanks", "thank", "you", "continue", "请", "继续", "谢谢",
];
/// Words that ask for nothing, and agree to nothing either.
const PLEASANTRIES: &[&str] =
    &["on", "looks", "good", "great", "nice", "fine", "lgtm", "keep", "going", "work"];
/// After a no, these make an idiom that is no refusal.
const UNTROUBLED: [&str; 3] = ["problem", "worries", "objection"];
/// Words that take back a yes which comes before them.
const DOUBT: [&str; 7] = ["but", "not", "no", "don't", "except", "但是", "不"];
const NO: &[&str] =
    &["n", "no", "deny", "否", "不", "不同意", "不可以", "不批准", "不行", "不要", "拒绝"];

/// What `text` says to a question about `topic`.
pub(super) fn read(topic: Topic, text: &str) -> Answer {
    let text = text.to_lowercase();
    let words = words_of(&text);
    let mut consent = opening(&words, text.contains(['?', '？']));
    let adds_nothing = |word: &&str| COURTESIES.contains(word) || YES.contains(word);
    // A sign such as 🚫 says something too.
    let is_plain = |letter: char| {
        letter.is_ascii() || letter.is_alphanumeric() || "，。！、；　…’👍".contains(letter)
    };
    let is_bare =
        consent.is_some() && words.iter().skip(1).all(adds_nothing) && text.chars().all(is_plain);

    // A yes that goes on to say more may mean anything: "ok, restore them" is a no.
    if consent == Some(true) && !is_bare {
        consent = None;
    }
    // Leaving the contract as it is harms nothing. Files and steps are never settled on a guess,
    // so an unclear answer about them is asked for again.
    if topic == Topic::Amendment && consent.is_none() {
        consent = Some(false);
    }
    Answer { consent, always: ALWAYS.iter().any(|word| text.contains(word)), is_bare }
}

/// Reads a message that answers no question of the engine's. It is an answer, and so no
/// requirement, if it has nothing but a yes, a no and courtesies, or if it meets the planner's
/// question with a yes or a no.
pub(super) fn read_remark(text: &str, answers_planner: bool) -> Option<Answer> {
    let text = text.to_lowercase();
    let words = words_of(&text);
    let is_known =
        |word: &&str| [YES, NO, COURTESIES, PLEASANTRIES].iter().any(|list| list.contains(word));
    let is_bare = words.iter().all(is_known);
    let consent = opening(&words, false);
    let is_answer = is_bare || (answers_planner && consent.is_some());
    is_answer.then_some(Answer { consent, always: false, is_bare })
}

fn words_of(text: &str) -> Vec<&str> {
    let is_break = |letter: char| !letter.is_alphanumeric() && letter != '\'';
    text.split(is_break).flat_map(split_chinese).collect()
}

/// The yes or no that an answer begins with.
fn opening(words: &[&str], is_question: bool) -> Option<bool> {
    let (first, rest) = words.split_first()?;
    if NO.contains(first) {
        let is_idiom = rest.first().is_some_and(|next| UNTROUBLED.contains(next));
        return if is_idiom { None } else { Some(false) };
    }
    if YES.contains(first) && !is_question && !rest.iter().any(|word| is_doubt(word)) {
        return Some(true);
    }
    None
}

/// A Chinese doubt counts inside a longer run of letters too.
fn is_doubt(word: &str) -> bool {
    DOUBT.iter().any(|doubt| word == *doubt || (!doubt.is_ascii() && word.contains(doubt)))
}

/// Chinese has no spaces, so a run of letters that is made of known words is taken as those.
fn split_chinese(letters: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut rest = letters;
    while !rest.is_empty() {
        let known = YES.iter().chain(NO).chain(COURTESIES);
        let starts = known.filter(|word| !word.is_ascii() && rest.starts_with(**word));
        let Some(word) = starts.max_by_key(|word| word.len()) else { return vec![letters] };
        words.push(*word);
        rest = &rest[word.len()..];
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    const AGREED: Option<bool> = Some(true);
    const REFUSED: Option<bool> = Some(false);
    const UNCLEAR: Option<bool> = None;

    #[test]
    fn an_answer_is_read_by_its_topic() {
        // The answer, whether it is bare, and then its reading about a step, files and the contract.
        let table = [
            ("yes", true, [AGREED, AGREED, AGREED]),
            ("  OK, go ahead! ", true, [AGREED, AGREED, AGREED]),
            ("好的请继续", true, [AGREED, AGREED, AGREED]),
            ("no", true, [REFUSED, REFUSED, REFUSED]),
            ("No thanks.", true, [REFUSED, REFUSED, REFUSED]),
            ("不同意", true, [REFUSED, REFUSED, REFUSED]),
            ("no, use the staging server", false, [REFUSED, REFUSED, REFUSED]),
            ("yes, and add a test", false, [UNCLEAR, UNCLEAR, REFUSED]),
            ("ok, restore them", false, [UNCLEAR, UNCLEAR, REFUSED]),
            ("好，恢复它们", false, [UNCLEAR, UNCLEAR, REFUSED]),
            ("yes but not today", false, [UNCLEAR, UNCLEAR, REFUSED]),
            ("好，但是先备份", false, [UNCLEAR, UNCLEAR, REFUSED]),
            ("行", true, [AGREED, AGREED, AGREED]),
            ("yes 🚫", false, [UNCLEAR, UNCLEAR, REFUSED]),
            ("no problem", false, [UNCLEAR, UNCLEAR, REFUSED]),
            ("ok?", false, [UNCLEAR, UNCLEAR, REFUSED]),
            ("好像不对", false, [UNCLEAR, UNCLEAR, REFUSED]),
            ("yesterday's was fine", false, [UNCLEAR, UNCLEAR, REFUSED]),
            ("...", false, [UNCLEAR, UNCLEAR, REFUSED]),
        ];
        for (text, is_bare, readings) in table {
            let topics = [Topic::Approval, Topic::ProtectedFiles, Topic::Amendment];
            for (topic, consent) in topics.into_iter().zip(readings) {
                let expected = Answer { consent, always: false, is_bare };
                assert_eq!(read(topic, text), expected, "{text:?} about {topic:?}");
            }
        }
    }

    #[test]
    fn always_is_a_yes_that_lasts() {
        for text in ["always", "Yes, always", "总是", "是，总是"] {
            let expected = Answer { consent: AGREED, always: true, is_bare: true };
            assert_eq!(read(Topic::Approval, text), expected, "{text:?}");
        }
    }
}
