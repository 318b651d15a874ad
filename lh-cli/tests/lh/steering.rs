//! Steering a run from other processes.

use longhorizon::Event;

use crate::project::*;

#[test]
fn a_message_is_taken_by_the_very_next_call_reaches_every_role_and_joins_the_contract() {
    let project = Project::new(r#"executor-1) hold ;; planner-2) work More ;;"#);
    let running = project.run_until("holding", &[]);
    assert_contains(&project.lh(&["tell", "用中文写 the docs"]).stdout, "Sent to run");
    project.release();
    running.finish().assert_ended("complete", 0);
    for call in ["auditor-step-1", "planner-2", "executor-2", "auditor-goal-2", "reply-2"] {
        assert_contains(&project.prompt(call), "用中文写 the docs");
    }
    assert_contains(&project.lh(&["show"]).stdout, "- [x] R1: 用中文写 the docs");
}

#[test]
fn a_pause_in_round_two_launches_nothing_until_a_resume_which_tells_of_the_persons_edits() {
    let project = Project::new(
        r#"executor-2) hold ;;
        planner-2) echo '{"action":"work","steps":[{"instruction":"Two"},{"instruction":"Three"}]}' ;;"#,
    );
    let running = project.run_until("holding", &[]);
    assert_eq!(project.lh(&["pause", "--no-wait", "--json"]).report()["status"], "running");
    project.release();
    running.finish().assert_ended("paused", 4);
    let calls = project.calls("");
    for command in ["runs", "show", "log", "export"] {
        assert_eq!(project.lh(&[command]).code, Some(0));
    }
    project.lh(&["pause"]).assert_refused("is not running: it is paused");
    assert_eq!((project.calls(""), calls.last().unwrap().as_str()), (calls.clone(), "executor-2"));

    project.write("by-hand.txt", "mine");
    project.resume(&[]).assert_ended("complete", 0);
    assert_contains(&project.prompt("planner-3"), "by-hand.txt (added)");
    assert_eq!(project.calls("executor").len(), 2);
}

#[test]
fn a_stop_cuts_the_step_short_and_a_message_survives_it() {
    let project = Project::new("executor-1) if once hang; then hang; fi ;;");
    let running = project.run_until("hanging", &[]);
    let run = project.lh(&["runs", "--json"]).report()[0]["run"].as_str().unwrap()[..4].to_owned();
    project.lh(&["tell", &run, "Before the stop"]);
    assert_eq!(project.lh(&["stop", &run, "--json"]).report()["status"], "interrupted");
    running.finish().assert_ended("interrupted", 130);
    assert_contains(&project.lh(&["tell", "After it"]).stdout, "lh resume");
    project.resume(&[]).assert_ended("complete", 0);
    assert_contains(&project.prompt("auditor-step-1"), "- Before the stop\n- After it");
}

#[test]
fn a_pause_that_a_dead_run_never_took_does_not_end_its_resume() {
    let project = Project::new("executor-1) if once hang; then hang; fi ;;");
    let running = project.run_until("hanging", &[]);
    running.freeze();
    // It may have been frozen in the middle of a write, which nobody else can then get past.
    while project.lh(&["pause", "--no-wait"]).code != Some(0) {
        running.thaw();
        running.freeze();
    }
    running.kill();
    project.resume(&[]).assert_ended("complete", 0);
}

#[test]
fn an_answer_needs_an_open_question_and_is_taken_by_the_resume() {
    let project = Project::new(
        r#"planner-1) if once ask; then echo '{"action":"ask","question":"Which?"}'; else work Go; fi ;;"#,
    );
    project.run(&[]).assert_ended("waiting", 4);
    project.lh(&["answer", " "]).assert_refused("is empty");
    project.lh(&["answer", &"x".repeat(70_000)]).assert_refused("the limit is 65536");
    assert_eq!(project.lh(&["answer", "The red one"]).code, Some(0));
    project.lh(&["answer", "yes"]).assert_refused("has its answer already");
    project.resume(&[]).assert_ended("complete", 0);
    assert_contains(&project.prompt("executor-1"), "Answer: The red one");
    project.lh(&["answer", "yes"]).assert_refused("has asked no question");
}

#[test]
fn a_follow_up_keeps_the_facts_and_verifies_the_goal_again() {
    let project = Project::new(
        r#"planner-2) if grep -q "Add more" "$NOTES/$call.prompt"; then work More; else say_done; fi ;;"#,
    );
    project.run(&[]).assert_ended("complete", 0);
    project.resume(&["--message", "Add more"]).assert_ended("complete", 0);
    assert_contains(&project.prompt("planner-2"), "Round 1: Do the work");
    assert_eq!(project.calls("auditor-goal"), ["auditor-goal-1", "auditor-goal-2"]);
}

#[test]
fn two_hundred_messages_are_each_recorded_once_while_the_run_is_killed_and_resumed() {
    let project = Project::new(
        r#"planner-*) if [ -e "$NOTES/sent" ]; then say_done; else work "Step $LH_ROUND"; fi ;;
        executor-*) touch "$NOTES/began" "made-$LH_ROUND"; sleep 0.1 ;;"#,
    );
    let mut running = project.run_until("began", &["--max-rounds", "100000"]);
    let project = &project;
    std::thread::scope(|scope| {
        let send = |lane| {
            scope.spawn(move || {
                for number in lane * 50..(lane + 1) * 50 {
                    assert_eq!(project.lh(&["tell", &format!("{number}")]).code, Some(0));
                }
            })
        };
        let senders = [0, 1, 2, 3].map(send);
        for kills in 0..u64::MAX {
            running.kill();
            if kills > 2 && senders.iter().all(|sender| sender.is_finished()) {
                break;
            }
            running = Running::of(&mut project.command(&["resume"]));
            std::thread::sleep(std::time::Duration::from_millis(100 + kills * 137 % 600));
        }
    });
    std::fs::write(project.beside("notes/sent"), "").unwrap();
    project.resume(&[]).assert_ended("complete", 0);
    let records = project.runs().remove(0).1;
    let heard = records.iter().filter_map(|record| match record.event() {
        Event::Message { text, .. } => text.parse::<u32>().ok(),
        _ => None,
    });
    let mut heard: Vec<_> = heard.collect();
    heard.sort_unstable();
    assert_eq!(heard, Vec::from_iter(0..200));
}
