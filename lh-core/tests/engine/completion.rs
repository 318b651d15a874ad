//! Guarantees 1 and 2: a claim is not a fact, and complete means verified now.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use lh_core::*;

use crate::support::*;
use crate::world::World;

#[tokio::test(start_paused = true)]
async fn only_a_pass_makes_a_fact_or_completes_a_run() {
    type Answer = fn() -> Result<Verdict>;
    let answers: [(&str, Answer); 6] = [
        ("fail", || Ok(Verdict::fail("no"))),
        ("inconclusive", || Ok(Verdict::inconclusive("cannot tell"))),
        ("unreadable", || Err(Error::new(ErrorKind::Unreadable, "gibberish"))),
        ("io error", || Err(std::io::Error::other("no such file").into())),
        ("panic", || panic!("the verifier broke")),
        ("blocking defect", || {
            let minor = (0..50).map(|_| Defect::minor(DefectKind::Unfinished, "x".repeat(900)));
            let verdict = minor.fold(Verdict::pass("fine"), Verdict::with_defect);
            Ok(verdict.with_defect(Defect::blocking(DefectKind::Faked, "a stub")))
        }),
    ];
    for (name, answer) in answers {
        let cast = Cast::new().judging(STEP_AND_GOAL).verifies(move |_, _| answer());
        let report = cast.run("goal").await;
        assert_eq!(report.status(), Status::Stalled, "{name}");
        assert!(
            cast.seen(Role::Planner).iter().all(|seen| seen.brief.facts().is_empty()),
            "{name}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_verifier_that_hangs_is_tried_three_times_and_never_passes() {
    let cast = Cast::new()
        .decides([Decision::Done, Decision::Blocked("give up".into())])
        .lingers(only(Role::Auditor, FOR_EVER));
    let report = cast.run("goal").await;
    assert_eq!((report.status(), cast.calls(Role::Auditor)), (Status::Blocked, 3));
    assert_contains(&cast.last_brief(Role::Planner), "timed out after 30m");
}

#[tokio::test(start_paused = true)]
async fn a_step_that_nobody_judged_hands_on_an_untrusted_claim_and_no_fact() {
    let cast = Cast::new();
    cast.run("goal").await;
    let brief = cast.seen(Role::Planner).pop().unwrap().brief;
    assert_eq!(brief.facts(), []);
    assert_contains(&brief.to_string(), "Claim (untrusted): All done.");
}

#[tokio::test(start_paused = true)]
async fn a_failing_check_decides_the_step_and_saves_the_verifiers_call() {
    let step = Step::new("work").with_check("has result");
    let decisions = [Decision::Work(vec![step, "later".into()]), Decision::Blocked("stop".into())];
    let cast = Cast::new().judging(STEP_AND_GOAL).decides(decisions);
    cast.run("goal").await;
    assert_eq!((cast.calls(Role::Executor), cast.calls(Role::Auditor)), (1, 0));
    assert_contains(&cast.last_brief(Role::Planner), "output of has result");
}

#[tokio::test(start_paused = true)]
async fn step_verdicts_and_the_goal_verdict_are_separate() {
    let cast = Cast::new()
        .judging(STEP_AND_GOAL)
        .obeys()
        .decides([steps(&["write a", "write b", "write c"])]);
    let report = cast.run("goal").await;
    let judged: Vec<_> =
        cast.seen(Role::Auditor).iter().map(|seen| (seen.round, seen.scope.unwrap())).collect();
    assert_eq!(judged, [(1, Scope::Step), (2, Scope::Step), (3, Scope::Step), (3, Scope::Goal)]);
    assert_eq!(
        (report.status(), report.rounds(), report.reply()),
        (Status::Complete, 3, "A written reply.")
    );
}

#[tokio::test(start_paused = true)]
async fn a_passing_verifier_cannot_outvote_a_user_check() {
    for check in ["false", "hang"] {
        let cast = Cast::new().decides([]);
        let report = cast.run(Goal::new("goal").check("true").check(check)).await;
        assert_eq!((report.status(), cast.calls(Role::Auditor)), (Status::Stalled, 0), "{check}");
    }
}

#[tokio::test(start_paused = true)]
async fn goal_checks_rerun_where_step_results_are_reused() {
    let cast = Cast::new().obeys().decides([steps(&["look", "write a", "look"])]);
    let report = cast.run(Goal::new("goal").check("has a")).await;
    assert_eq!(report.status(), Status::Complete);
    assert_eq!(
        cast.world.runs_of("has a"),
        3,
        "at the start, after the one change, and for the goal"
    );
}

#[tokio::test(start_paused = true)]
async fn a_last_step_and_the_goal_share_one_run_of_the_checks() {
    let last = |instruction: &str| Decision::step(Step::new(instruction).then_done());
    let cast = Cast::new().judging(&[]).obeys().decides([last("write wrong"), last("write a")]);
    let report = cast.run(Goal::new("goal").check("has a")).await;
    assert_eq!(
        (report.status(), cast.calls(Role::Planner), cast.world.runs_of("has a")),
        (Status::Complete, 2, 3)
    );
    assert_contains(&cast.last_brief(Role::Executor), "output of has a");
}

#[tokio::test(start_paused = true)]
async fn checks_that_passed_all_along_do_not_finish_a_step_that_crashed() {
    let cast = Cast::new()
        .judging(&[])
        .plans(|_, _| Ok(Decision::step(Step::new("refactor").then_done())))
        .executes(|_, _| Err(Error::other("exit code 1")));
    let report = cast.run(Goal::new("goal").check("true")).await;
    assert_eq!(report.status(), Status::Stalled);
    assert_contains(report.reason(), "exit code 1");
}

#[tokio::test(start_paused = true)]
async fn a_change_after_completion_is_verified_again_on_resume() {
    let cast = Cast::new().obeys().decides([steps(&["write a"])]);
    let engine = cast.engine();
    let first = engine.run(Goal::new("goal").check("has a")).await.unwrap();
    assert_eq!(
        resumed(&engine, first.run()).await,
        first,
        "an untouched run is not worked on again"
    );
    cast.world.remove("a");
    assert_eq!(resumed(&engine, first.run()).await.status(), Status::Stalled);
}

#[tokio::test(start_paused = true)]
async fn a_run_that_cannot_be_verified_or_enforced_is_refused() {
    let cast = Cast::new();
    let unverified = Policy::default().without_verification();
    let cases = [
        (Cast::new().judging(&[Scope::Step]).engine(), Goal::new("goal"), "nothing could verify"),
        (cast.without_files().build(), Goal::new("goal").check("true"), "need an environment"),
        (cast.without_files().build(), Goal::new("goal").protect("tests/**"), "need a workspace"),
        (
            cast.builder().policy(unverified).build(),
            Goal::new("goal").check("true"),
            "verification is off",
        ),
        (cast.engine(), Goal::new("goal").protect("../x"), "outside the workspace"),
        (cast.engine(), Goal::new("goal").protect("a[b"), "malformed"),
        (cast.engine(), Goal::new("goal").check(" "), "a check is empty"),
        (cast.engine(), Goal::new(" \n"), "the goal is empty"),
        (cast.engine(), Goal::new("x".repeat(Goal::MAX_BYTES + 1)), "the limit is 524288"),
        (
            cast.builder().budget(Budget::default().with_rounds(0)).build(),
            Goal::new("goal"),
            "above zero",
        ),
    ];
    for (engine, goal, why) in cases {
        let error = engine.run(goal).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
        assert_contains(&error.to_string(), why);
        assert_eq!(engine.store().list().await.unwrap(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn without_verification_the_best_ending_is_unverified() {
    let cast = Cast::new();
    let report = cast
        .builder()
        .policy(Policy::default().without_verification())
        .build()
        .run("goal")
        .await
        .unwrap();
    assert_eq!((report.status(), cast.calls(Role::Auditor)), (Status::Unverified, 0));
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_hangs_is_made_from_the_facts() {
    let cast = Cast::new().judging(STEP_AND_GOAL).lingers(only(Role::Reply, FOR_EVER));
    let report = cast.run("goal").await;
    assert_eq!(
        (report.status(), report.reply()),
        (Status::Complete, "Verified:\n- Round 1: work\n  Evidence: seen")
    );
}

#[tokio::test(start_paused = true)]
async fn a_step_that_a_hook_denies_does_not_run() {
    struct NoDeploys;
    #[async_trait]
    impl Hook for NoDeploys {
        async fn review(&self, cx: &HookContext<'_>) -> Result<Ruling> {
            match cx.moment() {
                Moment::BeforeStep { step, .. } if step.instruction() == "deploy" => {
                    Ok(Ruling::Deny("not on Fridays".into()))
                }
                Moment::BeforeStep { .. } => Err(Error::other("the policy server is down")),
                _ => Ok(Ruling::Allow),
            }
        }
    }
    let decisions = [steps(&["deploy"]), steps(&["build"]), Decision::Blocked("stop".into())];
    let cast = Cast::new().judging(STEP_AND_GOAL).decides(decisions);
    cast.builder().hook(NoDeploys).build().run("goal").await.unwrap();
    assert_eq!((cast.calls(Role::Executor), cast.calls(Role::Auditor)), (0, 0));
    assert_contains(&cast.seen(Role::Planner)[1].brief.to_string(), "not on Fridays");
    assert_contains(&cast.last_brief(Role::Planner), "the policy server is down");
}

#[tokio::test(start_paused = true)]
async fn resuming_a_complete_run_reruns_its_checks_or_with_no_files_its_verifier() {
    let cast = Cast::new().decides([]);
    let engine = cast.engine();
    let report = engine.run(Goal::new("goal").check("true")).await.unwrap();
    assert_eq!(resumed(&engine, report.run()).await.status(), Status::Complete);
    assert_eq!((cast.world.runs_of("true"), cast.calls(Role::Auditor)), (3, 1));

    let cast = Cast::new().decides([]).verifies(|_, world| {
        Ok(if world.has("row") { Verdict::fail("back") } else { Verdict::pass("gone") })
    });
    let engine = cast.without_files().build();
    let report = engine.run("goal").await.unwrap();
    cast.world.write("row", 1);
    assert_eq!(
        (report.status(), resumed(&engine, report.run()).await.status()),
        (Status::Complete, Status::Stalled)
    );
}

#[tokio::test]
async fn a_verifier_that_blocks_past_its_timeout_passes_nothing() {
    let cast = Cast::new().decides([]).verifies(|_, _| {
        std::thread::sleep(Duration::from_millis(60));
        Ok(Verdict::pass("at last"))
    });
    let budget = Budget::default().with_step_timeout(Duration::from_millis(20));
    let report = cast.builder().budget(budget).build().run("goal").await.unwrap();
    assert_ne!(report.status(), Status::Complete);
    assert!(cast.calls(Role::Auditor) > 0);
}

#[tokio::test(start_paused = true)]
async fn a_verifier_reads_a_long_claim_whole_and_only_prompts_fold_it() {
    let items: Vec<String> = (0..1000).map(|number| format!("item-{number}")).collect();
    let claim = serde_json::to_string(&items).unwrap();
    let cast = Cast::new()
        .decides([steps(&["list"])])
        .executes(move |_, _| Ok(Claim::new(claim.clone())))
        .verifies(move |cx, _| {
            let read: Vec<String> = serde_json::from_str(cx.claim().unwrap().text())?;
            let is_folded = cx.folded_claim().unwrap().text().len() < 3000;
            Ok(if read == items && is_folded { Verdict::pass("all") } else { Verdict::fail("cut") })
        });
    assert_eq!(cast.run("goal").await.status(), Status::Complete);
}

/// A workspace on a mount that has stopped answering, for as long as this says so.
struct Hanging(World, Arc<AtomicBool>);

#[async_trait]
impl Workspace for Hanging {
    fn root(&self) -> &std::path::Path {
        self.0.root()
    }
    async fn acquire(&self, tenancy: &Tenancy<'_>) -> Result<Guard> {
        self.0.acquire(tenancy).await
    }
    async fn snapshot(&self, request: &ScanRequest<'_>) -> Result<Scan> {
        if self.0.has("work") && self.1.load(Ordering::Relaxed) {
            std::future::pending::<()>().await;
        }
        self.0.snapshot(request).await
    }
    async fn diff(&self, from: &SnapshotId, to: &SnapshotId) -> Result<Vec<Change>> {
        self.0.diff(from, to).await
    }
    async fn patch(&self, from: &SnapshotId, to: &SnapshotId, max: usize) -> Result<String> {
        self.0.patch(from, to, max).await
    }
    async fn restore(&self, request: &RestoreRequest<'_>) -> Result<Vec<LeftOut>> {
        self.0.restore(request).await
    }
}

#[tokio::test(start_paused = true)]
async fn a_hung_scan_ends_the_run_with_its_cause_and_the_run_resumes() {
    let short = Budget::default().with_time(Duration::from_secs(30));
    for (budget, status) in [(Budget::default(), Status::Failed), (short, Status::Exhausted)] {
        let cast = Cast::new().obeys().decides([steps(&["write work"])]);
        let hangs = Arc::new(AtomicBool::new(true));
        let workspace = Hanging(cast.world.clone(), hangs.clone());
        let engine = cast.builder().workspace(workspace).budget(budget).build();
        let report = engine.run("goal").await.unwrap();
        assert_eq!(report.status(), status);
        assert_contains(report.reason(), "snapshot");

        hangs.store(false, Ordering::Relaxed);
        let resume = Resume::new(report.run().clone()).with_budget(Budget::default());
        let report = engine.resume(resume).await.unwrap().finish().await.unwrap();
        assert_eq!((report.status(), cast.calls(Role::Executor)), (Status::Complete, 1));
    }
}
