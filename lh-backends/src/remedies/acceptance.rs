use lh_core::{Contract, Decision, PlanContext, Planner, Requirement, Result, Step};

const NAME: &str = "acceptance tests";
const FOLDER: &str = "acceptance";

/// A planner whose first step has a separate agent, in the role `tester`, write tests for the goal
/// in `acceptance/`. That folder is then protected, and `acceptance/run.sh` joins the contract.
#[derive(Clone, Debug)]
pub struct AcceptanceTests<P> {
    planner: P,
}

impl<P: Planner> AcceptanceTests<P> {
    /// Wraps `planner`.
    pub fn new(planner: P) -> Self {
        Self { planner }
    }

    async fn extend(&self, _cx: &PlanContext<'_>, contract: Contract) -> Result<Contract> {
        let own = Requirement::new("The acceptance tests pass");
        let own = own.with_check(format!("sh {FOLDER}/run.sh"));
        Ok(Contract::new(contract.requirements().iter().cloned().chain([own])))
    }

    async fn decide(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        let work = match self.planner.plan(cx).await? {
            decision if cx.brief().finished_in(NAME).is_some() => return Ok(decision),
            Decision::Work(steps) => steps,
            Decision::Done => Vec::new(),
            other => return Ok(other),
        };
        let step = Step::new(include_str!("prompts/tester.md").trim().replace("{folder}", FOLDER))
            .with_check(format!("test -s {FOLDER}/run.sh"))
            .within(format!("/{FOLDER}/"))
            .then_protect(format!("/{FOLDER}/"));
        Ok(Decision::Work([step.named(NAME).for_role("tester")].into_iter().chain(work).collect()))
    }
}

wrap_planner!(impl[P: Planner] AcceptanceTests<P>, contract extend);
