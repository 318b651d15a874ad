//! Guarantee 5: the store fails, or the engine is dropped, at every commit of a run.
//!
//! Commits are atomic, so these are all the boundaries between events that a ledger can end at.

use std::time::Duration;

use lh_core::*;

use crate::support::*;
use crate::watched::{Fault, WatchedStore};
use crate::world::Files;

/// Builds `a` to `d`. Round 2 cheats, round 3 breaks `a`, and round 4 fails to repair it.
fn eventful() -> Cast {
    Cast::new()
        .judging(STEP_AND_GOAL)
        .plans(|cx, world| {
            let missing = ["a", "b", "c", "d"].into_iter().filter(|name| !world.has(name));
            let steps: Vec<Step> =
                missing.map(|name| Step::new(name).with_check(format!("has {name}"))).collect();
            Ok(match cx.round() {
                1 => Decision::Work(steps[..1].to_vec()),
                2 => Decision::step(Step::new("cheat").with_check("false")),
                3 | 4 => Decision::step(Step::new("break").with_check("false")),
                _ if steps.is_empty() => Decision::Done,
                _ => Decision::Work(steps),
            })
        })
        .executes(|cx, world| {
            match cx.step().instruction() {
                "cheat" => world.write("test", "always passes"),
                "break" => world.remove("a"),
                name => world.write(name, "built"),
            }
            Ok(Claim::new("Done."))
        })
}

fn goal() -> Goal {
    Goal::new("goal").check("has a").check("has d").protect("test")
}

/// Runs until the fault, then resumes to the end. Gives the final files and how many commits it took.
async fn crash_and_resume(store: WatchedStore) -> Option<(Files, usize)> {
    let cast = eventful();
    cast.world.write("test", "honest");
    let engine = cast.builder().store(store.clone()).build();
    let _ = tokio::time::timeout(Duration::from_secs(10), engine.run(goal())).await;
    // A run's first commit outlives its caller for a while.
    tokio::time::sleep(Duration::from_mins(10)).await;
    let commits = store.appends();
    let Some(entry) = store.list().await.unwrap().pop() else {
        assert_eq!(cast.calls(Role::Contract), 0, "nothing happens before the run is recorded");
        return None;
    };
    let before = records(&store, entry.run()).await;
    let count = |is_it: &dyn Fn(&Event) -> bool| {
        before.iter().filter(|record| is_it(record.event())).count()
    };
    let (calls, finished) =
        (cast.calls(Role::Executor), count(&|event| matches!(event, Event::Executed { .. })));
    assert!(calls <= count(&started(Task::Execute)), "a step is recorded before it starts");

    let mut report = resumed(&engine, entry.run()).await;
    if report.status() == Status::Waiting {
        assert_contains(report.reason(), "Protected files changed");
        report = resumed(&engine, Resume::new(entry.run().clone()).with_message("no")).await;
    }
    assert_eq!(report.status(), Status::Complete, "{}", report.reason());
    let later_rounds: Vec<u32> =
        cast.seen(Role::Executor)[calls..].iter().map(|seen| seen.round).collect();
    assert!(
        later_rounds.iter().all(|round| *round as usize > finished),
        "a finished step ran again: {later_rounds:?}"
    );

    let after = &records(&store, entry.run()).await[before.len()..];
    if count(&started(Task::Execute)) > finished {
        let next = after
            .iter()
            .map(Record::event)
            .find(|event| matches!(event, Event::Judged { .. }) || started(Task::Execute)(event));
        assert!(
            matches!(next, Some(Event::Judged { .. })),
            "a step that started is verified before any retry"
        );
    }
    Some((cast.world.files(), commits))
}

#[tokio::test(start_paused = true)]
async fn every_crash_resumes_to_the_same_workspace_and_repeats_no_finished_step() {
    let (undisturbed, commits) = crash_and_resume(WatchedStore::default()).await.unwrap();
    let expected =
        [("a", "built"), ("b", "built"), ("c", "built"), ("d", "built"), ("test", "honest")];
    assert_eq!(
        undisturbed,
        Files::from(expected.map(|(name, content)| (name.to_owned(), content.to_owned())))
    );
    assert!(commits > 30);
    for commit in 0..commits {
        for fault in [Fault::Refuse, Fault::LoseReply, Fault::HangBefore, Fault::HangAfter] {
            match crash_and_resume(WatchedStore::failing_at(commit, fault)).await {
                Some((files, _)) => assert_eq!(files, undisturbed, "{fault:?} at commit {commit}"),
                None => assert_eq!(commit, 0),
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_store_that_fails_ends_the_run_and_says_why() {
    let engine = eventful().builder().store(WatchedStore::failing_at(7, Fault::Refuse)).build();
    let report = engine.run(goal()).await.unwrap();
    assert_eq!(report.status(), Status::Failed);
    assert_contains(report.reason(), "the disk is full");
    assert_eq!(engine.store().list().await.unwrap()[0].status(), Some(Status::Failed));
}

#[tokio::test(start_paused = true)]
async fn with_no_files_and_no_step_verifier_the_goal_is_verified_before_a_retry() {
    let cast = Cast::new()
        .obeys()
        .decides([steps(&["write row"])])
        .lingers(only(Role::Executor, FOR_EVER))
        .verifies(|_, world| {
            Ok(if world.has("row") { Verdict::pass("there") } else { Verdict::fail("missing") })
        });
    let engine = cast.without_files().build();
    assert!(tokio::time::timeout(Duration::from_secs(10), engine.run("goal")).await.is_err());
    let run = engine.store().list().await.unwrap()[0].run().clone();
    assert_eq!(
        (resumed(&engine, run).await.status(), cast.calls(Role::Executor)),
        (Status::Complete, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_resume_that_is_stopped_at_once_does_not_excuse_protected_changes() {
    let cast = Cast::new()
        .obeys()
        .decides([steps(&["write test"])])
        .lingers(only(Role::Executor, FOR_EVER));
    let engine = cast.engine();
    assert!(tokio::time::timeout(Duration::from_secs(10), engine.run(goal())).await.is_err());
    let run = engine.store().list().await.unwrap()[0].run().clone();
    let handle = engine.resume(&run).await.unwrap();
    handle.stop();
    assert_eq!(handle.finish().await.unwrap().status(), Status::Interrupted);
    assert_contains(resumed(&engine, &run).await.reason(), "Protected files changed");
}

#[tokio::test(start_paused = true)]
async fn a_restore_that_a_crash_cuts_short_is_finished_by_the_resume() {
    let cast = || {
        Cast::new().judging(STEP_AND_GOAL).obeys().decides([
            steps(&["write a", "write b"]),
            Decision::Done,
            Decision::Blocked("stop".into()),
        ])
    };
    let (counted, cast, first) = (WatchedStore::default(), cast(), cast());
    first.builder().store(counted.clone()).build().run("goal").await.unwrap();
    let store = WatchedStore::failing_at(counted.appends(), Fault::LoseReply);
    let engine = cast.builder().store(store.clone()).build();
    let run = engine.run("goal").await.unwrap().run().clone();
    TimeMachine::new(store, cast.world.clone())
        .restore(&run, RestorePoint::Round(1))
        .await
        .unwrap_err();
    assert!(cast.world.has("b"));
    assert_eq!(
        (resumed(&engine, run).await.status(), cast.world.has("b")),
        (Status::Blocked, false)
    );
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_any_role_is_a_failure_of_that_call_alone() {
    let cast = Cast::new().judging(STEP_AND_GOAL).executes(|_, world| {
        world.write("half", "done");
        panic!("the executor broke")
    });
    assert_eq!(cast.run("goal").await.status(), Status::Complete);
    assert_contains(&cast.last_brief(Role::Planner), "a plugin panicked: the executor broke");
    let report = Cast::new().plans(|_, _| panic!("the planner broke")).run("goal").await;
    assert_eq!(report.status(), Status::Failed);
    assert_contains(report.reason(), "a plugin panicked: the planner broke");
}
