//! Runs in the formats of Harbor and SWE-bench. `scripts/test-real.sh harbor` has Harbor's validator.

use serde_json::{Value, json};

use crate::model_api::{serve, shell, turn};
use crate::project::*;

#[test]
fn a_trajectory_has_the_calls_the_checks_and_the_tokens() {
    let project = Project::new("");
    let url = serve(vec![
        (500, "{}".to_owned()),
        shell("echo sk-abcdefghijklmnopqrstuv; touch made"),
        turn(json!({ "content": "Made it." })),
    ]);
    let flags = ["--agent", "compat:model", "--base-url", &url, "--check", "test -e made"];
    let ran =
        project.lh(&[&["run", "Make it", "--json", "--preset", "retry"], &flags[..]].concat());
    let usage = ran.assert_ended("complete", 0).report()["usage"].clone();
    let document = project.lh(&["export", "--atif"]).report();
    assert_lacks(&document.to_string(), "sk-abcdefghijklmnopqrstuv");
    assert_eq!(document["final_metrics"]["total_prompt_tokens"], usage["input_tokens"]);
    assert_eq!(document["final_metrics"]["total_cost_usd"], Value::Null);

    let steps = document["steps"].as_array().unwrap();
    assert_eq!((&steps[0]["source"], &steps[0]["message"]), (&json!("user"), &json!("Make it")));
    let checks = steps.iter().filter(|step| step["llm_call_count"] == 0);
    let outcomes: Value =
        checks.map(|it| it["observation"]["results"][0]["extra"]["outcome"].clone()).collect();
    assert_eq!(outcomes, json!(["fail", "pass"]));
    let call = steps.iter().find(|step| step["extra"]["role"] == "executor").unwrap();
    assert_eq!(call["message"], "Made it.");
    assert_eq!(call["metrics"]["completion_tokens"], usage["output_tokens"]);

    let episode = &document["subagent_trajectories"][0];
    let reference = &call["observation"]["results"][0]["subagent_trajectory_ref"][0];
    assert_eq!(reference["trajectory_id"], episode["trajectory_id"]);
    let own = episode["steps"].as_array().unwrap();
    let sources: Value = own.iter().map(|step| step["source"].clone()).collect();
    assert_eq!(sources, json!(["system", "user", "agent", "agent"]));
    assert_eq!(own[2]["message"], "");
    assert_contains(
        own[2]["tool_calls"][0]["arguments"]["command"].as_str().unwrap(),
        "touch made",
    );
    assert_eq!(
        own[2]["observation"]["results"][0]["source_call_id"],
        own[2]["tool_calls"][0]["tool_call_id"]
    );
}

#[test]
fn a_prediction_applies_to_the_starting_commit_and_gives_the_runs_files() {
    // The second has text that JSON cannot hold.
    for edit in ["echo new >> 'a b.txt'", r"printf 'caf\351\n' >> 'a b.txt'"] {
        for flags in [&[][..], &["--branch", "work"]] {
            let project = Project::new(&format!(
                r"executor-*) {edit}; rm gone; mkdir deep; printf '\0\1' > deep/bin; chmod +x tool; touch x.log ;;"
            ));
            for name in ["a b.txt", "gone", "tool"] {
                project.write(name, "old\r\n");
            }
            project.write(".gitattributes", "*.txt diff=python\n");
            project.write(".gitignore", "*.log\n");
            project.commit_all().sh("git clone -q . ../clean");
            project.run(flags).assert_ended("complete", 0);
            let objects = project.sh("git count-objects");

            let ran = project.lh(&["export", "--swe-bench", "org__name-12"]);
            assert_eq!(ran.stdout.lines().count(), 1);
            let prediction = ran.report();
            assert_eq!(prediction["instance_id"], "org__name-12");
            assert!(
                prediction["model_name_or_path"]
                    .as_str()
                    .unwrap()
                    .starts_with("longhorizon-audit-command")
            );
            assert_eq!(project.sh("git count-objects"), objects);
            project.write("../patch", prediction["model_patch"].as_str().unwrap());
            let done = if flags.is_empty() { project.beside("work") } else { project.worktree() };
            project.sh(&format!(
                "cd ../clean; git apply ../patch; test -x tool; test ! -e x.log; diff -r -x .git -x x.log . '{}'",
                done.display()
            ));
        }
    }
}

#[test]
fn a_prediction_needs_a_commit_and_is_empty_if_nothing_changed() {
    let project = Project::new("");
    project.run(&[]);
    project.lh(&["export", "--swe-bench", "a"]).assert_refused("began on no commit");
    project.commit_all().run(&[]);
    assert_eq!(project.lh(&["export", "--swe-bench", "a"]).report()["model_patch"], "");
}
