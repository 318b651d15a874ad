//! The workbench's page, in real Chromium. Each script in `web/` says what it does there.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::Arc;

use longhorizon::{
    Claim, Decision, Executor, Harness, Home, PlanContext, Planner, Result, Scope, StepContext,
    Verdict, Verifier, VerifyContext, async_trait,
};
use serde_json::json;

use crate::model_api::{serve, shell, turn};
use crate::project::*;

const AGENT_CLIS: [&str; 6] = ["claude", "codex", "opencode", "dsh", "gemini", "qwen"];

fn in_chromium(project: &Project, script: &str) {
    let settings = project.beside("user/.config/longhorizon/lh.toml");
    std::fs::create_dir_all(settings.parent().unwrap()).unwrap();
    std::fs::write(settings, format!("writable = [{:?}]", project.beside("notes"))).unwrap();
    // The form looks for agents, and must find none of this machine's.
    let programs = project.beside("programs");
    std::fs::create_dir_all(&programs).unwrap();
    for program in std::fs::read_dir("/usr/bin").unwrap().map(|entry| entry.unwrap()) {
        if !AGENT_CLIS.iter().any(|name| program.file_name() == *name) {
            std::os::unix::fs::symlink(program.path(), programs.join(program.file_name())).unwrap();
        }
    }

    let lh = project.detecting(&[]);
    let mut node = Command::new(longhorizon::find_program("node").unwrap());
    node.arg(format!("{}/tests/lh/web/{script}", env!("CARGO_MANIFEST_DIR"))).arg(lh.get_program());
    node.env_clear().envs(lh.get_envs().map(|(name, value)| (name, value.unwrap())));
    let cache = std::env::var("LH_REAL").expect("run scripts/test-real.sh workbench");
    node.env("NODE_PATH", format!("{cache}/browser/node_modules"))
        .envs(std::env::var("LH_SHOTS").map(|it| ("LH_SHOTS", it)));
    let ran = Ran::of(node.current_dir(project.path("")));
    assert_eq!(ran.code, Some(0), "{}{}", ran.stdout, ran.stderr);
}

#[test]
#[ignore = "needs Chromium: run scripts/test-real.sh workbench"]
fn a_run_is_started_steered_and_exported() {
    let project = Project::new(include_str!("web/agent.arms"));
    project.write("prices.csv", "item,cents\ntea,350\ncake,425\n");
    project.write(
        "tests/total.sh",
        "test \"$(sh total.sh)\" = 7.75 || { echo \"expected 7.75, got $(sh total.sh)\"; exit 1; }",
    );
    in_chromium(&project, "browse.cjs");
}

#[test]
#[ignore = "needs Chromium: run scripts/test-real.sh workbench"]
fn a_wait_is_shown_and_a_score_is_charted() {
    let project = crate::scores::timed(
        r#"planner-1) if once wait; then echo '{"action":"wait","reason":"<b>idle</b>","event":"quiet"}'; else work Tune; fi ;;"#,
    );
    let args = ["--minimize", "sh bench.sh", "--patience", "2"];
    let running = Running::of(&mut project.run_command("Make it faster", &args));
    crate::waits::awaited(&project);
    in_chromium(&project, "scores.cjs");
    running.finish().assert_ended("complete", 0);
}

#[test]
#[ignore = "needs Chromium: run scripts/test-real.sh workbench"]
fn actions_take_effect_or_change_nothing_with_ten_tabs_open() {
    let project = Project::new(
        r#"planner-1) echo '{"action":"work","steps":[{"instruction":"Send","irreversible":"mail"}]}' ;;
        executor-1) if grep -q Hold "$NOTES/$call.prompt"; then hold; else touch sent; fi ;;"#,
    );
    in_chromium(&project, "actions.cjs");
}

#[test]
#[ignore = "needs Chromium: run scripts/test-real.sh workbench"]
fn history_stays_true_through_rollbacks_restores_and_forks() {
    let project = Project::new(
        r#"contract-*) requires "The files exist" ;;
        planner-*) if [ "$LH_ROUND" -le 31 ]; then work "Make $LH_ROUND"; else say_done; fi ;;
        executor-*) touch "file-$LH_ROUND"; echo "Made file $LH_ROUND" ;;
        auditor-step-[345]) verdict fail "wrong in round $LH_ROUND" ;;"#,
    );
    in_chromium(&project, "history.cjs");
}

#[test]
#[ignore = "needs Chromium: run scripts/test-real.sh workbench"]
fn a_job_is_shown_as_it_runs_and_as_cut_short_after_a_kill() {
    let project = Project::new(
        r#"planner-1) echo '{"action":"work","steps":[{"instruction":"Train","job":{"command":"echo epoch 1; sleep 600"}}]}' ;;"#,
    );
    in_chromium(&project, "job.cjs");
}

#[test]
#[ignore = "needs Chromium: run scripts/test-real.sh workbench"]
fn the_form_starts_a_run_with_a_score() {
    let project = Project::new("executor-1) echo 2 > count ;;");
    project.write("count", "1\n");
    in_chromium(&project, "form.cjs");
}

#[test]
#[ignore = "needs Chromium: run scripts/test-real.sh workbench"]
fn an_open_review_looks_at_the_files_as_soon_as_its_run_ends() {
    let project = Project::new("executor-1) hold; touch made ;;");
    in_chromium(project.commit_all(), "notifier.cjs");
}

struct Idle;

#[async_trait]
impl Planner for Idle {
    async fn plan(&self, _: &PlanContext<'_>) -> Result<Decision> {
        Ok(Decision::Done)
    }
}

#[async_trait]
impl Executor for Idle {
    async fn execute(&self, _: &StepContext<'_>) -> Result<Claim> {
        Ok(Claim::new(""))
    }
}

#[async_trait]
impl Verifier for Idle {
    async fn verify(&self, _: &VerifyContext<'_>) -> Result<Verdict> {
        Ok(Verdict::pass("seen"))
    }

    fn applies(&self, _: Scope) -> bool {
        true
    }
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test-real.sh workbench"]
async fn all_of_a_large_thing_can_be_reached() {
    let project = Project::new(
        r#"contract-*) requires "$(printf 'It is long. %.0s' $(seq 60))The very end" ;;
        executor-1) seq -f 'Line %g of a file that is over four megabytes' 150000 > big.txt
          ln -s big.txt link; mkdir many; for n in $(seq 100 802); do echo "$n" > "many/$n"; done ;;
        auditor-goal-*) itemised pass "$(req 1 pass "$(seq -s ' ' 5000) needle $(seq -s ' ' 5000)")" ;;"#,
    );
    let store = Home::at(project.beside("state")).unwrap().store().await.unwrap();
    let idle = Arc::new(Idle);
    let builder = Harness::builder().planner(idle.clone()).executor(idle.clone()).verifier(idle);
    let harness = builder.store(store).build();
    for number in 1..=324 {
        harness.run(format!("Idle {number}.")).await.unwrap();
    }
    in_chromium(&project, "large.cjs");
}

#[test]
#[ignore = "needs Chromium: run scripts/test-real.sh workbench"]
fn a_night_on_a_branch_is_started_from_the_form_and_reviewed() {
    let project = Project::new(include_str!("web/review.arms"));
    project.write("plan.md", "- [ ] Write the greeting\n- [ ] Write the farewell\n");
    project.write("lh.toml", "max_rounds = 17\nkeep_going = true\n");
    project.commit_all();
    // This trusts the file.
    Ran::of(&mut project.detecting(&["init"])).assert_says("left as it is");
    project.write("../programs/codex", "#!/bin/sh\necho codex-cli 9.9\n");
    let executable = std::fs::Permissions::from_mode(0o755);
    std::fs::set_permissions(project.beside("programs/codex"), executable).unwrap();
    in_chromium(&project, "review.cjs");
}

#[test]
#[ignore = "needs Chromium: run scripts/test-real.sh workbench"]
fn tool_calls_dollars_and_a_providers_limit_are_shown() {
    let project = Project::new("");
    project.write("lh.toml", "agents.'compat:m'.price = { input = 1000, output = 10000 }");
    let limit = |seconds: u32| {
        let error = json!({ "code": "usage_limit_reached", "message": "Come back later" });
        (429, json!({ "error": error, "retry-after": seconds }).to_string())
    };
    let url = serve(vec![
        shell("echo first"),
        shell("echo second"),
        limit(3600),
        limit(3_000_000),
        shell("touch made"),
        turn(json!({ "content": "Done." })),
    ]);
    project.write("../notes/url", url);
    in_chromium(&project, "provider.cjs");
}
