//! Steps at once and best-of-N, in real copies of the workspace.

use std::fs;

use crate::project::*;

fn independent(steps: &[(&str, &str)]) -> String {
    let step = |(command, check): &(&str, &str)| {
        format!("[[step]]\nneeds = []\ncommand = {command:?}\ncheck = {check:?}\n")
    };
    steps.iter().map(step).collect()
}

/// Prints where a copy really is. Its commands may see it at the workspace's path.
const REAL_FOLDER: &str = "find /tmp/lh-branch-*/work -maxdepth 0 -samefile . 2>/dev/null";

fn is_gone(copy: &str) -> bool {
    copy.starts_with("/tmp/lh-branch-") && fs::metadata(copy).is_err()
}

/// Waits until the step of the `other` name has begun, which it can only if both run at once.
fn meeting(own: &str, other: &str) -> String {
    format!(
        "{REAL_FOLDER} > $NOTES/{own}; until [ -e $NOTES/{other} ]; do sleep 0.05; done; mkdir -p d; touch d/{own}"
    )
}

const AT_ONCE: [&str; 4] = ["--parallel", "2", "--check", "true"];

#[test]
fn independent_steps_run_at_once_in_copies_that_are_merged_and_removed() {
    for way in BOTH_WAYS {
        let project = Project::new("");
        project.write("old", "");
        let (a, b) = (meeting("a", "b") + "; rm old", meeting("b", "a") + "; sleep 1");
        let plan = independent(&[(&format!("{a}; sleep 1"), "ls d/a"), (&b, "ls d/b")]);
        let ran = project.run_plan("p.toml", plan, &[&AT_ONCE, way].concat());
        let report = ran.assert_ended("complete", 0).assert_says("Branches saved").report();
        let tree = project.tree().join(" ");
        assert_eq!((tree, &report["rounds"]), ("d/ d/a= d/b=".into(), &1.into()));
        assert!(report["seconds_saved"].is_f64());
        let copies = ["a", "b"].map(|name| project.note(name).unwrap().trim().to_owned());
        assert!(copies[0] != copies[1] && copies.iter().all(|copy| is_gone(copy)), "{copies:?}");
    }
}

#[test]
fn a_conflict_reruns_the_step_on_the_merged_state_and_its_tokens_count_as_discarded() {
    let project = Project::new(
        r#"planner-1) echo '{"action":"work","steps":[{"instruction":"A"},{"instruction":"B","parallel":true}]}' ;;
        executor-*) grep -x '[AB]' "$TMPDIR/prompt" >> shared ;;"#,
    );
    let script = fs::read_to_string(project.beside("agent.sh")).unwrap();
    fs::write(project.beside("agent.sh"), script.replace("cat > ", r#"tee "$TMPDIR/prompt" > "#))
        .unwrap();
    let report = project.run(&["--parallel", "2"]).assert_ended("complete", 0).report();
    assert_eq!(project.tree(), ["shared=A\nB"]);
    assert_eq!(
        (project.calls("executor").len(), &report["discarded_usage"]["calls"]),
        (3, &1.into())
    );
    assert_eq!(project.calls("auditor-step"), ["auditor-step-1"]);
}

#[test]
fn two_branches_that_pass_alone_and_fail_together_make_no_fact_until_repaired() {
    let project = Project::new("executor-2) echo 81 > b ;;");
    let plan = independent(&[
        ("echo 80 > a", "ls a && ! cmp -s a b"),
        ("echo 80 > b", "ls b && ! cmp -s a b"),
    ]);
    project
        .run_plan("p.toml", plan, &AT_ONCE)
        .assert_ended("complete", 0)
        .assert_says("step: fail");
    assert_eq!(
        (project.tree().join(" "), project.calls("")),
        ("a=80 b=81".into(), vec!["executor-2".into(), "auditor-goal-2".into()])
    );
    assert!(!project.prompt("executor-2").contains("Verified facts"));
}

#[test]
fn a_branch_cannot_get_past_protected_paths_and_outside_effects_are_never_forked() {
    let project = Project::new("executor-*) touch b ;;");
    let plan = independent(&[("touch guarded", "true"), ("touch b", "true")])
        + "[[step]]\nneeds = []\noutside_effects = true\ncommand = 'pwd > $NOTES/where'\ncheck = 'true'";
    let ran = project.run_plan("p.toml", plan, &[&AT_ONCE[..], &["--protect", "guarded"]].concat());
    ran.assert_ended("complete", 0).assert_says("a protected path changed");
    assert_eq!(project.tree(), ["b="]);
    assert_eq!(project.note("where").unwrap().trim(), project.beside("work").to_str().unwrap());
}

#[test]
fn best_of_keeps_a_passing_attempt_and_ends_the_others() {
    let arms = r#"executor-*) if once first; then echo wrong > out; touch junk; sleep 0.2; touch "$NOTES/lost"
        elif once second; then echo $$ > "$NOTES/slow"; hang
        else until [ -e "$NOTES/lost" -a -e "$NOTES/hanging" ]; do sleep 0.05; done; echo right > out; fi ;;"#;
    let flags =
        ["--preset", "retry", "--check", "touch by-product; grep right out", "--max-rounds", "1"];
    Project::new(arms).run(&flags).assert_ended("exhausted", 3);

    let project = Project::new(arms);
    let report = project
        .run(&[&flags[..], &["--best-of", "3"]].concat())
        .assert_ended("complete", 0)
        .report();
    assert_eq!((project.tree(), project.is_alive("slow")), (vec!["out=right".into()], false));
    assert_eq!([&report["usage"]["calls"], &report["discarded_usage"]["calls"]], [3, 2]);
}

#[test]
fn a_kill_among_branches_leaves_the_workspace_whole_and_the_resume_clears_the_copies() {
    let project = Project::new("");
    let hanging = &format!(
        "{REAL_FOLDER} >> $NOTES/copies; touch b; if mkdir $NOTES/once; then touch $NOTES/hanging; sleep 600; fi"
    );
    let plan = "[[step]]\nname = 'first'\ncommand = 'echo once >> log'\n".to_owned()
        + &independent(&[("touch a", "ls a"), (hanging, "ls b")]).replace("[]", "['first']");
    fs::write(project.beside("p.toml"), plan).unwrap();
    project.run_until("hanging", &[&AT_ONCE[..], &["--plan", "../p.toml"]].concat()).kill();
    assert_eq!(project.tree(), ["log=once"]);
    project.resume(&[]).assert_ended("complete", 0);
    assert_eq!(project.tree(), ["a=", "b=", "log=once"]);
    let copies = project.note("copies").unwrap();
    assert!(copies.lines().count() == 2 && copies.lines().all(is_gone), "{copies}");
}

#[test]
fn one_part_that_fails_costs_no_other_its_work_and_unmerged_output_is_named() {
    let project = Project::new("executor-1) exit 1 ;; executor-*) touch b ;;");
    project.write(".gitignore", "dist");
    let plan = independent(&[
        ("echo a >> log; touch dist", "ls log"),
        ("false", "ls b"),
        ("echo c >> log", "ls log"),
    ]);
    let ran = project.run_plan("p.toml", plan, &AT_ONCE);
    ran.assert_ended("complete", 0).assert_says("not merged, as no snapshot holds them: dist");
    assert_eq!(project.tree()[1..], ["b=", "log=a\nc"]);
}

#[test]
fn best_of_judges_a_plans_step_by_the_users_check() {
    let project = Project::new("executor-*) once first || touch a ;;");
    let ran = project.run_plan("p.md", "- [ ] Make a", &["--best-of", "2", "--check", "ls a"]);
    assert_eq!(ran.assert_ended("complete", 0).report()["rounds"], 1);
}
