use async_trait::async_trait;
use lh_core::{
    Agent, Contract, Decision, Error, ErrorKind, Failure, Outcome, PlanContext, Planner, Result,
    Scope, Step,
};

use super::{AgentPlanner, StepOption};

const SYNTHESIS: &str = include_str!("prompts/synthesis.md");
const ANSWER: &str = include_str!("prompts/answer.md");
/// As many as a brief hands on.
const MOST_SUBTASKS: usize = 12;
const MAX_REPAIRS: usize = 4;

/// The [`Planner`] of the OneDayAgent method: ordered subtasks, once; a synthesis step; the goal
/// verdict; and then a repair for each defect that the verdict found.
///
/// Repairs are planned without a model. The reply is the last step's answer, which the goal's
/// verifier has seen.
#[derive(Clone, Debug)]
pub struct Decomposer<A> {
    planner: AgentPlanner<A>,
    max_subtasks: usize,
    has_gui: bool,
}

impl<A: Agent> Decomposer<A> {
    /// How many subtasks there may be, unless set.
    const DEFAULT_MAX_SUBTASKS: usize = 6;

    /// A decomposer that asks `agent` for the contract and the subtasks.
    pub fn new(agent: A) -> Self {
        let planner =
            AgentPlanner::new(agent).with_plan_instructions(include_str!("prompts/decompose.md"));
        Self { planner, max_subtasks: Self::DEFAULT_MAX_SUBTASKS, has_gui: false }
    }

    /// Sets how many subtasks there may be, up to 12. With 0, the whole goal is one step.
    #[must_use]
    pub fn with_max_subtasks(self, count: usize) -> Self {
        Self { max_subtasks: count.min(MOST_SUBTASKS), ..self }
    }

    /// As [`AgentPlanner::with_advice`].
    #[must_use]
    pub fn with_advice(self, advice: &str) -> Self {
        Self { planner: self.planner.with_advice(advice), ..self }
    }

    /// As [`AgentPlanner::with_option`]. With a GUI, repairs are GUI steps, as they may need it.
    #[must_use]
    pub fn with_option(self, option: StepOption) -> Self {
        let has_gui = self.has_gui || option == StepOption::Gui;
        Self { planner: self.planner.with_option(option), has_gui, ..self }
    }

    async fn decompose(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        let most = self.max_subtasks;
        if most == 0 {
            return Ok(self.answering(vec!["Do the whole goal.".to_owned()]));
        }
        let limit = format!("Give at most {most} subtasks.");
        match self.planner.plan_with(cx, &limit).await? {
            Decision::Work(steps) if !(1..=most).contains(&steps.len()) => {
                Err(Error::new(ErrorKind::Unreadable, format!("give from 1 to {most} subtasks")))
            }
            Decision::Work(steps) => {
                let synthesis = Step::new(format!("{SYNTHESIS}{ANSWER}")).then_done();
                let subtasks = steps.into_iter().map(|step| step.then_more().into_subtask());
                Ok(Decision::Work(subtasks.chain([synthesis]).collect()))
            }
            other => Ok(other),
        }
    }

    fn repairs(&self, failure: &Failure) -> Decision {
        let verdict = failure.verdict();
        let blocking = verdict.defects().iter().filter(|defect| defect.is_blocking());
        let mut defects: Vec<String> = blocking.map(|defect| defect.text().to_owned()).collect();
        // In a step's verdict, a requirement that is not met yet is no fault.
        if failure.scope() == Scope::Goal {
            let failed = verdict.requirements().iter().filter(|it| it.outcome() == Outcome::Fail);
            defects.extend(failed.map(ToString::to_string));
        }
        if defects.is_empty() {
            defects.push("what the latest failure describes".to_owned());
        }
        let repair = |defects: &[String]| {
            format!(
                "Repair this, and only this: {}\nReuse the files and results that exist. Do not start over.",
                defects.join("; ")
            )
        };
        self.answering(defects.chunks(defects.len().div_ceil(MAX_REPAIRS)).map(repair).collect())
    }

    /// Steps of which the last gives the answer.
    fn answering(&self, instructions: Vec<String>) -> Decision {
        let last = instructions.len();
        let steps = (1..).zip(instructions).map(|(number, instruction)| match number == last {
            true => Step::new(format!("{instruction}\n{ANSWER}")).then_done(),
            false => Step::new(instruction).into_subtask(),
        });
        Decision::Work(steps.map(|step| if self.has_gui { step.in_gui() } else { step }).collect())
    }
}

#[async_trait]
impl<A: Agent> Planner for Decomposer<A> {
    async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        let brief = cx.brief();
        // The goal's failure stays open while its repairs await their verdict.
        let scope = if brief.has_new_work() { Scope::Step } else { Scope::Goal };
        match brief.open_failure(scope) {
            _ if brief.has_new_message() || brief.rounds().all(|note| note.role().is_some()) => {
                self.decompose(cx).await
            }
            Some(failure) => Ok(self.repairs(failure)),
            None => Ok(Decision::Done),
        }
    }

    async fn contract(&self, cx: &PlanContext<'_>) -> Result<Contract> {
        if cx.policy().verifies() { self.planner.contract(cx).await } else { Ok(Contract::new([])) }
    }

    async fn reply(&self, cx: &PlanContext<'_>) -> Result<String> {
        let last = cx
            .brief()
            .rounds()
            .filter(|note| note.role().is_none())
            .last()
            .and_then(|note| note.claim());
        match last.filter(|claim| !claim.trim().is_empty()) {
            Some(claim) => match claim.blob() {
                Some(blob) => cx.history().open(&format!("blob-{blob}")).await,
                None => Ok(claim.trim().to_owned()),
            },
            None => self.planner.reply(cx).await,
        }
    }

    fn respects_access(&self) -> bool {
        self.planner.respects_access()
    }
}
