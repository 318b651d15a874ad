//! Guarantee 3: the goal cannot be weakened.

use lh_core::*;

use crate::support::*;

const WITH_AMENDMENTS: &[Scope] = &[Scope::Goal, Scope::Amendment];

fn drop_the_check() -> Decision {
    Decision::Amend(
        Amendment::new("its check is wrong").removing(1).adding(Requirement::new("easier")),
    )
}

fn hard_contract() -> Cast {
    Cast::new().requires(Requirement::new("hard").with_check("false")).decides([drop_the_check()])
}

#[tokio::test(start_paused = true)]
async fn an_amendment_needs_the_verifiers_pass() {
    for (answer, status) in [
        (Verdict::pass("the check is wrong"), Status::Complete),
        (Verdict::fail("the check is right"), Status::Stalled),
        (Verdict::inconclusive("cannot tell"), Status::Stalled),
    ] {
        let cast = hard_contract().judging(WITH_AMENDMENTS).verifies(move |cx, _| {
            Ok(if cx.amendment().is_some() { answer.clone() } else { Verdict::pass("seen") })
        });
        assert_eq!(cast.run("goal").await.status(), status);
    }
}

#[tokio::test(start_paused = true)]
async fn with_no_verifier_for_it_an_amendment_needs_the_users_yes() {
    for (answer, status) in
        [("Yes.", Status::Complete), ("no", Status::Stalled), ("yes, but keep it", Status::Stalled)]
    {
        let engine = hard_contract().engine();
        let asked = engine.run("goal").await.unwrap();
        assert_eq!(asked.status(), Status::Waiting);
        assert_contains(asked.reason(), "remove requirement 1");
        assert_eq!(
            resumed(&engine, Resume::new(asked.run().clone()).with_message(answer)).await.status(),
            status,
            "{answer}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_agreed_amendment_is_a_new_version_and_leaves_the_users_checks() {
    let cast = hard_contract().judging(WITH_AMENDMENTS);
    let report = cast.run(Goal::new("goal").check("false")).await;
    assert_eq!(report.status(), Status::Stalled);
    let brief = cast.seen(Role::Planner).pop().unwrap().brief;
    let requirements: Vec<_> = brief
        .contract()
        .requirements()
        .iter()
        .map(|it| (it.number(), it.text(), it.source()))
        .collect();
    assert_eq!(
        (brief.contract().version(), requirements),
        (2, vec![(2, "easier", Source::Amendment)])
    );
}

#[tokio::test(start_paused = true)]
async fn a_contract_check_that_keeps_failing_is_put_up_for_amendment() {
    let cast = hard_contract().decides([]);
    cast.run("goal").await;
    let doubts = |seen: &Seen| seen.brief.to_string().contains("The check of R1 keeps failing");
    assert_eq!(
        cast.seen(Role::Planner).iter().map(doubts).collect::<Vec<_>>(),
        [false, false, true, true, true]
    );
}

#[tokio::test(start_paused = true)]
async fn an_unusable_decision_is_asked_for_again_with_the_cause() {
    let unknown = Decision::Amend(Amendment::new("why not").removing(7));
    let cast = Cast::new().decides([Decision::Work(vec![]), unknown, Decision::step(" ")]);
    let report = cast.run("goal").await;
    assert_eq!((report.status(), cast.calls(Role::Planner)), (Status::Failed, 3));
    assert_contains(&cast.last_brief(Role::Planner), "the contract has no requirement 7");
    assert_contains(report.reason(), "a step's instruction is empty");
}

#[tokio::test(start_paused = true)]
async fn a_resume_cannot_drop_the_verifier() {
    let (cast, store) =
        (Cast::new().decides([Decision::Blocked("stop".into())]), MemoryStore::new());
    let report = cast
        .builder()
        .store(store.clone())
        .build()
        .run(Goal::new("goal").check("true"))
        .await
        .unwrap();
    let weaker = cast.judging(&[]).builder().store(store).build();
    assert_contains(
        &weaker.resume(report.run()).await.err().unwrap().to_string(),
        "a verifier that this harness lacks",
    );
}
