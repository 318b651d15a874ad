//! Tools that scripted executors make and use.

use serde_json::{Value, json};

use crate::project::*;

/// `make NAME SCRIPT TEST` saves a tool, and `tool NAME` gives the path of one that is offered.
const HELPERS: &str = r#"
    new=$(grep -o '/[^ ]*/new/NAME' "$NOTES/$call.prompt"); new=${new%/NAME}
    make() { mkdir "$new/$1"; echo "Doubles" > "$new/$1/about"; printf '#!/bin/sh\n%s\n' "$2" > "$new/$1/run"; echo "$3" > "$new/$1/test"; }
    tool() { grep -o "/[^ ]*/ready/$1" "$NOTES/$call.prompt"; }
    works='[ "$("$TOOL" 2)" = 4 ]'
    echo "$LH_ROUND" > "round-$LH_ROUND-$$""#;
const FLAGS: [&str; 2] = ["--make-tools", "--lessons"];

/// A project whose runs take `rounds` steps, each done by the arm of `executor` for its round.
fn project(rounds: u32, executor: &str, others: &str) -> Project {
    Project::new(&script(rounds, executor, others))
}

fn script(rounds: u32, executor: &str, others: &str) -> String {
    format!(
        r#"{others}
        planner-*) if [ "$LH_ROUND" -le {rounds} ]; then work "Step $LH_ROUND"; else say_done; fi ;;
        executor-*) {HELPERS}
            case $LH_ROUND in {executor} esac; true ;;"#
    )
}

fn tools(project: &Project) -> Value {
    let listed = project.lh(&["lessons", "tools", "--json"]).report();
    listed
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["name"], it["uses"], it["standing"]]))
        .collect()
}

#[test]
fn a_tool_made_in_round_2_is_used_in_round_5_and_in_the_next_run_and_a_failing_one_never_is() {
    let project = project(
        5,
        r#"2) make twice 'echo $(($1 * 2))' "$works"; make broken 'echo 5' "$works"; make untested 'echo 5' true ;;
           5) "$(tool twice)" 21 > answer ;;"#,
        "",
    );
    let ran = project.run(&FLAGS);
    ran.assert_ended("complete", 0).assert_says("`broken` was not saved: its test failed");
    ran.assert_says("`untested` was not saved: its test also passes a script that does nothing");
    assert_eq!(project.read("answer").unwrap(), "42\n");
    assert_lacks(&project.prompt("executor-2"), "/ready/");
    for round in 3..=5 {
        let prompt = project.prompt(&format!("executor-{round}"));
        assert_eq!(
            (prompt.matches("/ready/").count(), prompt.contains("/ready/twice: Doubles")),
            (1, true)
        );
    }

    project.script(&script(1, r#"1) "$(tool twice)" 50 > answer ;;"#, ""));
    project.run(&FLAGS).assert_ended("complete", 0);
    assert_eq!(project.read("answer").unwrap(), "100\n");
    assert_eq!(tools(&project), json!([["twice", 2, "offered"]]));
    assert_contains(&project.lh(&["lessons"]).stdout, "Tool twice: Doubles");

    // Without lessons a run has only its own.
    project.run(&["--make-tools"]);
    assert_lacks(&project.prompt("executor-1"), "/ready/");
    assert_eq!(project.lh(&["lessons", "remove-tool", "twice", "--json"]).report(), json!([]));
    project.run(&FLAGS);
    assert_lacks(&project.prompt("executor-1"), "/ready/");
}

#[test]
fn a_tool_whose_step_fails_is_never_offered_and_without_lessons_none_outlasts_its_run() {
    let project = project(
        3,
        r#"1) make early 'echo $(($1 * 2))' "$works" ;; 2) make late 'echo $(($1 * 2))' "$works" ;;"#,
        "auditor-step-1) verdict fail ;;",
    );
    project.run(&["--make-tools"]).assert_ended("complete", 0);
    assert_lacks(&project.prompt("executor-2"), "/ready/");
    assert_lacks(&project.prompt("executor-3"), "/ready/early");
    assert_contains(&project.prompt("executor-3"), "/ready/late");
    assert_eq!(tools(&project), json!([]));
}

#[test]
fn a_tool_is_retired_when_its_test_fails_or_it_goes_unused() {
    let project = project(
        22,
        r#"1) touch needed; make fragile 'test -e needed && echo 4' "$works"; make idle 'echo 4' "$works" ;;
           2) rm needed ;;"#,
        "",
    );
    project.run(&FLAGS).assert_ended("complete", 0);
    assert_contains(&project.prompt("executor-2"), "/ready/fragile");
    assert_lacks(&project.prompt("executor-3"), "/ready/fragile");
    assert_contains(&project.prompt("executor-21"), "/ready/idle");
    assert_lacks(&project.prompt("executor-22"), "/ready/");
    let tools = tools(&project);
    assert_contains(tools[0][2]["retired"].as_str().unwrap(), "its test failed");
    assert_eq!(tools[1][2]["retired"], "unused for 20 steps");
}

#[test]
fn a_tool_and_its_test_are_confined() {
    let project = project(
        2,
        r#"1) make escape 'touch ../state/escaped 2>/dev/null; echo 4' "touch by-the-test; $works" ;;
           2) "$(tool escape)" > said ;;"#,
        "",
    );
    if !project.is_confined() {
        return;
    }
    project.run(&FLAGS).assert_ended("complete", 0);
    assert_eq!(project.read("said").unwrap(), "4\n");
    assert_eq!((project.read("../state/escaped"), project.read("by-the-test")), (None, None));
}

#[test]
fn nothing_is_said_of_tools_unless_they_are_switched_on() {
    let project = Project::new("");
    project.run(&["--lessons"]);
    assert_lacks(&project.prompt("executor-1"), "save it as a tool");
}
