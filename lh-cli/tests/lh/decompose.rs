//! The `decompose` preset, attachments and GUI steps, with scripted agents.

use crate::project::*;

const TWO_SUBTASKS: &str = r#"
planner-1) echo '{"action":"work","steps":[{"instruction":"Gather"},{"instruction":"Draft"}]}' ;;
executor-*) touch "made-$LH_ROUND"; echo "Answer $LH_ROUND" ;;
"#;

fn decompose(project: &Project, args: &[&str]) -> Ran {
    project.run(&[&["--preset", "decompose"], args].concat())
}

#[test]
fn the_two_switches_give_the_four_variants() {
    for (switches, status, calls) in [
        (
            &[][..],
            "complete",
            "contract-0 planner-1 executor-1 executor-2 executor-3 auditor-goal-3",
        ),
        (&["--no-verify"], "unverified", "planner-1 executor-1 executor-2 executor-3"),
        (&["--no-decompose"], "complete", "contract-0 executor-1 auditor-goal-1"),
        (&["--no-decompose", "--no-verify"], "unverified", "executor-1"),
    ] {
        let project = Project::new(TWO_SUBTASKS);
        let report = decompose(&project, switches).assert_ended(status, 0).report();
        assert_eq!(project.calls("").join(" "), calls);
        assert_eq!(report["reply"], format!("Answer {}", report["rounds"]));
    }
}

#[test]
fn twelve_subtasks_all_reach_the_synthesis_and_failed_ones_are_told_as_such() {
    let project = Project::new(
        r#"planner-1) printf '{"action":"work","steps":[%s{"instruction":"Last"}]}' "$(printf '{"instruction":"Part %s"},' $(seq 11))" ;;
        executor-2) echo "disk on fire" >&2; exit 1 ;;
        executor-*) touch "made-$LH_ROUND"; echo "Result $LH_ROUND." ;;"#,
    );
    project.write("lh.toml", "decompose.max_subtasks = 12");
    decompose(&project, &[]).assert_ended("complete", 0);
    let synthesis = project.prompt("executor-13");
    for part in ["Result 1.", "made-1 (added)", "It FAILED", "disk on fire", "Result 12."] {
        assert_contains(&synthesis, part);
    }
}

#[test]
fn too_many_subtasks_are_asked_for_again() {
    let project =
        Project::new(r#"planner-1) if once again; then . "$NOTES/two"; else work One; fi ;;"#);
    let two = r#"echo '{"action":"work","steps":[{"instruction":"A"},{"instruction":"B"}]}'"#;
    std::fs::write(project.beside("notes/two"), two).unwrap();
    project.write("lh.toml", "decompose.max_subtasks = 1");
    decompose(&project, &[]).assert_ended("complete", 0);
    assert_contains(&project.prompt("planner-1"), "give from 1 to 1 subtasks");
    assert_eq!(project.calls("executor").len(), 2);
}

#[test]
fn each_defect_gets_a_repair_with_no_planner_and_the_goal_is_verified_again() {
    let defects = r#"[{"text":"no title"},{"text":"no picture"},{"text":"dull","blocking":false}]"#;
    let project = Project::new(&format!(
        r#"auditor-goal-3) echo '{{"verdict":"fail","evidence":"looked","defects":{defects}}}' ;; {TWO_SUBTASKS}"#
    ));
    decompose(&project, &[]).assert_ended("complete", 0);
    assert_eq!(
        project.calls("")[5..],
        ["auditor-goal-3", "executor-4", "executor-5", "auditor-goal-5"]
    );
    assert_contains(&project.prompt("executor-4"), "only this: no title\n");
    assert_contains(&project.prompt("executor-5"), "only this: no picture\n");
}

#[test]
fn a_goal_that_never_passes_ends_the_run() {
    let project = Project::new("auditor-*) verdict fail ;;");
    decompose(&project, &[]).assert_ended("stalled", 3);
}

#[test]
fn every_role_is_told_of_an_attachment_and_a_missing_one_is_refused() {
    let project = Project::new("");
    project.run(&["--attach", "../deck.pptx"]).assert_refused("deck.pptx cannot be used");
    std::fs::write(project.beside("deck.pptx"), "").unwrap();
    project.run(&["--attach", "../deck.pptx"]).assert_ended("complete", 0);
    for call in ["contract-0", "planner-1", "executor-1", "auditor-goal-1"] {
        assert_contains(&project.prompt(call), "/deck.pptx\n");
    }
}

#[test]
fn gui_steps_have_an_executor_and_an_auditor_of_their_own() {
    let project = Project::new(
        r#"planner-1) echo '{"action":"work","steps":[{"instruction":"Click","gui":true},{"instruction":"Grep"}]}' ;;"#,
    );
    let agent =
        format!("command:echo gui >> \"$NOTES/calls\"; . {}", project.beside("agent.sh").display());
    project.write("lh.toml", format!("[gui]\nexecutor = {agent:?}\nauditor = {agent:?}"));
    project.run(&["--config", "lh.toml"]).assert_ended("complete", 0);
    assert_eq!(
        project.calls("")[2..].join(" "),
        "gui executor-1 gui auditor-step-1 executor-2 auditor-step-2 planner-3 gui auditor-goal-2 reply-2"
    );
    assert_contains(&project.prompt("planner-1"), r#""gui": true"#);
}

#[test]
fn a_subtasks_fault_is_not_held_against_the_next_ones_and_fails_the_goal() {
    let project = Project::new(&format!(
        "executor-1) echo 'fn a() {{ todo!() }}' > a.rs ;; executor-4) echo 'fn a() {{}}' > a.rs ;; {TWO_SUBTASKS}"
    ));
    let ran = project.run_with("remedies.integrity = 'fail'", &["--preset", "decompose"]);
    ran.assert_ended("complete", 0).assert_never_says("Rolling back");
    assert_eq!(project.tree(), ["a.rs=fn a() {}", "made-2=", "made-3="]);
}
