//! A list of agents for one role, in the real engine, on a paused clock.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use lh_backends::react::ReactAgent;
use lh_backends::roles::{AgentExecutor, AgentList, AgentPlanner};
use lh_core::testing::{ScriptedAgent, ScriptedModel};
use lh_core::{
    Agent, Error, ErrorKind, Harness, Report, Result, Role, Scope, Status, Verdict, Verifier,
    VerifyContext, async_trait,
};
use tokio::time::Instant;

const HOUR: Duration = Duration::from_hours(1);

/// Passes a step whose claim is `good`, and counts the steps that it judges.
#[derive(Default)]
struct Taste(AtomicU32);

#[async_trait]
impl Verifier for Taste {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        self.0.fetch_add(u32::from(cx.scope() == Scope::Step), Ordering::Relaxed);
        let is_good =
            cx.scope() == Scope::Goal || cx.claim().is_some_and(|it| **it.text() == *"good");
        Ok(if is_good {
            Verdict::pass("good")
        } else {
            Verdict::fail(format!("bad {}", cx.round()))
        })
    }

    fn applies(&self, _: Scope) -> bool {
        true
    }
}

/// Runs until `goods` steps have passed. Gives the report, the wait, and how many steps were judged.
async fn run(executor: impl Agent + 'static, goods: usize) -> (Report, Duration, u32) {
    let planner = ScriptedAgent::new(move |episode| {
        Ok(match episode.role() {
            Role::Contract => r#"{"requirements":[]}"#.to_owned(),
            _ if episode.prompt().matches(", pass").count() >= goods => {
                r#"{"action":"done"}"#.into()
            }
            _ => {
                format!(r#"{{"action":"work","steps":[{{"instruction":"{}"}}]}}"#, episode.round())
            }
        })
    });
    let (taste, began) = (std::sync::Arc::new(Taste::default()), Instant::now());
    let builder = Harness::builder().planner(AgentPlanner::new(planner)).verifier(taste.clone());
    let report = builder.executor(AgentExecutor::new(executor)).build().run("Cook").await.unwrap();
    (report, began.elapsed(), taste.0.load(Ordering::Relaxed))
}

fn saying(claim: &'static str) -> ScriptedAgent {
    ScriptedAgent::new(move |_| Ok(claim.to_owned()))
}

fn limit() -> Error {
    Error::new(ErrorKind::Limit, "used up").with_no_effect()
}

/// Fails with `error` once, and is then good.
fn once(error: Error) -> ScriptedAgent {
    let calls = AtomicU32::new(0);
    ScriptedAgent::new(move |_| match calls.fetch_add(1, Ordering::Relaxed) {
        0 => Err(error.clone()),
        _ => Ok("good".to_owned()),
    })
}

fn pair(first: impl Agent + 'static, second: &ScriptedAgent) -> AgentList {
    AgentList::new("first", first).then("second", second.clone())
}

#[tokio::test(start_paused = true)]
async fn a_limit_goes_to_the_next_agent_at_once_and_the_first_is_left_to_rest() {
    let model = ScriptedModel::new().then(Err(limit().with_retry_after(HOUR)));
    let second = saying("good");
    let (report, waited, _) = run(pair(ReactAgent::new(model.clone()), &second), 3).await;
    assert_eq!((report.status(), report.rounds(), waited), (Status::Complete, 3, Duration::ZERO));
    assert_eq!((model.seen().len(), second.seen().len()), (1, 3));
}

#[tokio::test(start_paused = true)]
async fn a_step_that_was_begun_is_verified_before_the_next_agent_takes_it() {
    let first = once(limit().with_retry_after(HOUR).with_possible_effect());
    let (report, waited, judged) = run(pair(first, &saying("good")), 1).await;
    assert_eq!((report.status(), report.rounds(), judged), (Status::Complete, 1, 2));
    assert!(waited < Duration::from_secs(1));
}

#[tokio::test(start_paused = true)]
async fn when_all_are_limited_the_run_waits_for_the_earliest_reset() {
    let (first, second) =
        (once(limit().with_retry_after(5 * HOUR)), once(limit().with_retry_after(2 * HOUR)));
    let (report, waited, _) = run(pair(first.clone(), &second), 1).await;
    assert_eq!((report.status(), report.rounds()), (Status::Complete, 1));
    assert_eq!((waited.as_secs() / 60, first.seen().len(), second.seen().len()), (120, 1, 2));
}

#[tokio::test(start_paused = true)]
async fn when_no_limit_names_its_reset_the_run_pauses() {
    let (report, waited, _) = run(pair(once(limit()), &once(limit())), 1).await;
    assert_eq!((report.status(), waited), (Status::Paused, Duration::ZERO));
}

#[tokio::test(start_paused = true)]
async fn a_passing_fault_keeps_its_agent_and_an_outage_does_not() {
    let busy = || Err(Error::new(ErrorKind::Transient, "busy").with_no_effect());
    for (faults, fallbacks) in [(2, 0), (20, 1)] {
        let model = (0..faults).fold(ScriptedModel::new(), |it, _| it.then(busy())).say("good");
        let second = saying("good");
        let (report, ..) = run(pair(ReactAgent::new(model), &second), 1).await;
        assert_eq!((report.status(), second.seen().len()), (Status::Complete, fallbacks));
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_key_is_not_hidden_by_a_fallback() {
    let second = saying("good");
    let (report, ..) = run(pair(once(Error::new(ErrorKind::Auth, "no")), &second), 1).await;
    assert_eq!((report.status(), second.seen().len()), (Status::Failed, 0));
}

#[tokio::test(start_paused = true)]
async fn the_strong_executor_takes_over_after_failed_verdicts_and_hands_back_after_a_pass() {
    let rounds = |agent: &ScriptedAgent| agent.seen().iter().map(|it| it.round).collect::<Vec<_>>();
    let (cheap, strong) = (saying("bad"), saying("good"));
    let (report, ..) = run(pair(cheap.clone(), &strong), 2).await;
    assert_eq!(report.status(), Status::Complete);
    assert_eq!((rounds(&cheap), rounds(&strong)), (vec![1, 2, 4, 5], vec![3, 6]));

    let (report, ..) = run(pair(cheap, &strong).with_escalate_after(0), 1).await;
    assert_eq!((report.status(), strong.seen().len()), (Status::Stalled, 2));
}
