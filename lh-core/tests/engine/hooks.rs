//! Hooks at each of the engine's moments, and approvals.

use std::sync::{Arc, Mutex};

use lh_core::*;

use crate::support::*;

/// Gives one ruling the first time that a moment comes, and keeps the names of all.
#[derive(Clone)]
struct Once {
    on: &'static str,
    ruling: Arc<Mutex<Option<Ruling>>>,
    seen: Arc<Mutex<Vec<String>>>,
}

impl Once {
    fn at(on: &'static str, ruling: Ruling) -> Self {
        Self { on, ruling: Arc::new(Mutex::new(Some(ruling))), seen: Arc::default() }
    }
}

#[async_trait]
impl Hook for Once {
    async fn review(&self, cx: &HookContext<'_>) -> Result<Ruling> {
        let on = serde_json::to_value(cx.moment())?["on"].as_str().unwrap().to_owned();
        self.seen.lock().unwrap().push(on.clone());
        Ok(self.ruling.lock().unwrap().take_if(|_| on == self.on).unwrap_or(Ruling::Allow))
    }
}

fn writing() -> Cast {
    Cast::new().judging(STEP_AND_GOAL).obeys().decides([steps(&["write a"])])
}

async fn answered(engine: &Engine, report: &Report, answer: &str) -> Report {
    assert_eq!(report.status(), Status::Waiting, "{}", report.reason());
    resumed(engine, Resume::new(report.run().clone()).with_message(answer)).await
}

#[tokio::test(start_paused = true)]
async fn every_moment_is_seen_once_and_in_order_even_where_checks_give_the_verdict() {
    let checked =
        Cast::new().judging(&[]).decides([Decision::step(Step::new("a").with_check("true"))]);
    for cast in [writing(), checked] {
        let hook = Once::at("", Ruling::Allow);
        cast.builder()
            .hook(hook.clone())
            .build()
            .run(Goal::new("goal").check("true"))
            .await
            .unwrap();
        assert_eq!(
            hook.seen.lock().unwrap().join(" "),
            "before_plan after_plan before_step after_step before_verdict after_verdict \
             before_plan after_plan before_verdict after_verdict ending"
        );
    }
}

/// Each moment, and whether the step has run by then.
const DENIALS: [(&str, bool); 5] = [
    ("after_plan", false),
    ("before_step", false),
    ("after_step", true),
    ("before_verdict", true),
    ("after_verdict", true),
];

#[tokio::test(start_paused = true)]
async fn a_denial_makes_no_fact_and_its_reason_reaches_the_planner() {
    for (on, has_run) in DENIALS {
        let cast = writing();
        let engine = cast.builder().hook(Once::at(on, Ruling::Deny("not today".into()))).build();
        engine.run("goal").await.unwrap();
        let brief = &cast.seen(Role::Planner)[1].brief;
        assert_eq!((cast.world.has("a"), brief.facts().len()), (has_run, 0), "{on}");
        assert_contains(&brief.to_string(), "not today");
    }
    let engine =
        writing().builder().hook(Once::at("before_plan", Ruling::Deny("closed".into()))).build();
    let report = engine.run("goal").await.unwrap();
    assert_eq!(
        (report.status(), report.reason()),
        (Status::Blocked, "planning was denied: closed")
    );
}

#[tokio::test(start_paused = true)]
async fn a_question_at_any_moment_survives_a_restart_and_repeats_no_call() {
    for (on, has_run) in DENIALS {
        for (answer, facts) in [("Yes, go ahead.", 1), ("no", 0)] {
            let cast = writing();
            let engine = cast.builder().hook(Once::at(on, Ruling::Ask("policy 7".into()))).build();
            let report = engine.run("goal").await.unwrap();
            assert_contains(report.reason(), "policy 7");
            let report = resumed(&engine, report.run()).await;
            assert_eq!(answered(&engine, &report, answer).await.status(), Status::Complete);
            assert_eq!(cast.seen(Role::Planner)[1].brief.facts().len(), facts, "{on} {answer}");
            assert_eq!(cast.calls(Role::Executor), usize::from(has_run || facts == 1));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_takes_effect_and_later_hooks_see_it() {
    struct NoB;
    #[async_trait]
    impl Hook for NoB {
        async fn review(&self, cx: &HookContext<'_>) -> Result<Ruling> {
            let is_b = matches!(cx.moment(), Moment::BeforeStep { step, .. } if step.instruction() == "write b");
            Ok(if is_b { Ruling::Deny("no b".into()) } else { Ruling::Allow })
        }
    }
    let step = |text: &str| Edit::Step(Step::new(text).into());
    for (on, edit, files) in [
        ("before_step", step("write c"), "c"),
        ("after_plan", Edit::Decision(steps(&["write d"])), "d"),
        ("before_step", step("write b"), ""),
        ("before_step", step(" "), ""),
        ("before_step", Edit::Text("unfit".into()), ""),
    ] {
        let cast = writing();
        let builder = cast.builder().hook(Once::at(on, Ruling::Change(edit))).hook(NoB);
        builder.build().run("goal").await.unwrap();
        assert_eq!(cast.world.files().into_keys().collect::<String>(), files);
    }
    for (on, role) in [
        ("before_plan", Role::Planner),
        ("before_verdict", Role::Auditor),
        ("after_verdict", Role::Reply),
    ] {
        let (cast, edit) = (writing(), Ruling::Change(Edit::Text("mind the gap".into())));
        cast.builder().hook(Once::at(on, edit)).build().run("goal").await.unwrap();
        assert_contains(&cast.seen(role)[0].brief.to_string(), "mind the gap");
    }
}

#[tokio::test(start_paused = true)]
async fn a_guard_that_hangs_or_panics_denies() {
    struct Broken(bool);
    #[async_trait]
    impl Hook for Broken {
        async fn review(&self, cx: &HookContext<'_>) -> Result<Ruling> {
            if matches!(cx.moment(), Moment::BeforeStep { .. }) {
                assert!(self.0, "as asked");
                tokio::time::sleep(FOR_EVER).await;
            }
            Ok(Ruling::Allow)
        }
    }
    for (hangs, reason) in [(true, "did not answer in 1m"), (false, "panicked")] {
        let cast = writing();
        cast.builder().hook(Broken(hangs)).build().run("goal").await.unwrap();
        assert!(!cast.world.has("a"));
        assert_contains(&cast.last_brief(Role::Planner), reason);
    }
}

fn risky(name: &str) -> Step {
    Step::new(format!("write {name}")).within("mail/").irreversible("the mail is sent")
}

#[tokio::test(start_paused = true)]
async fn only_irreversible_steps_ask_and_always_stands_for_the_run() {
    let plan = Decision::Work(vec![
        Step::new("write a").with_outside_effects(),
        risky("b"),
        risky("c"),
        risky("d"),
    ]);
    let cast = Cast::new().obeys().decides([plan.clone()]);
    let engine = cast.engine();
    let report = engine.run("goal").await.unwrap();
    for part in [
        "Step: write b",
        "Affects: mail/, and things outside it",
        "Cannot be undone: the mail is sent",
    ] {
        assert_contains(report.reason(), part);
    }
    let report = answered(&engine, &report, "y").await;
    assert_eq!(cast.world.files().len(), 2);
    assert_eq!(answered(&engine, &report, "always").await.status(), Status::Complete);
    assert_eq!((cast.world.files().len(), cast.calls(Role::Planner)), (4, 2));

    let unasked =
        Cast::new().obeys().decides([plan]).builder().policy(Policy::default().without_approvals());
    assert_eq!(unasked.build().run("goal").await.unwrap().status(), Status::Complete);
}

#[tokio::test(start_paused = true)]
async fn a_denied_step_is_never_tried_again_and_a_qualified_yes_is_no_approval() {
    for (answer, status) in [
        ("no", Status::Blocked),
        ("不行，先等等", Status::Blocked),
        ("yes if it is staging", Status::Waiting),
    ] {
        let cast = Cast::new().obeys().plans(|_, _| Ok(Decision::step(risky("a"))));
        let engine = cast.engine();
        let report = answered(&engine, &engine.run("goal").await.unwrap(), answer).await;
        assert_eq!(
            (report.status(), cast.calls(Role::Planner), cast.calls(Role::Executor)),
            (status, 2, 0)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_approval_does_not_cover_a_second_try_after_a_stop() {
    let cast = Cast::new()
        .decides([Decision::step(risky("a").with_check("has a"))])
        .lingers(only(Role::Executor, FOR_EVER));
    let engine = cast.engine();
    let run = engine.run("goal").await.unwrap().run().clone();
    let handle = engine.resume(Resume::new(run.clone()).with_message("yes")).await.unwrap();
    tokio::time::sleep(std::time::Duration::from_secs(5)).await;
    handle.stop();
    handle.finish().await.unwrap();
    assert_eq!(
        (resumed(&engine, run).await.status(), cast.calls(Role::Executor)),
        (Status::Waiting, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_run_that_began_with_hooks_is_not_resumed_without_them() {
    let (cast, store) = (writing(), Arc::new(MemoryStore::new()));
    let hooked = cast.builder().store(store.clone()).hook(Once::at("", Ruling::Allow)).build();
    let run = hooked.run("goal").await.unwrap().run().clone();
    let refusal = cast.builder().store(store).build().resume(run).await.err().unwrap();
    assert_contains(&refusal.to_string(), "with hooks");
}

#[tokio::test(start_paused = true)]
async fn always_covers_only_the_effect_that_was_stated() {
    let drop_table = Step::new("write c").irreversible("the database is dropped");
    let cast =
        Cast::new().obeys().decides([Decision::Work(vec![risky("a"), risky("b"), drop_table])]);
    let engine = cast.engine();
    let report = answered(&engine, &engine.run("goal").await.unwrap(), "always").await;
    assert_eq!((report.status(), cast.world.files().len()), (Status::Waiting, 2));
    assert_contains(report.reason(), "the database is dropped");
}

#[tokio::test(start_paused = true)]
async fn the_work_of_a_step_that_a_person_refuses_is_undone() {
    for step in [Step::new("write a"), Step::new("write a").into_subtask()] {
        for answer in ["yes", "no", "否"] {
            let cast = Cast::new().obeys().decides([Decision::step(step.clone())]);
            let hook = Once::at("after_step", Ruling::Ask("policy 7".into()));
            let engine = cast.builder().hook(hook).build();
            answered(&engine, &engine.run("goal").await.unwrap(), answer).await;
            assert_eq!(cast.world.has("a"), answer == "yes", "{answer}");
        }
    }
}
