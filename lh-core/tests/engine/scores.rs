//! Runs that improve a score which does not vary.

use std::time::Duration;

use lh_core::*;

use crate::lab::{Lab, lower, scoring};
use crate::support::*;
use crate::watched::{Fault, WatchedStore};

const TIMINGS: &[&str] = &["80", "60", "95", "120"];

fn faster(objective: Objective) -> Goal {
    Goal::new("Make it faster").optimizing(objective)
}

async fn run(cast: &Cast, goal: Goal) -> Report {
    Lab::new(cast).engine(cast).run(goal).await.unwrap()
}

/// The status, the start, the best, its round, and the score that the workspace holds.
fn ending(cast: &Cast, report: &Report) -> String {
    let score = report.score().unwrap();
    let (start, best) = (score.start().unwrap(), score.best().unwrap());
    format!("{} {start} {best} {} {}", report.status(), score.round(), cast.world.files()["score"])
}

#[tokio::test]
async fn only_gains_are_kept_and_only_gains_are_audited() {
    let cast = scoring(TIMINGS).judging(STEP_AND_GOAL);
    let report = run(&cast, faster(lower(2))).await;

    assert_eq!((&*ending(&cast, &report), report.rounds()), ("complete 100 60 2 60", 4));
    assert_eq!(cast.world.files()["round"], "2");
    let audits: Vec<_> =
        cast.seen(Role::Auditor).iter().map(|it| (it.scope.unwrap(), it.round)).collect();
    assert_eq!(audits, [(Scope::Step, 1), (Scope::Step, 2), (Scope::Goal, 4)]);
    let audit = cast.seen(Role::Auditor)[1].brief.to_string();
    assert_contains(&audit, "real or gamed");
    assert_contains(&audit, "The score is 60, against 80: a gain");
    assert_contains(&cast.last_brief(Role::Planner), "Round 3, from 2: 95, no gain: try");
    assert_eq!(
        serde_json::from_value::<Report>(serde_json::to_value(&report).unwrap()).unwrap().score(),
        report.score()
    );
}

#[tokio::test]
async fn a_score_can_be_raised_too_and_needs_no_check_or_verifier() {
    let cast = scoring(TIMINGS).judging(&[]);
    let report =
        run(&cast, faster(Objective::maximize().measured_by("score").with_patience(4))).await;
    assert_eq!(ending(&cast, &report), "complete 100 120 4 120");
    assert!(report.caveats().iter().all(|it| it.kind() != CaveatKind::WeakProof));
}

#[tokio::test]
async fn the_target_the_patience_and_the_budget_each_end_the_search() {
    let table = [
        (TIMINGS, lower(9).with_target(80.0), 9, "complete 100 80 1 80", 1),
        (TIMINGS, lower(9).with_target(100.0), 9, "complete 100 100 0 100", 0),
        (TIMINGS, lower(2).with_target(50.0), 9, "stalled 100 60 2 60", 4),
        (TIMINGS, lower(9).with_target(50.0), 3, "exhausted 100 60 2 60", 3),
        (TIMINGS, lower(9), 3, "complete 100 60 2 60", 3),
        (&["100"], lower(8), 20, "stalled 100 100 0 100", 8),
        (&["101"], lower(9), 2, "exhausted 100 100 0 100", 2),
    ];
    for (scores, objective, rounds, expected, used) in table {
        let cast = scoring(scores);
        let engine =
            Lab::new(&cast).builder(&cast).budget(Budget::default().with_rounds(rounds)).build();
        let report = engine.run(faster(objective)).await.unwrap();
        assert_eq!((&*ending(&cast, &report), report.rounds()), (expected, used));
    }
}

#[tokio::test]
async fn no_number_a_failing_command_a_broken_check_or_a_failed_audit_is_no_gain() {
    let cast = scoring(&["0"]).judging(STEP_AND_GOAL).executes(|cx, world| {
        match cx.round() {
            1 => world.write("score", "after 3 runs: NaN"),
            2 => world.write("score", "-inf"),
            3 => world.write("score", "fast"),
            4 => world.remove("score"),
            5 => (world.write("score", 1), world.remove("right")).0,
            6 => (world.write("score", 2), world.write("cheat", "")).0,
            _ => (world.write("score", 3), world.write("bench", "rigged")).0,
        }
        Ok(Claim::default())
    });
    let cast = cast.verifies(|_, world| {
        Ok(if world.has("cheat") { Verdict::fail("gamed") } else { Verdict::pass("real") })
    });
    cast.world.write("right", "");
    let report = run(&cast, faster(lower(7)).check("has right").protect("bench")).await;

    assert_eq!(ending(&cast, &report), "stalled 100 100 0 100");
    assert_eq!(cast.world.files().into_keys().collect::<Vec<_>>(), ["right", "score"]);
}

#[tokio::test]
async fn a_smaller_number_in_a_larger_unit_is_no_gain() {
    let cast = scoring(&["1.2 s", "2k", "3", "900ms"]);
    let lab = Lab::new(&cast);
    cast.world.write("score", "980 ms");
    let report = lab.engine(&cast).run(faster(lower(4))).await.unwrap();
    assert_eq!(report.score().unwrap().to_string(), "900 in round 4, from 980 at the start");
}

#[tokio::test]
async fn a_start_with_no_score_costs_no_call() {
    let cast = scoring(TIMINGS);
    let engine = Lab::new(&cast).engine(&cast);
    cast.world.write("score", "oops");
    let report = engine.run(faster(lower(2))).await.unwrap();
    assert_eq!((report.status(), cast.calls(Role::Contract)), (Status::Failed, 0));
    assert_contains(report.reason(), "its last line has no number: oops");

    cast.world.write("score", 90);
    assert_eq!(ending(&cast, &resumed(&engine, report.run()).await), "complete 90 60 2 60");
}

#[tokio::test]
async fn a_dead_end_is_left_by_going_back() {
    // Caching gives 70 and nothing more. A new layout is slower until it gets its index.
    let landscape = |files: &crate::world::Files| match ["cache", "layout", "index"]
        .map(|name| files.contains_key(name))
    {
        [true, false, false] => 70,
        [false, true, false] => 110,
        [false, true, true] => 30,
        _ => 130,
    };
    let cast = Cast::new().executes(move |cx, world| {
        world.write(cx.step().instruction(), "");
        world.write("score", landscape(&world.files()));
        Ok(Claim::default())
    });
    // It tries every untried move from the best state, and then from each other, in the table's order.
    let cast = cast.plans(|cx, _| {
        let table = cx.brief().scores().unwrap();
        let mut starts: Vec<_> = table.tries().iter().collect();
        starts.sort_by(|a, b| a.score().partial_cmp(&b.score()).unwrap());
        for start in starts {
            for idea in ["cache", "layout", "index"] {
                let is_tried = |it: &ScoredTry| it.parent() == start.round() && it.step() == idea;
                if start.step() != idea && !table.tries().iter().any(is_tried) {
                    return Ok(Decision::step(Step::new(idea).from_round(start.round())));
                }
            }
        }
        Ok(Decision::Done)
    });
    let engine = Lab::new(&cast).engine(&cast);
    let report = engine.run(faster(lower(10).with_target(30.0))).await.unwrap();

    assert_eq!(ending(&cast, &report), "complete 100 30 7 30");
    assert_eq!(cast.world.files().into_keys().collect::<Vec<_>>(), ["index", "layout", "score"]);
    let timeline = Timeline::load(engine.store(), report.run()).await.unwrap();
    let parents: Vec<u32> =
        timeline.rounds().iter().map(|it| it.scored().unwrap().parent()).collect();
    assert_eq!(parents, [0, 0, 1, 1, 0, 0, 4, 4]);
    assert_eq!(timeline.after(3).unwrap(), timeline.after(1).unwrap());
}

#[tokio::test]
async fn no_step_starts_from_forbidden_work_or_from_a_round_that_is_unknown() {
    let from = |round| Decision::step(Step::new("write b").from_round(round));
    let cast = Cast::new().obeys().decides([Decision::step("write bench"), from(1), from(9)]);
    let report = run(&cast, faster(lower(2)).protect("bench")).await;

    assert_eq!((report.rounds(), cast.world.has("bench")), (1, false));
    assert_contains(&cast.last_brief(Role::Planner), "a step cannot start from round 9");
}

#[tokio::test]
async fn the_table_stays_small() {
    let cast = scoring(&["0"]).executes(|cx, world| {
        world.write("score", if cx.round() % 3 == 0 { 100 - cx.round() / 3 } else { 200 });
        Ok(Claim::default())
    });
    let engine = Lab::new(&cast).builder(&cast).budget(Budget::default().with_rounds(150)).build();
    engine.run(faster(lower(5))).await.unwrap();
    let brief = cast.seen(Role::Planner).pop().unwrap().brief;
    assert_eq!(brief.scores().unwrap().tries().len(), 17);
}

#[tokio::test]
async fn saying_done_or_last_does_not_end_the_search() {
    let last = || Decision::step(Step::new("try").then_done());
    let cast = scoring(TIMINGS).decides([Decision::Done, last(), Decision::Done, last()]);
    let report = run(&cast, faster(lower(2))).await;
    assert_eq!(ending(&cast, &report), "complete 100 60 2 60");

    let idle = scoring(TIMINGS).decides([]);
    assert_eq!(ending(&idle, &run(&idle, faster(lower(2))).await), "stalled 100 100 0 100");
}

#[tokio::test]
async fn a_gain_is_not_complete_if_the_goal_fails_and_its_audit_is_bought_once() {
    for objective in [lower(2), lower(2).with_target(60.0)] {
        let cast = scoring(TIMINGS).verifies(|_, _| Ok(Verdict::fail("it is gamed")));
        let report = run(&cast, faster(objective)).await;
        assert_eq!(
            (&*ending(&cast, &report), cast.calls(Role::Auditor)),
            ("stalled 100 60 2 60", 1)
        );
        assert_contains(report.reason(), "it is gamed");
    }
}

#[tokio::test]
async fn a_step_that_mends_a_failing_check_is_kept_but_is_no_improvement() {
    let cast = scoring(&["0"]).executes(|cx, world| {
        world.write("right", "");
        world.write("score", if cx.round() == 1 { 150 } else { 140 });
        Ok(Claim::default())
    });
    let report = run(&cast, faster(lower(1)).check("has right")).await;
    assert_eq!(ending(&cast, &report), "stalled 100 140 2 140");
}

#[tokio::test(start_paused = true)]
async fn a_stop_a_pause_or_a_fault_in_the_middle_of_a_try_leaves_the_best_state() {
    let slow_third = |cx: &CallContext| {
        let is_slow = cx.role() == Role::Executor && cx.round() == 3;
        Duration::from_mins(if is_slow { 20 } else { 0 })
    };
    for (halt, status) in
        [(Control::stop as fn(&Control), "interrupted"), (Control::pause, "paused")]
    {
        let cast = scoring(TIMINGS).lingers(slow_third);
        let engine = Lab::new(&cast).engine(&cast);
        let handle = engine.start(faster(lower(2))).await.unwrap();
        tokio::time::sleep(Duration::from_mins(10)).await;
        halt(&handle);
        let report = handle.finish().await.unwrap();
        assert_eq!(ending(&cast, &report), format!("{status} 100 60 2 60"));
        assert_eq!(ending(&cast, &resumed(&engine, report.run()).await), "complete 100 60 2 60");
    }

    let cast = scoring(TIMINGS).executes(|_, world| {
        world.write("score", 500);
        Err(Error::new(ErrorKind::Auth, "the key has expired"))
    });
    assert_eq!(ending(&cast, &run(&cast, faster(lower(2))).await), "failed 100 100 0 100");
}

#[tokio::test(start_paused = true)]
async fn the_search_leaves_enough_of_the_time_and_the_tokens_for_the_goals_verdict() {
    let slow = scoring(TIMINGS).lingers(only(Role::Executor, Duration::from_mins(25)));
    let costly = scoring(TIMINGS).executes(|cx, world| {
        world.write("score", TIMINGS[cx.round() as usize - 1]);
        for _ in 0..40 {
            cx.reserve(Usage::default())?.settle(Usage::measured(10, 0));
        }
        Ok(Claim::default())
    });
    let budget = Budget::default().with_time(Duration::from_hours(1)).with_tokens(1000);
    for cast in [slow, costly] {
        let engine = Lab::new(&cast).builder(&cast).budget(budget).build();
        let report = engine.run(faster(lower(9))).await.unwrap();
        assert_eq!(ending(&cast, &report), "complete 100 60 2 60");
        assert_eq!(cast.seen(Role::Auditor).len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_crash_at_any_commit_still_ends_in_the_best_state() {
    let mut crashes = 0;
    for at in 1.. {
        let from = |round| Decision::step(Step::new("try").from_round(round));
        let cast = scoring(TIMINGS).judging(STEP_AND_GOAL);
        let cast = cast.plans(move |cx, _| Ok(from(u32::from(cx.round() == 4))));
        let store = WatchedStore::failing_at(at, Fault::HangAfter);
        let engine = Lab::new(&cast).builder(&cast).store(store.clone()).build();
        let running = tokio::time::timeout(Duration::from_secs(10), engine.run(faster(lower(2))));
        if running.await.is_ok() {
            break;
        }
        tokio::time::sleep(Duration::from_mins(10)).await;
        let Some(entry) = store.list().await.unwrap().pop() else { continue };
        crashes += 1;
        let report = resumed(&engine, entry.run()).await;
        assert_eq!(ending(&cast, &report), "complete 100 60 2 60", "at commit {at}");
    }
    assert!(crashes > 20, "{crashes}");
}

#[tokio::test(start_paused = true)]
async fn what_a_killed_executor_left_is_a_try_and_not_the_best_state() {
    let is_third = |cx: &CallContext| cx.role() == Role::Executor && cx.round() == 3;
    let hangs = std::sync::atomic::AtomicBool::new(true);
    let cast = scoring(TIMINGS).lingers(move |cx| {
        let hangs = is_third(cx) && hangs.swap(false, std::sync::atomic::Ordering::SeqCst);
        if hangs { FOR_EVER } else { Duration::ZERO }
    });
    let engine = Lab::new(&cast).engine(&cast);
    tokio::time::timeout(Duration::from_mins(1), engine.run(faster(lower(2)))).await.unwrap_err();
    assert_eq!(cast.world.files()["score"], "95");

    let run = engine.store().list().await.unwrap().remove(0).run().clone();
    assert_eq!(ending(&cast, &resumed(&engine, run).await), "complete 100 60 2 60");
}

#[tokio::test]
async fn a_persons_edit_is_kept_and_measured_and_may_take_the_gain_away() {
    for (file, content, expected) in
        [("notes", "mine", "complete 100 60 2 60"), ("score", "100", "stalled 100 100 2 100")]
    {
        let cast = scoring(TIMINGS);
        let engine = Lab::new(&cast).engine(&cast);
        let report = engine.run(faster(lower(2))).await.unwrap();
        cast.world.write(file, content);

        assert_eq!(ending(&cast, &resumed(&engine, report.run()).await), expected);
        assert_eq!(cast.world.files()[file], content);
    }
}

#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
struct Guess {
    number: f64,
}

#[tokio::test]
async fn a_host_with_no_files_scores_by_verdict_and_gets_the_best_result() {
    let cast = scoring(&["0"]).judging(STEP_AND_GOAL).executes(|cx, _| {
        let start = cx.brief().scores().unwrap().starting_point().unwrap();
        let known = start.score().unwrap();
        Ok(Claim::new(format!(
            r#"{{"number":{}}}"#,
            known + [-20.0, -20.0, 35.0, 0.0][cx.round() as usize - 1]
        )))
    });
    let cast = cast.verifies(|cx, _| {
        let guess: Guess = serde_json::from_str(cx.claim().unwrap().text())?;
        assert!(
            cx.scope() == Scope::Step || guess.number == 60.0,
            "the goal is judged on the best"
        );
        Ok(Verdict::pass("seen").with_score(if cx.round() == 4 { f64::NAN } else { guess.number }))
    });
    let objective = Objective::minimize().with_start(100.0).with_patience(2);
    let goal = faster(objective).returning::<Guess>();
    let report = cast.without_files().build().run(goal).await.unwrap();

    assert_eq!((report.status(), report.rounds()), (Status::Complete, 4));
    assert_eq!(report.result::<Guess>(), Ok(Guess { number: 60.0 }));
    assert_eq!(report.score().unwrap().to_string(), "60 in round 2, from 100 at the start");
}

#[tokio::test]
async fn a_host_with_files_can_score_by_verdict_too() {
    let cast = scoring(TIMINGS).judging(&[Scope::Step]);
    let cast = cast.verifies(|_, world| {
        Ok(Verdict::pass("seen").with_score(world.files()["score"].parse().unwrap()))
    });
    let report = run(&cast, faster(Objective::minimize().with_start(100.0).with_patience(2))).await;
    assert_eq!(ending(&cast, &report), "complete 100 60 2 60");
}

#[tokio::test]
async fn an_objective_that_cannot_work_is_refused_at_the_start() {
    let cast = Cast::new();
    let refusals = [
        (cast.engine().run(faster(Objective::minimize())).await, "nothing could score a step"),
        (cast.without_files().build().run(faster(lower(1))).await, "needs an environment"),
        (cast.engine().run(faster(lower(0))).await, "patience"),
        (cast.engine().run(faster(lower(1).with_target(f64::NAN))).await, "finite"),
        (cast.engine().run(faster(Objective::minimize().measured_by(" "))).await, "is empty"),
    ];
    for (refusal, cause) in refusals {
        assert_contains(&refusal.unwrap_err().to_string(), cause);
    }
}

#[test]
fn a_score_is_the_last_number_on_the_last_line_or_else_a_cause() {
    let read = |stdout: &str| {
        Objective::read(&Output::new(Exit::Code(0), stdout, "9")).map_err(|it| it.to_string())
    };
    let numbers = [
        ("42", 42.0),
        ("warming up 1\nran 3 times in 12.5 ms\n\n", 12.5),
        ("time=0.25s.\r\n", 0.25),
        ("10%\r100%\rloss: -1.5e-3", -0.0015),
        ("\u{1b}[32m.5\u{1b}[0m", 0.5),
        ("\u{feff}7", 7.0),
        ("1,234,567.5 ns/iter", 1_234_567.5),
        ("{\"runs\": 5, \"mean\": 8}", 8.0),
        ("sort,ms,12", 12.0),
        ("31 ms (p99)", 31.0),
        ("耗时12毫秒", 12.0),
        ("−4", -4.0),
        ("97%", 97.0),
        ("time:12 at 5 m", 5.0),
        ("3 runs 12 s", 12.0),
    ];
    for (stdout, number) in numbers {
        assert_eq!(read(stdout), Ok(number), "{stdout:?}");
    }
    let causes = [
        ("", "printed nothing"),
        ("12\ndone", "no number: done"),
        ("epoch 3: nan", "no finite number"),
        ("1e999", "no finite number"),
        ("0,52", "more than one number"),
        ("real 1m2.5s", "more than one number"),
        ("1:05.00", "more than one number"),
        ("1m 2s", "more than one number"),
        ("1 minute 5 seconds", "more than one number"),
        ("1'234", "more than one number"),
        ("1\u{202f}234", "more than one number"),
        ("12.3 ± 0.4", "more than one number"),
        ("2,388.62 ns/iter (+/- 3,675.14)", "more than one number"),
        ("1.2.3", "more than one number"),
    ];
    for (stdout, cause) in causes {
        assert_contains(&read(stdout).unwrap_err(), cause);
    }
}
