//! Hooks in `lh.toml`, and approvals.

use serde_json::{Value, json};

use crate::model_api::{serve, shell, turn};
use crate::project::*;

const DEPLOY: &str = r#"planner-1) if grep -q Denied "$NOTES/$call.prompt"; then work "Use staging"; else work "Deploy to production"; fi ;;
    executor-*) tail -n 5 "$NOTES/$call.prompt" | grep -e Deploy -e Use > did ;;"#;

#[test]
fn a_rule_denies_changes_or_asks() {
    for (action, answer, did) in [
        ("deny = 'not on Fridays'", None, "Use staging"),
        ("replace = '$0 test'", None, "Deploy to $0 test"),
        ("ask = 'it deploys'", Some("yes"), "Deploy to production"),
        ("ask = 'it deploys'", Some("no"), "Use staging"),
    ] {
        let project = Project::new(DEPLOY);
        let mut ran = project
            .run_with(&format!("[[hook]]\non = 'before_step'\nmatch = 'prod\\w+'\n{action}"), &[]);
        if let Some(answer) = answer {
            ran.assert_ended("waiting", 4).assert_says("Asked because: it deploys");
            ran = project.resume(&["--message", answer]);
        }
        ran.assert_ended("complete", 0);
        assert_eq!(project.tree(), [format!("did={did}")]);
    }
}

#[test]
fn a_command_gets_json_and_rules_and_one_that_fails_or_hangs_denies() {
    for (script, did, said) in [
        ("true", "Deploy to production", "complete"),
        (
            r#"echo '{"ruling":"change","value":{"instruction":"Use dev"}}'"#,
            "Use dev",
            "A hook changed",
        ),
        (r#"echo '{"ruling":"deny","reason":"frozen"}'"#, "Use staging", "frozen"),
        ("echo broken >&2; exit 3", "Use staging", "broken"),
        ("echo nonsense", "Use staging", "a guard failed"),
        ("sleep 600", "Use staging", "did not answer in 3s"),
    ] {
        let project = Project::new(DEPLOY);
        let script = format!("cat > $NOTES/heard; {script}");
        let hook = format!(
            "hook_timeout = '3s'\n[[hook]]\non = 'before_step'\nmatch = 'Deploy'\ncommand = {script:?}"
        );
        let report =
            project.run_with(&hook, &[]).assert_ended("complete", 0).assert_says(said).report();
        assert_eq!(project.tree(), [format!("did={did}")]);
        let step = json!({ "instruction": "Deploy to production" });
        let heard: Value = serde_json::from_str(&project.note("heard").unwrap()).unwrap();
        assert_eq!(
            heard,
            json!({ "on": "before_step", "step": step, "run": report["run"], "round": 1 })
        );
    }
}

#[test]
fn a_notification_hears_of_waiting_and_of_the_end_and_its_failure_denies_nothing() {
    let project = Project::new(
        r#"planner-1) echo '{"action":"work","steps":[{"instruction":"Send","irreversible":"mail goes out"}]}' ;;"#,
    );
    let hook = "[[hook]]\non = ['before_step', 'ending']\nnotify = 'cat >> $NOTES/heard; exit 1'";
    project
        .run_with(hook, &[])
        .assert_ended("waiting", 4)
        .assert_says("Cannot be undone: mail goes out");
    project.resume(&["--message", "是"]).assert_ended("complete", 0);
    let heard = project.note("heard").unwrap();
    let statuses =
        heard.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["status"].take());
    assert_eq!(Value::from_iter(statuses), json!([null, "waiting", "complete"]));
}

#[test]
fn a_tool_call_that_a_rule_asks_about_holds_its_step_and_one_approval_covers_the_step() {
    let said = |text: &str| turn(json!({ "content": text }));
    let (push, leak) = (shell("echo push >> log"), shell("cat .env; exit 1"));
    let url = serve(vec![push.clone(), said("Held."), push.clone(), push, leak, said("Pushed.")]);
    let project = Project::new("");
    project.write(".env", "hunter2");
    let hooks = "[[hook]]\non = 'before_tool'\ntool = 'shell'\nmatch = 'push'\nask = 'it pushes'\n\
        [[hook]]\non = 'after_tool'\nmatch = 'hunter\\d'\nreplace = '[hidden]'";
    let flags =
        ["--executor", "compat:m", "--base-url", &url, "--preset", "retry", "--check", "ls log"];
    project.run_with(hooks, &flags).assert_ended("waiting", 4).assert_says("it pushes");
    assert_eq!(project.read("log"), None);
    let ran = project.resume(&["--message", "yes"]);
    ran.assert_ended("complete", 0).assert_says("[hidden]").assert_never_says("hunter2");
    assert_eq!(
        (project.read("log").unwrap().as_str(), &ran.report()["rounds"]),
        ("push\npush\n", &json!(1))
    );
}

#[test]
fn a_project_adds_to_the_users_hooks_and_its_commands_need_trust() {
    let project = Project::new(DEPLOY);
    let own = project.beside("user/.config/longhorizon/lh.toml");
    std::fs::create_dir_all(own.parent().unwrap()).unwrap();
    std::fs::write(own, "[[hook]]\non = 'before_step'\nmatch = 'Deploy'\ndeny = 'never'").unwrap();
    project.write("lh.toml", "[[hook]]\non = 'ending'\nnotify = 'touch $NOTES/ran'");
    project.run(&[]).assert_ended("complete", 0).assert_says("not trusted");
    assert_eq!(project.note("ran"), None);
    project.run(&["--config", "lh.toml"]).assert_says("(never)");
    assert!(project.note("ran").is_some());
}

#[test]
fn a_bad_hook_is_refused_before_any_call() {
    for (hook, cause) in [
        (
            "on = 'before_stpe'\ndeny = 'x'",
            "line 2: there is no value `before_stpe`. Did you mean `before_step`?",
        ),
        ("on = 'ending'", "hook 1: give exactly one"),
        ("on = 'ending'\ndeny = 'x'\nask = 'y'", "hook 1: give exactly one"),
        ("on = 'ending'\ndeny = 'x'\nmatch = '('", "unclosed group"),
    ] {
        Project::new("").run_with(&format!("[[hook]]\n{hook}"), &[]).assert_refused(cause);
    }
}

const DROP: &str = r#"planner-1) echo '{"action":"work","steps":[{"instruction":"Drop db","irreversible":"rows go"}]}' ;;"#;
const HOLD: &str = "touch $NOTES/holding; until [ -e $NOTES/released ]; do sleep 0.05; done";

/// A project whose hook at `on` waits until it is released, and then runs `then`.
fn held_at(arms: &str, on: &str, then: &str) -> (Project, Running) {
    let project = Project::new(arms);
    project.write("lh.toml", format!("[[hook]]\non = '{on}'\ncommand = '{HOLD}; {then}'"));
    let running = project.run_until("holding", &["--config", "lh.toml"]);
    (project, running)
}

#[test]
fn a_yes_that_was_sent_before_the_question_approves_nothing() {
    let (project, running) = held_at(DROP, "before_step", "true");
    project.lh(&["tell", "ok"]);
    project.release();
    running.finish().assert_ended("waiting", 4);
    assert!(project.calls("executor").is_empty());
}

#[test]
fn neither_a_kill_nor_a_stop_gets_a_step_past_its_guard() {
    for is_killed in [true, false] {
        let (project, running) = held_at("", "after_step", "echo vetoed >&2; exit 1");
        if is_killed {
            running.kill();
        } else {
            project.lh(&["stop"]);
            running.finish().assert_ended("interrupted", 130);
        }
        project.release();
        project.resume(&[]).assert_says("vetoed");
        assert!(project.calls("auditor-step").is_empty());
    }
}

#[test]
fn a_message_that_comes_as_the_run_ends_is_taken() {
    let (project, running) = held_at("", "ending", "true");
    project.lh(&["tell", "One more thing"]);
    project.release();
    running.finish().assert_ended("complete", 0);
    assert_contains(&project.prompt("auditor-goal-1"), "One more thing");
}

#[test]
fn a_changed_step_stays_irreversible_and_only_a_plain_yes_approves_it() {
    let project = Project::new(DROP);
    let change = r#"echo '{"ruling":"change","value":{"instruction":"Drop db with care"}}'"#;
    let hook = format!("[[hook]]\non = 'before_step'\ncommand = {change:?}");
    let ran = project.run_with(&hook, &[]);
    let run = ran.assert_ended("waiting", 4).report()["run"].as_str().unwrap().to_owned();
    project.lh(&["answer", &run]).assert_refused("put your words after it");
    for doubt in ["sure?", "可以？", "always?"] {
        project.resume(&["--message", doubt]).assert_ended("waiting", 4);
    }
    project.resume(&["--message", "好的谢谢"]).assert_ended("complete", 0);
}

#[test]
fn a_denial_outlasts_an_edit_by_hand() {
    let project = Project::new(DROP);
    project.run(&[]).assert_ended("waiting", 4);
    project.write("by-hand.txt", "mine");
    project.resume(&["--message", "不批准"]).assert_says("a step that you denied");
}

#[test]
fn a_contracts_checks_are_seen_by_hooks_before_they_run() {
    let project = Project::new(
        r#"contract-*) if grep -q Denied "$NOTES/$call.prompt"; then check=true; else check='touch $NOTES/pushed'; fi
        echo "{\"requirements\":[{\"text\":\"Done\",\"check\":\"$check\"}]}" ;;"#,
    );
    let hook = "[[hook]]\non = 'after_plan'\nmatch = 'pushed'\ndeny = 'no pushing'";
    project.run_with(hook, &[]).assert_ended("complete", 0).assert_says("no pushing");
    assert_eq!(project.note("pushed"), None);
}
