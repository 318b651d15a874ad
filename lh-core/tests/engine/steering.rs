//! The handle: messages, answers, follow-ups, pause and stop.

use std::time::Duration;

use futures::StreamExt;
use lh_core::*;

use crate::support::*;

const A_WHILE: Duration = Duration::from_secs(60);

fn asks_first() -> Cast {
    Cast::new()
        .judging(STEP_AND_GOAL)
        .decides([Decision::Ask("Which port?".into()), steps(&["one", "two"])])
}

#[tokio::test(start_paused = true)]
async fn every_role_sees_an_answer_from_then_on() {
    let cast = asks_first();
    let handle = cast.engine().start("goal").await.unwrap();
    assert_eq!(handle.answer("too early").await.unwrap_err().kind(), ErrorKind::Invalid);
    until(&mut handle.updates(), |event| {
        matches!(event, Event::Ended { status: Status::Waiting, .. })
    })
    .await;
    tokio::time::sleep(Duration::from_hours(9)).await;
    assert_eq!(cast.calls(Role::Planner), 1, "a waiting run makes no calls");
    handle.answer("8042").await.unwrap();
    assert_eq!(handle.finish().await.unwrap().status(), Status::Complete);
    for role in [Role::Planner, Role::Executor, Role::Auditor, Role::Reply] {
        assert_contains(&cast.last_brief(role), "Asked: Which port?\n  Answer: 8042");
    }
}

#[tokio::test(start_paused = true)]
async fn with_nobody_to_answer_a_run_waits_until_a_resume_brings_the_answer() {
    let cast = asks_first();
    let engine = cast.engine();
    let report = engine.run("goal").await.unwrap();
    assert_eq!((report.status(), report.reason()), (Status::Waiting, "Which port?"));
    assert_eq!(
        (resumed(&engine, report.run()).await.status(), cast.calls(Role::Planner)),
        (Status::Waiting, 1)
    );
    assert_eq!(
        resumed(&engine, Resume::new(report.run().clone()).with_message("8042")).await.status(),
        Status::Complete
    );
}

#[tokio::test(start_paused = true)]
async fn a_follow_up_is_verified_even_if_the_planner_says_done_at_once() {
    let cast = Cast::new().decides([]).verifies(|cx, _| {
        Ok(if cx.brief().messages().is_empty() {
            Verdict::pass("seen")
        } else {
            Verdict::fail("no footer")
        })
    });
    let engine = cast.engine();
    let report = engine.run("goal").await.unwrap();
    assert_eq!(report.status(), Status::Complete);
    let report =
        resumed(&engine, Resume::new(report.run().clone()).with_message("Add a footer")).await;
    assert_eq!(report.status(), Status::Stalled);
    assert_contains(&cast.last_brief(Role::Auditor), "Add a footer");
}

#[tokio::test(start_paused = true)]
async fn a_follow_up_that_nothing_can_judge_ends_unverified() {
    let engine = Cast::new().judging(&[]).engine();
    let run = engine.run(Goal::new("goal").check("true")).await.unwrap().run().clone();
    let follow_up = || Resume::new(run.clone()).with_message("more");
    assert_eq!(resumed(&engine, follow_up()).await.status(), Status::Unverified);
    assert_eq!(resumed(&engine, &run).await.status(), Status::Unverified);
    assert_eq!(
        resumed(&engine, follow_up().with_check("lacks junk")).await.status(),
        Status::Complete
    );
    assert_eq!(resumed(&engine, follow_up()).await.status(), Status::Unverified);
}

#[tokio::test(start_paused = true)]
async fn a_message_voids_the_plan_verdict_or_reply_under_way() {
    for task in [Task::Plan, Task::Verify(Scope::Goal), Task::Reply] {
        let cast = Cast::new().decides([]).lingers(|_| A_WHILE);
        let handle = cast.engine().start("goal").await.unwrap();
        until(&mut handle.updates(), started(task)).await;
        handle.tell("Make it blue").await.unwrap();
        assert_eq!(handle.finish().await.unwrap().status(), Status::Complete);
        for role in [Role::Planner, Role::Auditor, Role::Reply] {
            assert_contains(&cast.last_brief(role), "Make it blue");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_sends_the_remaining_steps_back_to_the_planner() {
    let cast = Cast::new()
        .obeys()
        .decides([steps(&["write a", "write b"]), steps(&["write c"])])
        .lingers(|_| A_WHILE);
    let handle = cast.engine().start("goal").await.unwrap();
    until(&mut handle.updates(), started(Task::Execute)).await;
    handle.tell("Not b").await.unwrap();
    handle.finish().await.unwrap();
    assert_eq!(cast.world.files().keys().collect::<Vec<_>>(), ["a", "c"]);
}

#[tokio::test(start_paused = true)]
async fn a_pause_lets_the_step_finish_and_a_stop_does_not() {
    for (status, executions) in [(Status::Paused, 2), (Status::Interrupted, 3)] {
        let cast = Cast::new()
            .judging(&[])
            .obeys()
            .decides([steps(&["write a", "write b"])])
            .lingers(only(Role::Executor, A_WHILE));
        let engine = cast.engine();
        let handle = engine.start(Goal::new("goal").check("has b")).await.unwrap();
        until(&mut handle.updates(), started(Task::Execute)).await;
        if status == Status::Paused {
            handle.pause()
        } else {
            handle.stop()
        }
        let report = handle.finish().await.unwrap();
        assert_eq!(
            (report.status(), report.elapsed() == A_WHILE),
            (status, status == Status::Paused)
        );
        let report = resumed(&engine, report.run()).await;
        assert_eq!(
            (report.status(), report.rounds(), cast.calls(Role::Executor)),
            (Status::Complete, 2, executions)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_is_shown_and_can_be_cut_short() {
    let limit =
        Error::new(ErrorKind::Limit, "usage limit").with_retry_after(Duration::from_hours(5));
    let handle =
        Cast::new().plans(move |_, _| Err(limit.clone())).engine().start("goal").await.unwrap();
    let (mut updates, began) = (handle.updates(), tokio::time::Instant::now());
    let waiting = Activity::waiting(Duration::from_hours(5), "usage limit");
    while !matches!(updates.recv().await.unwrap(), Update::Activity { activity, .. } if activity == waiting)
    {
    }
    handle.pause();
    assert_eq!(
        (handle.finish().await.unwrap().status(), began.elapsed()),
        (Status::Paused, Duration::ZERO)
    );
}

#[tokio::test(start_paused = true)]
async fn a_subscriber_gets_every_record_however_late_it_reads() {
    let cast =
        Cast::new().obeys().plans(|cx, _| Ok(Decision::step(format!("write a{}", cx.round() % 2))));
    let engine = cast.builder().budget(Budget::default().with_rounds(400)).build();
    let handle = engine.start("goal").await.unwrap();
    let (prompt, late) = (tokio::spawn(handle.updates().collect::<Vec<_>>()), handle.updates());
    let report = handle.finish().await.unwrap();
    let stored: Vec<_> = records(engine.store(), report.run())
        .await
        .into_iter()
        .map(|record| Update::Recorded(record.into()))
        .collect();
    assert!(stored.len() > 2000);
    assert!(prompt.await.unwrap() == stored && late.collect::<Vec<_>>().await == stored);
}

#[tokio::test(start_paused = true)]
async fn a_control_outlives_its_handle_and_streams_the_run_as_json() {
    let engine = Cast::new().engine();
    let handle = engine.start("goal").await.unwrap();
    let control = handle.control();
    assert_eq!(engine.report(control.run()).await, Ok(None), "a live run has no report");
    let report = handle.finish().await.unwrap();
    assert_eq!(engine.report(control.run()).await, Ok(Some(report)));
    let last = control.updates().collect::<Vec<_>>().await.pop();
    let last = serde_json::to_value(last).unwrap();
    assert_eq!(last["recorded"]["event"]["ended"]["status"], "complete");
}

#[tokio::test(start_paused = true)]
async fn a_run_whose_owner_died_is_reported_as_interrupted() {
    let engine = Cast::new().engine();
    let run = engine.open("goal").await.unwrap().control().run().clone();
    assert_eq!(engine.report(&run).await.unwrap().unwrap().status(), Status::Interrupted);
    assert_eq!(engine.report(&RunId::random()).await.unwrap_err().kind(), ErrorKind::NotFound);
}
