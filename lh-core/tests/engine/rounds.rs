//! The summary of each round, which every view of a run shares.

use lh_core::*;

use crate::support::*;

async fn rounds_of(cast: &Cast, goal: Goal) -> (Vec<RoundSummary>, u64) {
    let engine = cast.engine();
    let run = engine.run(goal).await.unwrap().run().clone();
    let timeline = Timeline::load(engine.store(), &run).await.unwrap();
    (timeline.rounds().to_vec(), timeline.state().position())
}

#[tokio::test(start_paused = true)]
async fn a_round_tells_its_step_its_verdict_and_whether_its_work_was_taken_back() {
    let plan = ["write a", "remove a", "write b", "write c"].map(Decision::step);
    let cast = Cast::new().judging(STEP_AND_GOAL).obeys().decides(plan);
    let (rounds, records) = rounds_of(&cast, Goal::new("goal").check("has a")).await;

    let told = |round: &RoundSummary| {
        let step = round.step().map_or("", Step::instruction).to_owned();
        (step, round.outcome(), [round.is_repair(), round.has_rollback(), round.is_discarded()])
    };
    let expected = [
        ("", None, [false, false, false]),
        ("write a", Some(Outcome::Pass), [false, false, false]),
        ("remove a", Some(Outcome::Fail), [false, false, true]),
        ("write b", Some(Outcome::Fail), [true, true, true]),
        ("write c", Some(Outcome::Pass), [true, false, false]),
    ];
    let expected = expected.map(|(step, outcome, flags)| (step.to_owned(), outcome, flags));
    assert_eq!(Vec::from_iter(rounds.iter().map(told)), expected);
    assert_eq!(rounds[2].changes().to_string(), "a (deleted)");
    assert!(rounds[4].goal_verdict().unwrap().is_pass() && rounds[3].goal_verdict().is_none());
    let positions: Vec<u64> = rounds.iter().flat_map(RoundSummary::records).collect();
    assert_eq!(positions, Vec::from_iter(0..records));
}

#[tokio::test(start_paused = true)]
async fn with_no_verdict_on_steps_the_goals_stands_in_and_a_fault_is_found_late() {
    let plan =
        [steps(&["write a", "write b", "write c"]), Decision::Done, Decision::step("write z")];
    let cast = Cast::new().obeys().decides(plan);
    let (rounds, _) = rounds_of(&cast, Goal::new("goal").check("has z")).await;

    let outcomes: Vec<_> = rounds.iter().map(RoundSummary::outcome).collect();
    assert_eq!(outcomes, [None, None, None, Some(Outcome::Fail), Some(Outcome::Pass)]);
    assert_eq!((rounds[3].step_verdict(), rounds[3].rounds_to_detect()), (None, Some(2)));
    assert_contains(rounds[3].first_failure().unwrap().evidence(), "has z");
}
