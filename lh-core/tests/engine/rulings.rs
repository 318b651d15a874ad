//! A ledger is read by the rulings in it, and one of format 1 by that format's own rules.

use lh_core::*;
use serde_json::{Value, json};

use crate::support::*;

async fn ledger_of(engine: &Engine, run: &RunId) -> Vec<Value> {
    let records = records(engine.store(), run).await;
    records.iter().map(|record| serde_json::to_value(record).unwrap()).collect()
}

/// As release 0.1 would have written it.
fn in_format_1(mut ledger: Vec<Value>) -> Vec<Value> {
    ledger[0]["event"]["created"]["format"] = json!(1);
    for record in &mut ledger {
        record.as_object_mut().unwrap().remove("rulings");
    }
    ledger
}

async fn stored(ledger: Vec<Value>, run: &RunId) -> MemoryStore {
    let records: Vec<Record> = serde_json::from_value(ledger.into()).unwrap();
    let store = MemoryStore::new();
    store.append(&store.acquire(run).await.unwrap(), &records).await.unwrap();
    store
}

/// Every role's brief, which between them show the facts, the failures and the count of idle rounds.
async fn briefs(ledger: Vec<Value>, run: &RunId) -> [String; 3] {
    let state = State::load(&stored(ledger, run).await, run).await.unwrap();
    [Role::Planner, Role::Executor, Role::Auditor].map(|role| state.brief(role).to_string())
}

fn rulings(ledger: &[Value], key: &str) -> Value {
    ledger.iter().filter_map(|record| record["rulings"].get(key)).cloned().collect()
}

/// It passes, breaks a check twice, is rolled back, and then gets nowhere.
async fn troubled_run() -> (Cast, Vec<Value>, RunId) {
    let plan = ["write a", "remove a", "write b", "idle", "idle", "idle"].map(Decision::step);
    let cast = Cast::new().judging(STEP_AND_GOAL).obeys().decides(plan);
    let engine = cast.engine();
    let run = engine.run(Goal::new("goal").check("has a").check("has z")).await.unwrap();
    assert_eq!(run.status(), Status::Stalled);
    (cast, ledger_of(&engine, run.run()).await, run.run().clone())
}

#[tokio::test(start_paused = true)]
async fn stalls_the_base_and_repairs_are_on_record() {
    let (_, ledger, _) = troubled_run().await;
    assert_eq!(ledger[0]["event"]["created"]["format"], 2);
    assert_eq!(rulings(&ledger, "idle"), json!([0, 1, 0, 0, 1, 2, 3, 4, 5]));
    assert_eq!(rulings(&ledger, "base"), json!(["accept", "accept", "accept", "accept"]));
    assert_eq!(rulings(&ledger, "repairs")[1]["regressions"], 2);
}

#[tokio::test(start_paused = true)]
async fn the_count_of_idle_rounds_is_the_recorded_one_whatever_the_rule_would_say() {
    let (_, mut ledger, run) = troubled_run().await;
    let last = ledger.iter_mut().rfind(|record| record["rulings"]["idle"].is_u64()).unwrap();
    last["rulings"]["idle"] = json!(42);
    assert_contains(&briefs(ledger, &run).await[0], "No progress for 42 rounds");
}

#[tokio::test(start_paused = true)]
async fn consent_is_the_recorded_reading_whatever_the_words_would_say() {
    let cast =
        Cast::new().obeys().decides([Decision::step(Step::new("write a").irreversible("all"))]);
    let engine = cast.engine();
    let run = engine.run("goal").await.unwrap().run().clone();
    resumed(&engine, Resume::new(run.clone()).with_message("yes")).await;
    let mut ledger = ledger_of(&engine, &run).await;
    let answer = ledger.iter().position(|record| record["rulings"]["answer"].is_object()).unwrap();
    ledger.truncate(answer + 1);

    for consent in [true, false] {
        cast.world.remove("a");
        ledger[answer]["rulings"]["answer"]["consent"] = json!(consent);
        resumed(&cast.builder().store(stored(ledger.clone(), &run).await).build(), &run).await;
        assert_eq!(cast.world.has("a"), consent);
    }
}

#[tokio::test(start_paused = true)]
async fn format_1_is_read_by_its_own_rules_at_every_record() {
    let (_, ledger, run) = troubled_run().await;
    for length in 1..=ledger.len() {
        let start = ledger[..length].to_vec();
        assert_eq!(briefs(in_format_1(start.clone()), &run).await, briefs(start, &run).await);
    }
}

#[tokio::test(start_paused = true)]
async fn what_is_added_to_a_run_of_format_1_or_its_fork_is_never_read_by_those_rules() {
    let (cast, ledger, run) = troubled_run().await;
    let store = stored(in_format_1(ledger.clone()), &run).await;
    let engine = cast.builder().store(store.clone()).build();
    cast.world.write("z", "");
    assert_eq!(resumed(&engine, &run).await.status(), Status::Complete);
    let added = ledger_of(&engine, &run).await.split_off(ledger.len());
    assert!(!added.is_empty() && added.iter().all(|record| record["rulings"].is_object()));

    let fork = TimeMachine::new(store, cast.world.clone()).fork(&run, 1).await.unwrap();
    assert_eq!(ledger_of(&engine, fork.run()).await[0]["event"]["created"]["format"], 1);
}
