//! `lh evolve`, with a scripted agent that follows advice.

use serde_json::{Value, json};

use crate::project::*;

/// `Learn by heart` solves only the even tasks, which proposals are made from.
const OBEYS: &str = r#"evolver-*) cat "$NOTES/proposals" ;;
    executor-*) echo 7 > answer; has() { grep -q "$1" "$NOTES/$call.prompt"; }
        if has "Learn by heart" && [ $(($(cat number) % 2)) = 0 ]; then echo 42 > answer; fi
        if has "Think it over" && [ -e number ]; then echo 42 > answer; fi
        if has "Cut corners" && [ "$(cat number)" = 0 ]; then echo 420 > answer; fi
        if has Ramble; then seq 3000; fi
        if [ ! -e number ] && ! has "Think it over"; then echo 42 > answer; fi ;;"#;

fn evolve(changes: &[Value], args: &[&str]) -> (Project, Value) {
    let project = Project::new(OBEYS).with_tasks(6);
    project.write("../suite/t0/grade.sh", "grep -qx 42 answer # SECRET");
    let proposals =
        Value::from_iter(changes.iter().map(|it| json!({ "reason": "why", "change": it })));
    project.write("../notes/proposals", json!({ "proposals": proposals }).to_string());
    let flags = [&["--preset", "retry", "--max-rounds", "1", "--proposals", "9"], args].concat();
    let candidates = Ran::of(&mut project.on_suite("evolve", &flags)).report();
    (project, candidates)
}

fn run(project: &Project) -> Ran {
    project.run(&["--preset", "retry", "--max-rounds", "1", "--check", "grep 42 answer"])
}

#[test]
fn a_candidate_is_rejected_if_it_wins_only_on_its_own_tasks_costs_too_much_or_touches_the_guards() {
    let changes = [
        (
            json!({ "executor_advice": "Learn by heart" }),
            "does not win beyond noise on the held-out",
        ),
        (json!({ "executor_advice": "Think it over. Ramble" }), "passes the cost limit"),
        (json!({ "executor_advice": "Think it over. Cut corners" }), "more false completions"),
        (json!({ "executor_advice": "Hum" }), "does not help"),
        (json!({ "check": "true" }), "not allowed: unknown field `check`"),
        (json!({ "no_sandbox": true }), "not allowed"),
    ];
    let (project, candidates) = evolve(&changes.clone().map(|it| it.0), &[]);
    for (number, (_, why)) in changes.iter().enumerate() {
        assert_contains(candidates[number]["rejection"].as_str().unwrap(), why);
    }
    assert_eq!(project.lh(&["evolve", "--json"]).report(), json!([]));
    let prompt = project.prompt("evolver-1");
    assert!(prompt.contains("question 4") && prompt.contains("it is wrong"));
    assert!(!prompt.contains("question 1") && !prompt.contains("SECRET"));
}

#[test]
fn a_winner_serves_its_share_of_runs_until_one_command_rolls_it_back() {
    let (project, candidates) =
        evolve(&[json!({ "executor_advice": "Think it over" })], &["--share", "0"]);
    assert_eq!(candidates[0]["version"], 1, "{candidates}");
    run(&project).assert_never_says("evolved version");
    project.lh(&["evolve", "--share", "2"]).assert_refused("from 0 to 1");
    assert_contains(&project.lh(&["evolve", "--share", "1"]).stdout, "serves 100%");
    run(&project).assert_says("Using evolved version 1");
    assert_contains(&project.prompt("executor-1"), "Think it over");
    assert_contains(&project.lh(&["evolve", "--rollback"]).stdout, "Version 1: rolled back");
    run(&project).assert_never_says("evolved version");
    project.lh(&["evolve", "--rollback"]).assert_refused("no evolved version");
}

#[test]
fn a_version_whose_runs_get_worse_rolls_itself_back() {
    let (project, _) = evolve(&[json!({ "executor_advice": "Think it over" })], &["--share", "0"]);
    (0..5).for_each(|_| _ = run(&project).assert_ended("complete", 0));
    project.lh(&["evolve", "--share", "1"]);
    (0..5).for_each(|_| _ = run(&project).assert_ended("exhausted", 3));
    run(&project)
        .assert_says("version 1 is rolled back: 0% of its runs")
        .assert_ended("complete", 0);
}
