//! Guarantee 8: every run ends, and says why.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use lh_core::*;

use crate::support::*;

fn never_finishes() -> Cast {
    Cast::new().obeys().plans(|cx, _| Ok(Decision::step(format!("write file{}", cx.round()))))
}

async fn run_with(cast: &Cast, budget: Budget) -> Report {
    cast.builder().budget(budget).build().run("goal").await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn default_budgets_end_an_agent_that_never_finishes() {
    let report = never_finishes().run("goal").await;
    assert_eq!(
        (report.status(), report.rounds(), report.reason()),
        (Status::Exhausted, 50, "the round budget of 50 is spent")
    );
    let slow =
        never_finishes().lingers(only(Role::Executor, Duration::from_mins(25))).run("goal").await;
    assert_eq!(
        (slow.status(), slow.elapsed(), slow.reason()),
        (Status::Exhausted, Duration::from_hours(8), "the time budget is spent")
    );
}

#[tokio::test(start_paused = true)]
async fn after_the_last_round_the_planner_may_still_say_done() {
    let report = run_with(&Cast::new(), Budget::default().with_rounds(1)).await;
    assert_eq!((report.status(), report.rounds()), (Status::Complete, 1));
}

#[tokio::test(start_paused = true)]
async fn tokens_cover_every_role_and_survive_a_resume() {
    let spend = |cx: &CallContext| {
        cx.reserve(Usage::estimate(4))
            .map(|charge| charge.settle(Usage::measured(150, 50).with_cached(100)))
    };
    let cast = Cast::new()
        .judging(STEP_AND_GOAL)
        .plans(move |cx, _| spend(cx).map(|()| Decision::step(format!("step {}", cx.round()))))
        .executes(move |cx, _| spend(cx).map(|()| Claim::default()))
        .verifies(move |cx, _| spend(cx).map(|()| Verdict::pass("seen")));
    let engine = cast.builder().budget(Budget::default().with_tokens(700)).build();
    let report = engine.run("goal").await.unwrap();
    assert_eq!(
        (report.status(), report.reason(), report.usage().calls()),
        (Status::Exhausted, "the token budget is spent", 7)
    );
    assert_eq!(
        [Role::Planner, Role::Executor, Role::Auditor]
            .map(|role| report.usage_of(role).uncached_tokens()),
        [300, 200, 200]
    );
    assert_eq!(resumed(&engine, report.run()).await.usage().calls(), 7);
    let raised = Resume::new(report.run().clone()).with_budget(Budget::default().with_tokens(1000));
    assert_eq!(resumed(&engine, raised).await.usage().calls(), 10);
}

#[tokio::test(start_paused = true)]
async fn one_episode_cannot_spend_past_the_budget() {
    let cast = Cast::new().executes(|cx, _| {
        loop {
            cx.reserve(Usage::estimate(4))?.settle(Usage::measured(10, 0).with_cost_usd(0.25));
        }
    });
    let report = run_with(&cast, Budget::default().with_cost_usd(2.0)).await;
    assert_eq!((report.status(), report.usage().cost_usd()), (Status::Exhausted, Some(2.0)));
}

struct SpendsWithoutPause;

#[async_trait]
impl Executor for SpendsWithoutPause {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        loop {
            cx.reserve(Usage::estimate(4))?.settle(Usage::measured(1, 0));
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn steady_spending_does_not_keep_a_stop_in_the_inbox_waiting() {
    let store = MemoryStore::new();
    let harness = Cast::new().builder().executor(SpendsWithoutPause).store(store.clone()).build();
    let handle = harness.start("goal").await.unwrap();
    tokio::time::sleep(Duration::from_millis(5050)).await;
    Mailbox::new(store, handle.run().clone()).stop().await.unwrap();
    // Not at once: finishing has the inbox read.
    tokio::time::sleep(Duration::from_mins(1)).await;
    let report = handle.finish().await.unwrap();
    assert_eq!((report.status(), report.elapsed()), (Status::Interrupted, Duration::from_secs(6)));
}

struct HangsMidCall;

#[async_trait]
impl Executor for HangsMidCall {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        let _charge = cx.reserve(Usage::estimate(4000))?;
        std::future::pending().await
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_whose_usage_never_arrives_is_charged_as_an_estimate() {
    let cast = Cast::new().decides([steps(&["hang"])]);
    let timed_out = cast.builder().executor(HangsMidCall).build().run("goal").await.unwrap();
    assert_eq!(
        (
            timed_out.usage().estimated_tokens(),
            timed_out.usage().input_tokens(),
            timed_out.usage().cost_usd()
        ),
        (1000, None, None)
    );

    let (cast, store) = (Cast::new(), MemoryStore::new());
    let doomed = cast.builder().executor(HangsMidCall).store(store.clone()).build();
    assert!(tokio::time::timeout(Duration::from_secs(630), doomed.run("goal")).await.is_err());
    let run = store.list().await.unwrap()[0].run().clone();
    let crashed = resumed(&cast.builder().store(store).build(), run).await;
    assert_eq!(
        (crashed.usage().estimated_tokens(), crashed.elapsed()),
        (1000, Duration::from_mins(10))
    );
}

#[tokio::test(start_paused = true)]
async fn a_planner_that_says_done_or_amends_for_ever_is_stopped() {
    for decision in
        [Decision::Done, Decision::Amend(Amendment::new("again").adding(Requirement::new("more")))]
    {
        let cast = Cast::new()
            .judging(&[Scope::Goal, Scope::Amendment])
            .plans(move |_, _| Ok(decision.clone()))
            .verifies(|_, _| Ok(Verdict::fail("no")));
        assert_eq!(
            (cast.run("goal").await.status(), cast.calls(Role::Planner)),
            (Status::Stalled, 5)
        );
    }
}

fn fails_first(times: u32, error: Error) -> Cast {
    let calls = AtomicU32::new(0);
    Cast::new().executes(move |_, _| {
        if calls.fetch_add(1, Ordering::SeqCst) < times {
            Err(error.clone())
        } else {
            Ok(Claim::default())
        }
    })
}

#[tokio::test(start_paused = true)]
async fn a_provider_fault_is_waited_out_and_costs_no_round() {
    let cast = fails_first(20, Error::new(ErrorKind::Transient, "529").with_no_effect());
    let report = cast.run("goal").await;
    assert_eq!(
        (report.status(), report.rounds(), cast.calls(Role::Executor), cast.calls(Role::Auditor)),
        (Status::Complete, 1, 21, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn waiting_for_a_limit_uses_no_time_and_has_a_cap() {
    let limit = Error::new(ErrorKind::Limit, "usage limit").with_no_effect();
    let report =
        fails_first(1, limit.clone().with_retry_after(Duration::from_hours(10))).run("goal").await;
    assert_eq!((report.status(), report.elapsed()), (Status::Complete, Duration::ZERO));
    for error in [limit.clone().with_retry_after(Duration::from_hours(13)), limit] {
        assert_eq!(fails_first(1, error).run("goal").await.status(), Status::Paused);
    }
}

#[tokio::test(start_paused = true)]
async fn faults_that_no_wait_mends_fail_the_run_and_it_can_be_resumed() {
    for (kind, calls) in [
        (ErrorKind::Auth, 1),
        (ErrorKind::Invalid, 1),
        (ErrorKind::Unreachable, 3),
        (ErrorKind::Transient, 246),
    ] {
        let cast = fails_first(calls, Error::new(kind, "the cause").with_no_effect());
        let engine = cast.engine();
        let report = engine.run("goal").await.unwrap();
        assert_eq!(
            (report.status(), report.reason()),
            (Status::Failed, "the executor call failed: the cause"),
            "{kind:?}"
        );
        let report = resumed(&engine, report.run()).await;
        assert_eq!(
            (report.status(), report.rounds(), cast.calls(Role::Executor)),
            (Status::Complete, 1, calls as usize + 1)
        );
    }
}
