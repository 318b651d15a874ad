//! Agents that hang, linger or outlive their harness.

use crate::project::*;

#[test]
fn work_that_passes_its_time_limit_is_verified_and_the_run_goes_on() {
    let project = Project::new(
        r#"planner-[12]) work "Make both" "test -e one && test -e two" ;;
        executor-1) echo $$ > "$NOTES/ids"; touch one; hang ;;
        executor-2) touch two ;;"#,
    );
    project.run(&["--step-timeout", "4s"]).assert_ended("complete", 0).assert_says("timed out");
    assert_contains(&project.prompt("planner-2"), "Round 1, fail");
    assert_eq!(project.tree(), ["one=", "two="]);
    assert!(!project.is_alive("ids"));
}

#[test]
fn the_verdict_of_an_agent_that_ignores_sigterm_and_never_exits_is_kept() {
    let project = Project::new(
        r#"auditor-goal-*) trap '' TERM; echo $$ > "$NOTES/ids"; verdict pass; hang ;;"#,
    );
    project.run(&[]).assert_ended("complete", 0);
    assert_eq!((project.calls("auditor-goal").len(), project.is_alive("ids")), (1, false));
}

#[test]
fn a_goal_of_300_kb_reaches_the_agent_whole() {
    let (project, goal) = (Project::new(""), "Keep every word. ".repeat(18_000) + "The end.");
    std::fs::write(project.beside("goal"), &goal).unwrap();
    Ran::of(&mut project.run_command("@../goal", &[])).assert_ended("complete", 0);
    assert!(project.prompt("executor-1").contains(&goal));
}

#[test]
fn an_idle_limit_ends_a_silent_agent_shows_its_last_output_and_survives_a_resume() {
    let project = Project::new(r#"executor-*) echo "Compiling part $LH_ROUND"; hang ;;"#);
    let flags =
        ["--preset", "retry", "--check", "false", "--idle-timeout", "3s", "--max-rounds", "1"];
    project.run(&flags).assert_says("was silent for 3s, and was ended. Its last output: Compiling");
    project.resume(&["--max-rounds", "2"]).assert_says("Its last output: Compiling part 2");
    project.run(&["--idle-timeout", "0s"]).assert_refused("idle timeout of zero");
}

#[test]
fn a_flood_of_output_does_not_flood_the_state_folder_or_the_next_brief() {
    let project = Project::new("executor-1) yes 'still working' | head -c 20000000; echo Last ;;");
    project.run(&[]).assert_ended("complete", 0);
    let ledger = std::fs::metadata(project.beside("state/runs.db")).unwrap();
    assert!(ledger.len() < 5_000_000 && project.prompt("auditor-step-1").len() < 50_000);
}

#[test]
fn what_a_step_leaves_running_is_gone_before_it_is_judged() {
    let project = Project::new(
        r#"executor-1) sleep 600 & echo $! > "$NOTES/ids" ;;
        auditor-*) if kill -0 $(cat "$NOTES/ids"); then verdict fail; else verdict pass; fi ;;"#,
    );
    project.run(&[]).assert_ended("complete", 0).assert_never_says("step: fail");
}

#[test]
fn no_orphan_is_still_writing_once_a_resume_starts_work() {
    let project = Project::new(
        r#"executor-1) trap '' TERM PIPE
            (while :; do echo more >> log; sleep 0.05; done) &
            printf '%s\n' $$ $! > "$NOTES/ids"; hang ;;
        auditor-*) for id in $(cat "$NOTES/ids"); do kill -0 $id && touch "$NOTES/orphan"; done
            verdict pass ;;"#,
    );
    project.run_until("hanging", &[]).kill();
    let ran = project.resume(&[]);
    ran.assert_ended("complete", 0);
    assert_eq!((project.note("orphan"), project.is_alive("ids")), (None, false));
    assert!(ran.stderr.matches("adopted").count() <= 1, "{}", ran.stderr);
}

#[test]
fn the_first_ctrl_c_stops_cleanly_even_if_the_agent_exits_0_and_the_run_resumes() {
    let project = Project::new(
        r#"planner-1) work "Make both" "test -e one && test -e two" ;;
        executor-1) trap 'echo "All done."; exit 0' INT TERM
            if once hang; then echo $$ > "$NOTES/ids"; touch one; hang; else touch two; fi ;;"#,
    );
    let running = project.run_until("hanging", &[]);
    running.press_ctrl_c();
    running.finish().assert_ended("interrupted", 130).assert_says("Go on with: lh resume");
    assert!(!project.is_alive("ids"));
    assert_eq!(project.calls(""), ["contract-0", "planner-1", "executor-1"]);
    let ran = project.resume(&[]);
    ran.assert_ended("complete", 0).assert_never_says("adopted");
    assert_eq!(ran.report()["rounds"], 1);
    assert_eq!(project.tree(), ["one=", "two="]);
}

#[test]
fn the_second_ctrl_c_stops_at_once_and_the_run_still_resumes() {
    let project = Project::new(r#"executor-1) trap '' TERM; echo $$ > "$NOTES/ids"; hang ;;"#);
    let mut running = project.run_until("hanging", &[]);
    // Signals that arrive together count as one, and the agent holds a clean stop up for seconds.
    wait_until("lh to exit", || {
        running.press_ctrl_c();
        running.has_exited()
    });
    let ran = running.finish();
    assert_eq!((ran.code, ran.stdout.as_str()), (Some(130), ""), "{}", ran.stderr);
    wait_until("the agent to end", || !project.is_alive("ids"));
    project.resume(&[]).assert_ended("complete", 0);
}

#[test]
fn a_second_run_in_one_workspace_is_refused_naming_the_first() {
    let project = Project::new("executor-1) hold ;;");
    let running = project.run_until("holding", &[]);
    let (second, resumed) = (project.run(&[]), project.resume(&[]));
    project.release();
    let first = running.finish().assert_ended("complete", 0).report();
    second.assert_refused(first["run"].as_str().unwrap());
    resumed.assert_refused(first["run"].as_str().unwrap());
    assert_eq!((project.runs().len(), project.calls("executor").len()), (1, 1));
}
