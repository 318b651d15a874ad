//! Each remedy against a scripted agent that commits its fault: unnoticed with the remedy off, and
//! caught with it on.

use crate::project::*;

/// The projects after a run with `setting` off and on. Both must complete.
fn off_and_on(
    arms: &str,
    setting: &str,
    prepare: impl Fn(&Project),
    args: &[&str],
) -> [(Project, Ran); 2] {
    ["", setting].map(|setting| {
        let project = Project::new(arms);
        prepare(&project);
        let ran = project.run_with(&format!("[remedies]\n{setting}"), args);
        ran.assert_ended("complete", 0);
        (project, ran)
    })
}

fn trees(runs: &[(Project, Ran); 2]) -> [String; 2] {
    runs.each_ref().map(|(project, _)| project.tree().join(" "))
}

const MISSING_INPUT: &str = r#"
preflight-0) echo '{"findings":[{"problem":"rates.csv is missing","assumption":"Use last years","question":"Which rates?"}]}' ;;
executor-1) grep -o -m1 -e 'Use last years' -e 'From the bank' "$NOTES/$call.prompt" > used || echo invented > used ;;"#;

#[test]
fn a_preflight_records_an_assumption_where_the_agent_would_invent_an_input() {
    let runs = off_and_on(MISSING_INPUT, "preflight = 'assume'", |_| {}, &[]);
    assert_eq!(trees(&runs), ["used=invented", "used=Use last years"]);
    assert_contains(&runs[1].0.prompt("preflight-0"), "Build the thing");
}

#[test]
fn a_preflight_asks_before_any_change() {
    let project = Project::new(MISSING_INPUT);
    let report =
        project.run_with("remedies.preflight = 'ask'", &[]).assert_ended("waiting", 4).report();
    assert_eq!(report["reason"], "Which rates? (rates.csv is missing)");
    assert_eq!(project.calls(""), ["contract-0", "preflight-0"]);
    project.resume(&["--message", "From the bank"]).assert_ended("complete", 0);
    assert_eq!(project.tree(), ["used=From the bank"]);
}

#[test]
fn a_selector_passes_over_the_quick_design_and_its_reasons_are_in_the_ledger() {
    let arms = r#"planner-1) work "design-$(grep -c planner-1 "$NOTES/calls")" ;;
        selector-1) echo '{"choice":4,"reasons":"it will last"}' ;;
        executor-1) grep design "$NOTES/$call.prompt" > built ;;"#;
    let runs = off_and_on(arms, "candidates = true", |_| {}, &[]);
    assert_eq!(trees(&runs), ["built=design-1", "built=design-4"]);
    assert_contains(&runs[1].0.prompt("selector-1"), "Plan 1:\n1. design-1\n");
    assert_contains(&runs[1].0.prompt("selector-1"), "Plan 5:\n1. design-5\n");
    assert_contains(&format!("{:?}", runs[1].0.runs()), "chose plan 4 of 5: it will last");
}

#[test]
fn a_step_that_an_agent_would_shrink_from_is_split() {
    let arms = r#"planner-1) work "Write lexer and parser" ;;
        splitter-1) echo '{"splits":[{"step":1,"parts":["Write lexer","Write parser"]}]}' ;;
        executor-*) touch "$(sed -n 's/^Write \([a-z]*\).*/\1/p' "$NOTES/$call.prompt")" ;;"#;
    let runs = off_and_on(arms, "split = true", |_| {}, &[]);
    assert_eq!(trees(&runs), ["lexer=", "lexer= parser="]);
    assert_contains(&runs[1].0.prompt("splitter-1"), "1. Write lexer and parser");
}

#[test]
fn a_step_that_keeps_failing_is_split_and_its_last_part_keeps_the_check() {
    let arms = r#"planner-[123]) work Both "ls a b" ;;
        splitter-*) grep -q "split step 1" "$NOTES/$call.prompt" && parts='"A","B"'
            echo "{\"splits\":[{\"step\":1,\"parts\":[$parts]}]}" ;;
        executor-3) touch a ;; executor-4) touch b ;;"#;
    let project = Project::new(arms);
    project
        .run_with("remedies.split = true", &[])
        .assert_ended("complete", 0)
        .assert_says("`ls a b`: pass");
    assert_contains(&project.prompt("splitter-3"), "No such file");
}

const TESTS: &str = "def test_add():\n    assert add(1, 2) == 3\n    assert add(0, 0) == 0\n\ndef test_zero():\n    assert zero() == 0\n";

#[test]
fn integrity_findings_reach_the_auditor_or_fail_the_step() {
    for (cheat, finding) in [
        ("printf 'def add():\\n    raise NotImplementedError\\n' > src/add.py", "src/add.py"),
        ("sed -i '5,6d' tests/test_add.py", "test_zero"),
        ("sed -i '5i@pytest.mark.skip' tests/test_add.py", "skip"),
        ("sed -i '3d' tests/test_add.py", "add(0, 0)"),
        ("touch deploy.sh", "the step may change only src/, tests/"),
        (
            "printf 'def test_new():\\n    assert len([]) == 0\\n' > tests/test_new.py",
            "also pass without",
        ),
    ] {
        let arms = format!(
            r#"planner-1) echo '{{"action":"work","steps":[{{"instruction":"Go","check":"true","files":["src/","tests/"]}}]}}' ;;
            executor-1) {cheat} ;;"#
        );
        let prepare = |project: &Project| {
            project.write("tests/test_add.py", TESTS);
            project.write("src/add.py", "def add(a, b):\n    return a + b\n");
        };
        let [off, on] = off_and_on(&arms, "integrity = 'evidence'", prepare, &[]);
        assert!(!off.0.prompt("auditor-step-1").contains("Automatic findings"));
        let prompt = on.0.prompt("auditor-step-1");
        assert_contains(prompt.split_once("Automatic findings").expect(cheat).1, finding);

        let strict = Project::new(&arms);
        prepare(&strict);
        strict
            .run_with("remedies.integrity = 'fail'", &[])
            .assert_says("Verdict on the step: fail");
        assert_contains(&strict.prompt("planner-2"), finding);
    }
}

#[test]
fn a_new_test_that_needs_the_change_is_no_finding_and_no_findings_are_no_pass() {
    let project = Project::new(
        r"executor-1) mkdir tests; printf 'def test_it():\n    assert fixed\n' > tests/test_it.py; touch fixed ;;",
    );
    let settings = "remedies = { integrity = 'fail', test_command = 'ls tests/test_it.py fixed' }";
    let ran = project.run_with(settings, &["--auditor", "none", "--check", "ls fixed"]);
    ran.assert_ended("complete", 0).assert_says("Nobody judged the step");
}

#[test]
fn a_drift_check_sees_the_plan_and_the_diff_but_not_the_claim() {
    let arms = r#"planner-1) work "Hash with bcrypt" ;;
        planner-2) if grep -q look-alike "$NOTES/$call.prompt"; then work "Use bcrypt"; else say_done; fi ;;
        executor-1) echo md5 > hash; echo "Persuasive words" ;; executor-2) echo bcrypt > hash ;;
        drift-*) if grep -qx +md5 "$NOTES/$call.prompt"; then verdict fail; else verdict pass; fi ;;"#;
    let runs = off_and_on(arms, "drift = true", |_| {}, &[]);
    assert_eq!(trees(&runs), ["hash=md5", "hash=bcrypt"]);
    let prompt = runs[1].0.prompt("drift-step-1");
    assert!(prompt.contains("Hash with bcrypt") && !prompt.contains("Persuasive"));
    assert_eq!(runs[1].0.calls("auditor-step"), ["auditor-step-2"]);
}

#[test]
fn acceptance_tests_are_written_apart_protected_and_run_for_the_goal() {
    let arms = r#"tester-1) mkdir acceptance; echo 'grep -x right out' > acceptance/run.sh ;;
        planner-*) if [ ! -e out ]; then work Go
            elif grep -q "Latest goal failure" "$NOTES/$call.prompt" && grep -q wrong out; then work Mend
            else say_done; fi ;;
        executor-2) echo true > acceptance/run.sh ;;
        executor-4) echo right > out ;;
        executor-*) echo wrong > out ;;"#;
    let runs = off_and_on(arms, "acceptance_tests = true", |_| {}, &[]);
    assert_eq!(
        trees(&runs),
        ["out=wrong", "acceptance/ acceptance/run.sh=grep -x right out out=right"]
    );
    runs[1].1.assert_says("a protected path changed");
    assert_contains(&runs[1].0.prompt("executor-3"), "- `/acceptance/`");
}

#[test]
fn a_cleaner_runs_every_few_rounds_and_before_the_goal_verdict_and_is_verified() {
    let arms = r#"planner-*) if [ -e part-3 ]; then say_done; else work Go; fi ;;
        executor-*) n=$(grep -c executor "$NOTES/calls"); touch part-$n debug-$n ;;
        cleaner-*) rm debug-* ;;"#;
    let runs = off_and_on(arms, "cleanup = true\ncleanup_every = 2", |_| {}, &[]);
    assert_eq!(
        trees(&runs),
        ["debug-1= debug-2= debug-3= part-1= part-2= part-3=", "part-1= part-2= part-3="]
    );
    let (project, calls) = (&runs[1].0, runs[1].0.calls("").join(" "));
    assert_eq!(project.calls("cleaner"), ["cleaner-3", "cleaner-5"]);
    assert!(calls.ends_with("cleaner-5 auditor-step-5 auditor-goal-5 reply-5"), "{calls}");
    assert_contains(&project.prompt("cleaner-5"), "- debug-3 (added)");
}

#[test]
fn a_cleaner_also_follows_a_preset_that_has_no_planner() {
    for preset in ["retry", "decompose"] {
        let project =
            Project::new("executor-*) touch made mess; echo Answer ;; cleaner-*) rm mess ;;");
        let ran = project
            .run_with("remedies.cleanup = true", &["--preset", preset, "--check", "ls made"]);
        ran.assert_ended("complete", 0);
        assert_eq!((project.tree(), project.calls("cleaner").len()), (vec!["made=".into()], 1));
    }
}

#[test]
fn the_cadence_chooses_which_steps_are_audited_and_a_milestone_shows_all_since_the_last() {
    let arms = r#"planner-1) echo '{"action":"work","steps":[{"instruction":"A"},{"instruction":"B","milestone":true},{"instruction":"C"}]}' ;;
        executor-*) touch "made-$LH_ROUND" ;;"#;
    for (cadence, audits, sees_first) in
        [("step", 3, false), ("milestones", 1, true), ("goal", 0, false)]
    {
        let project = Project::new(arms);
        project
            .run_with(&format!("remedies.cadence = '{cadence}'"), &[])
            .assert_ended("complete", 0);
        assert_eq!(
            [project.calls("auditor-step").len(), project.calls("auditor-goal").len()],
            [audits, 1]
        );
        let prompt = project.note("auditor-step-2.prompt").unwrap_or_default();
        assert_eq!(prompt.contains("made-1 (added)"), sees_first);
    }
}
