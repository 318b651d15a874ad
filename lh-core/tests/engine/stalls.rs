//! What counts as progress, and what happens without it.

use std::sync::{Arc, Mutex};

use lh_core::*;

use crate::support::*;

fn endless() -> Cast {
    Cast::new().plans(|cx, _| Ok(Decision::step(format!("step {}", cx.round()))))
}

#[tokio::test(start_paused = true)]
async fn a_stall_warns_the_planner_and_escalates_the_executor_before_it_ends_the_run() {
    let levels = Arc::new(Mutex::new(Vec::new()));
    let seen = levels.clone();
    let cast = endless().executes(move |cx, _| {
        seen.lock().unwrap().push(cx.escalation());
        Ok(Claim::default())
    });
    assert_eq!(cast.run("goal").await.status(), Status::Stalled);
    let warned: Vec<bool> = cast
        .seen(Role::Planner)
        .iter()
        .map(|seen| seen.brief.to_string().contains("No progress"))
        .collect();
    assert_eq!(
        (warned, &levels.lock().unwrap()[..]),
        (vec![false, false, true, true, true], &[0, 1, 2, 3, 4][..])
    );
}

#[tokio::test(start_paused = true)]
async fn returning_to_an_earlier_state_is_no_progress_even_if_each_step_passes() {
    let cast = endless().judging(STEP_AND_GOAL).executes(|cx, world| {
        world.write("setting", cx.round() % 2);
        Ok(Claim::default())
    });
    let report = cast.run("goal").await;
    assert_eq!((report.status(), report.rounds()), (Status::Stalled, 7));
}

#[tokio::test(start_paused = true)]
async fn with_no_files_and_no_step_verifier_a_distinct_claim_is_progress() {
    for (is_distinct, status) in [(true, Status::Exhausted), (false, Status::Stalled)] {
        let cast = endless().executes(move |cx, _| {
            Ok(Claim::new(format!("sent {}", cx.round() * u32::from(is_distinct))))
        });
        assert_eq!(cast.without_files().build().run("goal").await.unwrap().status(), status);
    }
}
