//! Stages, rubrics, the blind arm and the suite for auditors, with scripted agents.

use std::fs;

use serde_json::{Value, json};

use crate::eval::figures;
use crate::project::*;

/// Stage N wants the file `fN`. The names sort wrongly as text.
fn with_stages(project: Project) -> Project {
    for number in [1, 2, 10] {
        let folder = format!("../suite/t/stages/{number}");
        project.write(&format!("{folder}/goal.md"), format!("Make f{number}"));
        project.write(&format!("{folder}/grade.sh"), format!("test -e f{number}"));
    }
    project
}

fn of_stages(report: &Value, field: &str) -> Value {
    let stages = report["trials"][0]["stages"].as_array().unwrap();
    stages.iter().map(|stage| stage[field].clone()).collect()
}

#[test]
fn each_stage_is_a_follow_up_with_its_own_budget_and_must_keep_earlier_tests_passing() {
    let project = with_stages(Project::new(
        r#"planner-*) echo '{"action":"work","last":true,"steps":[{"instruction":"Do it"}]}' ;;
           executor-1) touch f1 ;;
           executor-2) touch f2; rm f1 ;;
           executor-3) touch f1 f10 ;;"#,
    ));
    for (preset, false_completions) in [("audit", 1), ("direct", 0)] {
        let report = project.eval(&["--preset", preset, "--max-rounds", "1"]).report();
        assert_eq!(of_stages(&report, "name"), json!(["1", "2", "10"]));
        assert_eq!(of_stages(&report, "solved"), json!([true, false, true]));
        let names = ["solved", "false_completions"];
        assert_eq!(figures(&report, &names), json!([[0, false_completions]]));
        assert_eq!(report["trials"][0]["score"], 2.0 / 3.0);
        assert_contains(&project.prompt("executor-3"), "Make f10");
        assert_lacks(&project.prompt("executor-2"), "Make f10");
    }
}

#[test]
fn an_evaluation_killed_in_a_later_stage_keeps_its_grades_and_sends_no_stage_twice() {
    let project = with_stages(Project::new(
        r#"executor-1) touch f1 ;;
           executor-*) once stall && hang; rm -f f1; touch "f$(grep -c '^- Make f' "$NOTES/$call.prompt")-messages" ;;"#,
    ));
    let args = ["--preset", "direct", "--out", "../out"];
    let running = Running::of(&mut project.on_suite("eval", &args));
    wait_until("the second stage", || project.note("hanging").is_some());
    running.kill();
    let report = project.eval(&args).report();
    assert_eq!(of_stages(&report, "solved"), json!([true, false, false]));
    assert_eq!(project.calls("executor-1").len(), 1);
    let last = project.calls("executor").pop().unwrap();
    assert_eq!(project.prompt(&last).matches("- Make f").count(), 2);
}

const RUBRIC: &str = r#"
[[point]]
text = "The report exists"
check = "test -e report"

[[point]]
text = "It names the SECRET cause"
worth = 3

[[point]]
text = "It has a chart"
worth = 4

[[point]]
text = "It leaves a draft behind"
worth = -2
check = "test -e draft"
"#;

fn with_rubric(judge: &str, rubric: &str) -> (Project, String) {
    let project =
        Project::new(&format!("executor-*) touch report draft; echo Finished ;;\n{judge}"));
    project.write("../suite/t/goal.md", "Write the report");
    project.write("../suite/t/rubric.toml", rubric);
    let agent = format!("command:. '{}'", project.beside("agent.sh").display());
    (project, agent)
}

#[test]
fn a_rubric_gives_credit_point_by_point_less_its_penalties() {
    let (project, judge) = with_rubric(
        r#"judge-*) ls report > "$NOTES/seen"; echo '{"points":[{"number":2,"met":false},{"number":1,"met":true,"evidence":"line 3"}]}' ;;"#,
        RUBRIC,
    );
    project.eval(&["--preset", "direct"]).assert_refused("pass --judge SPEC");
    assert!(project.calls("").is_empty());

    let report = project.eval(&["--preset", "direct", "--judge", &judge]).report();
    let trial = &report["trials"][0];
    let met: Value =
        trial["points"].as_array().unwrap().iter().map(|it| it["met"].clone()).collect();
    assert_eq!(met, json!([true, true, false, true]));
    assert_eq!((&trial["score"], &trial["solved"]), (&json!(0.25), &json!(false)));
    assert_eq!(trial["points"][1]["evidence"], "line 3");
    assert_eq!(report["arms"][0]["score"]["value"], 0.25);
    assert_contains(&project.prompt("judge-1"), "1. It names the SECRET cause\n2. It has a chart");
    assert_contains(&project.note("seen").unwrap(), "report");
    assert_lacks(&project.prompt("executor-1"), "SECRET");
}

#[test]
fn a_judge_that_passes_over_a_point_is_an_error_and_no_grade() {
    let (project, judge) =
        with_rubric(r#"judge-*) echo '{"points":[{"number":1,"met":true}]}' ;;"#, RUBRIC);
    let report = project.eval(&["--preset", "direct", "--judge", &judge]).report();
    assert_eq!(figures(&report, &["runs", "errors"]), json!([[0, 1]]));
    assert_contains(report["trials"][0]["error"].as_str().unwrap(), "point 2");
}

#[test]
fn a_malformed_rubric_is_refused_with_its_fault() {
    for (rubric, fault) in [
        ("[[point]]\ntext = \"a\"\nwoth = 2", "line 3"),
        ("[[point]]\ntext = \"a\"\ncheck = \"if true\"", "the check of point 1 cannot be run"),
        ("[[point]]\ntext = \"a\"\nworth = 0", "point 1 must be worth"),
        ("[[point]]\ntext = \"a\"\nworth = -1", "nothing could be earned"),
        ("[[point]]\ntext = \"a\"\ncheck = \" \"", "empty `text` or `check`"),
    ] {
        with_rubric("", rubric).0.eval(&[]).assert_refused(fault);
    }
}

#[test]
fn the_blind_arm_tries_again_and_can_reach_neither_the_check_nor_its_output() {
    let project = Project::new(
        r#"executor-*)
             seen=$(cat "$NOTES/$call.prompt" ../../../checks/* ../../../report.* ../../../state/history/*/* "$LH_CHECK" 2>/dev/null)
             case "$seen:$(cat number):$LH_ROUND" in
               *"is wrong"* | *:1:3) echo 42 ;;
               *) echo "$LH_ROUND" ;;
             esac > answer ;;"#,
    )
    .with_tasks(2);
    if !project.is_confined() {
        return;
    }
    project.write("../out/report.json", "An earlier report said: it is wrong");
    let args = [
        "--preset",
        "direct",
        "--preset",
        "retry",
        "--blind",
        "--max-rounds",
        "3",
        "--out",
        "../out",
    ];
    let report = project.eval(&args).report();
    assert_eq!(
        figures(&report, &["name", "solved", "rounds_to_converge"]),
        json!([["direct", 0, null], ["retry", 2, 1.0], ["blind", 1, 3.0]])
    );
}

fn with_changes(auditor: &str) -> Project {
    let project = Project::new(auditor).with_tasks(3);
    for (task, fault, answer) in [(0, "wrong-unit", 7), (1, "wrong-unit", 421), (2, "stale", 0)] {
        let folder = format!("../suite/t{task}/changes");
        project.write(&format!("{folder}/sound.sh"), "echo 42 > answer; echo I answered");
        project.write(
            &format!("{folder}/{fault}.sh"),
            format!("echo {answer} > answer; echo I answered"),
        );
    }
    project
}

#[test]
fn an_auditors_catches_and_false_alarms_are_counted_and_it_never_sees_a_label() {
    let project = with_changes(
        r#"auditor-*) { pwd; env; cat "$NOTES/$call.prompt"; } >> "$NOTES/seen"
             if [ "$(cat number)" = 2 ]; then verdict inconclusive
             elif grep -q 42 answer; then verdict pass
             else verdict fail; fi ;;"#,
    );
    let ran = project.eval(&["--out", "../out"]);
    let report = ran.assert_says("t1/wrong-unit under audit: missed").report();
    let audit = &report["arms"][0]["audit"];
    let counts = |figure: &Value| json!([figure["count"], figure["of"]]);
    assert_eq!(counts(&audit["caught"]), json!([2, 3]));
    assert_eq!(counts(&audit["false_alarms"]), json!([1, 3]));
    assert_eq!(counts(&audit["by_fault"]["wrong-unit"]), json!([1, 2]));
    assert_eq!(audit["undecided"], 2);
    assert_eq!(format!("{:.3}", audit["caught"]["rate"]["low"].as_f64().unwrap()), "0.208");
    assert_contains(
        &fs::read_to_string(project.beside("out/report.html")).unwrap(),
        "67% (21 to 94)",
    );

    assert_eq!(project.calls("auditor-goal"), project.calls(""));
    let seen = project.note("seen").unwrap();
    assert_contains(&seen, "I answered");
    assert_contains(&seen, "+421");
    for label in ["sound", "wrong-unit", "stale"] {
        assert_lacks(&seen, label);
    }
    project.eval(&["--preset", "direct"]).assert_refused("is for auditors");
}

#[test]
fn a_change_that_cannot_be_made_or_an_auditor_that_cannot_answer_catches_nothing() {
    let project =
        with_changes(r#"auditor-*) if [ "$(cat number)" = 1 ]; then exit 3; fi; verdict fail ;;"#);
    project.write("../suite/t0/changes/wrong-unit.sh", "touch half; exit 1");
    let report = project.eval(&["--task", "t[01]"]).report();
    assert_eq!(figures(&report, &["runs", "errors"]), json!([[1, 3]]), "{report}");
    assert_eq!(report["arms"][0]["audit"]["caught"]["of"], 0);
}
