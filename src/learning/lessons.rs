//! Lets a run learn from earlier ones in the same project.
//!
//! Give a harness a [`Learner`] as a hook and wrap its executor in [`Advised`], or switch on
//! [`Settings::lessons`](crate::Settings::lessons).

use std::fmt::Write;
use std::sync::Arc;

pub use lh_memory::lessons::{Lesson, LessonStore};

use crate::redact::Redactor;
use crate::{
    Claim, ContextStore, Error, Executor, Hook, HookContext, Moment, Outcome, Result, RoundSummary,
    Ruling, RunId, Status, Step, StepContext, Timeline, Verdict, async_trait, excerpt,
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
        let timeline = Timeline::load(&*self.ledgers, run).await?;
        let rounds: Vec<&RoundSummary> =
            timeline.rounds().iter().filter(|round| round.step().is_some()).collect();
        let passes = rounds.iter().filter_map(|round| match round.outcome()? {
            Outcome::Inconclusive => None,
            outcome => Some((round.number(), outcome == Outcome::Pass)),
        });
        self.lessons.score(run, passes.collect()).await?;
        let redactor = Redactor::new();
        // Apart, because a failure of the goal is repaired only when the goal passes.
        for verdict_of in [step_verdict_apart_from_goals, RoundSummary::goal_verdict] {
            let mut unrepaired = None;
            for &round in &rounds {
                let own = verdict_of(round);
                if let Some(failure) = own.filter(|it| it.outcome() == Outcome::Fail) {
                    unrepaired.get_or_insert((round, failure));
                } else if own.or(round.goal_verdict()).is_some_and(Verdict::is_pass)
                    && let Some((failed, failure)) = unrepaired.take()
                {
                    let text = lesson(failed, failure, round, &redactor);
                    self.lessons.add(run, failed.number(), &text).await?;
                }
            }
        }
        Ok(())
    }
}

/// One fault can fail a step and then the goal in the same words, and is one lesson.
fn step_verdict_apart_from_goals(round: &RoundSummary) -> Option<&Verdict> {
    if round.step_verdict() == round.goal_verdict() { None } else { round.step_verdict() }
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

fn instruction_of(round: &RoundSummary) -> &str {
    round.step().map_or("", Step::instruction)
}

fn claim_of(round: &RoundSummary) -> String {
    round.claim().map(|claim| claim.text().to_string()).unwrap_or_default()
}

fn changes_of(round: &RoundSummary) -> String {
    if round.changes().is_empty() { String::new() } else { round.changes().to_string() }
}

fn lesson(
    failed: &RoundSummary,
    failure: &Verdict,
    repair: &RoundSummary,
    redactor: &Redactor,
) -> String {
    let short = |text: &str| one_line(&excerpt(&redactor.text(text), MAX_PART_BYTES));
    let step = instruction_of(failed);
    let mut text = format!("\"{}\" failed: {}", short(step), short(failure.evidence()));
    let new_step = if instruction_of(repair) == step { "" } else { instruction_of(repair) };
    let parts = [
        ("Repair", new_step),
        ("It changed", &changes_of(repair)),
        ("Its claim", &claim_of(repair)),
    ];
    for (label, part) in parts {
        if !part.trim().is_empty() {
            let _ = write!(text, " | {label}: {}", short(part));
        }
    }
    text
}

/// The text of a `SKILL.md` with the steps of a run, and what came of each.
///
/// # Errors
/// Unless the run is `complete`.
pub async fn skill_of(ledgers: &dyn ContextStore, run: &RunId) -> Result<String> {
    let timeline = Timeline::load(ledgers, run).await?;
    let state = timeline.state();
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
    let started = timeline.rounds().iter().filter_map(|round| Some((round, round.step()?)));
    for (number, (round, step)) in (1..).zip(started) {
        let _ = writeln!(text, "{number}. {}", one_line(step.instruction()));
        let failure = round.verdict().filter(|verdict| !verdict.is_pass());
        let notes = [
            ("It did not pass", failure.map(ToString::to_string).unwrap_or_default()),
            ("Changed", changes_of(round)),
            ("Claim", if failure.is_none() { claim_of(round) } else { String::new() }),
            ("Check", step.check().unwrap_or_default().to_owned()),
        ];
        for (label, note) in notes {
            if !note.trim().is_empty() {
                let _ = writeln!(text, "   - {label}: {}", one_line(&note));
            }
        }
    }
    text.extend(
        state.goal().checks().iter().map(|check| format!("\nIn the end `{check}` passed.\n")),
    );
    Ok(redactor.text(&text))
}
