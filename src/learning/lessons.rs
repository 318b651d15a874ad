//! Lets a run learn from earlier ones in the same project.
//!
//! Give a harness a [`Learner`] as a hook and wrap its executor in [`Advised`], or switch on
//! [`Settings::lessons`](crate::Settings::lessons).

use std::fmt::Write;
use std::sync::Arc;

pub use lh_memory::lessons::{Lesson, LessonStore};

use crate::redact::Redactor;
use crate::rounds::{self, Round};
use crate::{
    Claim, ContextStore, Error, Executor, Hook, HookContext, Moment, Outcome, Result, Ruling,
    RunId, Status, StepContext, Verdict, async_trait, excerpt,
};

const MAX_PART_BYTES: usize = 240;
const LEAD: &str = "A lesson from an earlier run. It is advice that may be wrong, never a fact:";

/// Shows an executor the lessons that match its step.
#[derive(Clone, Debug)]
pub struct Advised<E> {
    executor: E,
    lessons: LessonStore,
    max_tokens: u64,
}

impl<E: Executor> Advised<E> {
    /// The tokens that lessons may add to a prompt, unless set.
    const DEFAULT_MAX_TOKENS: u64 = 600;

    /// Wraps an executor.
    pub fn new(executor: E, lessons: LessonStore) -> Self {
        Self { executor, lessons, max_tokens: Self::DEFAULT_MAX_TOKENS }
    }

    /// Sets the tokens that lessons may add to a prompt.
    #[must_use]
    pub fn with_max_tokens(self, max_tokens: u64) -> Self {
        Self { max_tokens, ..self }
    }
}

#[async_trait]
impl<E: Executor> Executor for Advised<E> {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        let brief = cx.brief();
        let failure = brief.failures().last().map(|it| it.verdict().to_string());
        let about =
            [cx.step().instruction(), brief.goal().text(), &failure.unwrap_or_default()].join("\n");
        let lessons = self.lessons.recall(cx.run(), cx.round(), &about, self.max_tokens).await;
        // Work goes on without advice.
        let lessons = lessons.inspect_err(|error| cx.note(&error.to_string())).unwrap_or_default();
        let notices = lessons.iter().map(|lesson| format!("{LEAD} {}", lesson.text));
        let brief = notices.fold(brief.clone(), crate::Brief::with_notice);
        self.executor.execute(&cx.with_brief(&brief)).await
    }
}

/// A [`Hook`] that, as a run ends, scores the lessons it was shown and keeps those it has taught.
///
/// It calls no model: a lesson quotes the ledger.
#[derive(Clone)]
pub struct Learner {
    ledgers: Arc<dyn ContextStore>,
    lessons: LessonStore,
}

impl Learner {
    /// A learner for runs that are kept in `ledgers`.
    pub fn new(ledgers: impl ContextStore + 'static, lessons: LessonStore) -> Self {
        Self { ledgers: Arc::new(ledgers), lessons }
    }

    async fn learn(&self, run: &RunId) -> Result<()> {
        let (_, rounds) = rounds::read(&*self.ledgers, run).await?;
        let passes = rounds.iter().filter_map(|(number, round)| Some((*number, round.passed()?)));
        self.lessons.score(run, passes.collect()).await?;
        let redactor = Redactor::new();
        // A failure of the goal is repaired only when the goal passes.
        let verdicts: [fn(&Round) -> Option<&Verdict>; 2] = [
            |it| it.verdict.as_ref().filter(|_| it.verdict != it.goal_verdict),
            |it| it.goal_verdict.as_ref(),
        ];
        for verdict_of in verdicts {
            let mut open = None;
            for (number, round) in &rounds {
                let own = verdict_of(round);
                if let Some(failure) = own.filter(|it| it.outcome() == Outcome::Fail) {
                    open.get_or_insert((*number, round, failure));
                } else if (own.or(round.goal_verdict.as_ref()).is_some_and(Verdict::is_pass))
                    && let Some((number, failed, failure)) = open.take()
                {
                    self.lessons
                        .add(run, number, &lesson(failed, failure, round, &redactor))
                        .await?;
                }
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Hook for Learner {
    async fn review(&self, cx: &HookContext<'_>) -> Result<Ruling> {
        if let Moment::Ending { .. } = cx.moment()
            && let Err(error) = self.learn(cx.run()).await
        {
            tracing::warn!(%error, "nothing was learnt from this run");
        }
        Ok(Ruling::Allow)
    }
}

fn one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

fn lesson(failed: &Round, failure: &Verdict, repair: &Round, redactor: &Redactor) -> String {
    let short = |text: &str| one_line(&excerpt(&redactor.text(text), MAX_PART_BYTES));
    let mut text =
        format!("\"{}\" failed: {}", short(&failed.instruction), short(failure.evidence()));
    let new_step = if repair.instruction == failed.instruction { "" } else { &repair.instruction };
    let parts =
        [("Repair", new_step), ("It changed", &repair.changes), ("Its claim", &repair.claim)];
    for (label, part) in parts.into_iter().filter(|(_, part)| !part.trim().is_empty()) {
        let _ = write!(text, " | {label}: {}", short(part));
    }
    text
}

/// The text of a `SKILL.md` with the steps of a run, and what came of each.
///
/// # Errors
/// Unless the run is `complete`.
pub async fn skill_of(ledgers: &dyn ContextStore, run: &RunId) -> Result<String> {
    let (state, rounds) = rounds::read(ledgers, run).await?;
    if !matches!(state.ending(), Some((Status::Complete, _))) {
        return Err(Error::invalid(format!(
            "run {run} is not complete, so its procedure is not verified"
        )));
    }
    let redactor = Redactor::new();
    let goal = one_line(&excerpt(&redactor.text(state.goal().text()), MAX_PART_BYTES));
    let mut text = format!(
        "---\ndescription: >\n  A procedure that was verified once, for: {goal}\n---\n\n\
         It comes from run {run}. Adapt it, and verify again.\n\n"
    );
    for (number, round) in (1..).zip(rounds.values()) {
        let _ = writeln!(text, "{number}. {}", one_line(&round.instruction));
        let failure = round.verdict.as_ref().filter(|it| !it.is_pass()).map(ToString::to_string);
        let notes = [
            ("It did not pass", failure.as_ref()),
            ("Changed", Some(&round.changes)),
            ("Claim", Some(&round.claim).filter(|_| failure.is_none())),
            ("Check", round.check.as_ref()),
        ];
        for (label, note) in notes {
            note.filter(|it| !it.trim().is_empty())
                .map(|it| writeln!(text, "   - {label}: {}", one_line(it)));
        }
    }
    text.extend(
        state.goal().checks().iter().map(|check| format!("\nIn the end `{check}` passed.\n")),
    );
    Ok(redactor.text(&text))
}
