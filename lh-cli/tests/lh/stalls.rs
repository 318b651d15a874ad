//! Runs that get nowhere end, and runs that only look alike go on.

use crate::project::*;

#[test]
fn a_step_that_fails_the_same_way_for_ever_stalls_within_six_rounds() {
    for work in ["true", r#"echo "try $LH_ROUND" > attempt"#] {
        let project = Project::new(&format!(
            r#"planner-*) work "Fix it" ;;
            executor-*) {work} ;;
            auditor-*) verdict fail "1 test failed in 0.$LH_ROUND s" ;;"#
        ));
        let ran = project.run(&[]);
        ran.assert_ended("stalled", 3).assert_says("no progress");
        assert!(ran.report()["rounds"].as_u64().unwrap() <= 6, "{}", ran.stderr);
    }
}

#[test]
fn a_planner_that_says_done_for_ever_is_stopped() {
    let project = Project::new("planner-*) say_done ;; auditor-*) verdict fail 'no parser' ;;");
    project.run(&[]).assert_ended("stalled", 3).assert_says("no parser");
    assert_eq!((project.calls("planner").len(), project.calls("auditor").len()), (5, 5));
}

#[test]
fn an_executor_that_goes_back_and_forth_stalls() {
    let project = Project::new(
        r#"planner-*) work "Step $LH_ROUND" ;; executor-*) echo $((LH_ROUND % 2)) > switch ;;"#,
    );
    assert_eq!(project.run(&[]).assert_ended("stalled", 3).report()["rounds"], 7);
}

#[test]
fn steps_with_identical_summaries_and_different_files_all_run() {
    let project = Project::new(
        r#"planner-[1-7]) work "Go on" ;; executor-*) touch "file$LH_ROUND"; echo "Did some." ;;"#,
    );
    assert_eq!(project.run(&[]).assert_ended("complete", 0).report()["rounds"], 7);
}

#[test]
fn editing_either_of_two_repositories_in_a_plain_folder_is_progress() {
    let project = Project::new(
        r#"planner-[1-7]) work "Go on" ;; executor-*) echo more >> "repo$((LH_ROUND % 2))/code" ;;"#,
    );
    project.write("repo0/.git/HEAD", "ref: refs/heads/main\n");
    project.write("repo1/.git/HEAD", "ref: refs/heads/main\n");
    assert_eq!(project.run(&[]).assert_ended("complete", 0).report()["rounds"], 7);
}

#[test]
fn default_budgets_are_printed_at_the_start_and_end_an_agent_that_never_finishes() {
    let project = Project::new(r#"planner-*) work "Go on" ;; executor-*) echo more >> code ;;"#);
    let ran = project.run(&[]);
    assert_eq!(ran.assert_ended("exhausted", 3).report()["rounds"], 50);
    let (start, _) = ran.stderr.split_once("round 1").unwrap();
    assert_contains(start, "budget: 50 rounds, 8h");
    assert_contains(start, "30m a step, 15m a check");
}

#[test]
fn a_run_that_needs_a_person_makes_no_call_until_it_is_answered() {
    let project = Project::new(r#"planner-*) echo '{"action":"ask","question":"Which port?"}' ;;"#);
    project.run(&[]).assert_ended("waiting", 4);
    project.resume(&[]).assert_ended("waiting", 4).assert_says("Which port?");
    assert_eq!(project.calls(""), ["contract-0", "planner-1"]);
}
