//! The rules by which a ledger of format 1 is read. Never change them.
//!
//! Format 1 recorded no rulings, so they are worked out again as the version that wrote it did.
//! `policy` began as a copy of these rules, and is free to differ. Both read `sighting.rs`.

use super::{Attempt, Phase, Sighting, State, acts_unseen};
use crate::ledger::{Answer, BaseMove, Repairs, Rulings, StepsMove};
use crate::{DefectKind, Event, Outcome, Scope, Status, Topic, Verdict};

const YES: &[&str] = &[
    "y", "yes", "ok", "okay", "sure", "agree", "confirm", "approve", "approved", "always", "是",
    "是的", "好", "好的", "可以", "同意", "确认", "批准", "总是",
];
const ALWAYS: [&str; 2] = ["always", "总是"];
const COURTESIES: &[&str] = &["go", "ahead", "do", "it", "please", "thanks", "请", "继续", "谢谢"];
const DOUBT: [&str; 7] = ["but", "not", "no", "don't", "except", "但是", "不"];
const NO: &[&str] =
    &["n", "no", "deny", "否", "不", "不同意", "不可以", "不批准", "不行", "不要", "拒绝"];

/// `state` is the one before `event`.
pub(super) fn rulings(state: &State, event: &Event) -> Rulings {
    let mut rulings = Rulings::default();
    let one_more = Some(state.progress.idle().saturating_add(1));
    let attempt = state.plan.attempt();
    match event {
        Event::Message { text, sent_at } => {
            let topic = state.conversation.topic_answered(*sent_at);
            rulings.answer = topic.map(|topic| answer(topic, text));
            if !rulings.answer.is_some_and(|answer| answer.is_bare) {
                rulings.idle = Some(0);
            }
        }
        Event::Resumed { .. } if matches!(state.ending, Some((Status::Stalled, _))) => {
            rulings.idle = Some(0);
        }
        Event::Amended { .. } => rulings.idle = one_more,
        Event::Denied { .. } if attempt.is_none() => rulings.idle = one_more,
        Event::Checked { scope: None, checks } => {
            let has_slipped =
                checks.user.iter().any(|it| !it.is_pass() && state.ratchet.holds(it.command()));
            if has_slipped && state.files.has_base_from_crash() {
                rulings.base = Some(BaseMove::BeforeCrash);
            }
        }
        Event::Adopted { .. } => return adopted(state),
        Event::Unjudged => {
            if let Some(attempt) = attempt {
                return step_kept(state, attempt, None);
            }
        }
        Event::Judged { scope, verdict, snapshot }
            if snapshot.as_ref() == state.files.current() =>
        {
            match (scope, attempt) {
                (Scope::Step, Some(attempt)) if verdict.is_pass() => {
                    return step_kept(state, attempt, Some(verdict));
                }
                (Scope::Step, Some(attempt)) => return step_failed(state, attempt, verdict),
                (Scope::Goal, _) if verdict.is_pass() => rulings.base = Some(BaseMove::Accept),
                (Scope::Goal, _) if !state.plan.has_new_work() => rulings.idle = one_more,
                _ => {}
            }
        }
        _ => {}
    }
    rulings
}

fn adopted(state: &State) -> Rulings {
    let plan = &state.plan;
    let has_unjudged_work = plan.is_mid_step() || state.files.accepted() != state.files.current();
    let is_cut_short = plan.is_mid_step() && !plan.has_ended_attempt();
    let keeps_steps = is_cut_short || plan.queue().front().is_some_and(|step| step.is_subtask());
    Rulings {
        base: Some(if has_unjudged_work { BaseMove::Advance } else { BaseMove::Accept }),
        steps: (!keeps_steps).then_some(StepsMove::Drop),
        ..Rulings::default()
    }
}

fn step_kept(state: &State, attempt: &Attempt, pass: Option<&Verdict>) -> Rulings {
    let step = attempt.step();
    let snapshot = state.files.current();
    let is_new = |sighting| !state.progress.has_seen(sighting);
    let has_other_news = match pass {
        Some(pass) => {
            !attempt.has_changed_files() && is_new(Sighting::of_pass(step, snapshot, pass))
        }
        None => acts_unseen(step, snapshot) && is_new(Sighting::of_claim(attempt)),
    };
    let has_new_name = step.names().any(|name| !state.facts.finished().contains_key(name));
    let has_advanced = has_new_files(state, attempt) || has_other_news || has_new_name;
    let is_last = step.is_last()
        && state.plan.queue().is_empty()
        && !state.conversation.has_unplanned_message();
    Rulings {
        idle: Some(if has_advanced { 0 } else { state.progress.idle().saturating_add(1) }),
        base: Some(BaseMove::Accept),
        steps: is_last.then_some(StepsMove::Finish),
        ..Rulings::default()
    }
}

fn step_failed(state: &State, attempt: &Attempt, verdict: &Verdict) -> Rulings {
    let is_vetoed = matches!(attempt.phase(), Phase::Vetoed(_));
    if attempt.was_interrupted() && attempt.protected_changes().is_empty() && !is_vetoed {
        return Rulings { steps: Some(StepsMove::Retry), ..Rulings::default() };
    }
    let step = attempt.step();
    let is_regression = verdict.blocks_on(DefectKind::Regression);
    let changed_protected = verdict.blocks_on(DefectKind::ProtectedPath);
    let keeps_work = step.is_subtask() && !is_regression && !changed_protected;
    let has_failed = verdict.outcome() == Outcome::Fail;

    let mut repairs = state.progress.repairs();
    if keeps_work || state.files.current() == state.files.base() {
        repairs = Repairs::default();
    } else if has_failed {
        let blocking = || verdict.defects().iter().filter(|defect| defect.is_blocking());
        if blocking().next().is_none() || blocking().any(|it| it.kind() != DefectKind::PlannerCheck)
        {
            repairs.failures = repairs.failures.saturating_add(1);
        }
        repairs.regressions = if is_regression { repairs.regressions.saturating_add(1) } else { 0 };
        repairs.changed_protected |= changed_protected;
    }
    let is_old_failure = has_failed && state.progress.has_seen(Sighting::of_failure(step, verdict));
    let has_advanced = has_new_files(state, attempt) && !is_old_failure;
    Rulings {
        idle: Some(if has_advanced { 0 } else { state.progress.idle().saturating_add(1) }),
        base: keeps_work.then_some(BaseMove::Accept),
        steps: (!step.is_subtask()).then_some(StepsMove::Drop),
        repairs: Some(repairs),
        ..Rulings::default()
    }
}

fn has_new_files(state: &State, attempt: &Attempt) -> bool {
    attempt.has_changed_files()
        && !state.progress.has_seen(Sighting::of_files(state.files.current()))
}

fn answer(topic: Topic, text: &str) -> Answer {
    let text = text.to_lowercase();
    let is_break = |letter: char| !letter.is_alphanumeric() && letter != '\'';
    let words: Vec<&str> = text.split(is_break).flat_map(split_chinese).collect();
    let (first, rest) = words.split_first().unwrap_or((&"", &[]));
    let is_doubt = |word: &&str| {
        DOUBT.iter().any(|doubt| word == doubt || (!doubt.is_ascii() && word.contains(doubt)))
    };
    let is_yes = YES.contains(first) && !text.contains(['?', '？']) && !rest.iter().any(is_doubt);
    let is_no = NO.contains(first);
    let adds_nothing = rest.iter().all(|word| COURTESIES.contains(word) || YES.contains(word));
    let is_bare = (is_yes || is_no) && adds_nothing;
    let consent = if is_yes && (is_bare || topic != Topic::Approval) {
        Some(true)
    } else if is_no || topic == Topic::Amendment {
        Some(false)
    } else {
        None
    };
    Answer { consent, always: ALWAYS.iter().any(|word| text.contains(word)), is_bare }
}

fn split_chinese(letters: &str) -> Vec<&str> {
    let known = [YES, NO, COURTESIES].concat();
    let mut words = Vec::new();
    let mut rest = letters;
    while !rest.is_empty() {
        let starts = known.iter().filter(|word| !word.is_ascii() && rest.starts_with(**word));
        let Some(word) = starts.max_by_key(|word| word.len()) else { return vec![letters] };
        words.push(*word);
        rest = &rest[word.len()..];
    }
    words
}
