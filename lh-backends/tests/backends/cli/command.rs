//! The `command:` agent.

use std::time::Duration;

use lh_backends::cli::CommandAgent;
use lh_backends::local::{DENIED_WRITE_PREFIX, Local};
use lh_core::testing::Fixture;
use lh_core::{Activity, Agent, Environment, Episode, Error, ErrorKind, Result, Role, Usage};
use serde_json::json;
use tempfile::{TempDir, tempdir};

use super::execute;
use crate::local::{local, local_with};
use crate::skip::skip;

const PASS: &str = r#"{"verdict":"pass"}"#;

fn workspace(local: Local) -> (Fixture, TempDir) {
    let folder = tempdir().unwrap();
    (Fixture::new("goal").round(3).folder(folder.path()).environment(local), folder)
}

async fn executed_by(script: &str) -> Result<String> {
    let (fixture, _folder) = workspace(local());
    execute(&CommandAgent::new(script), &fixture).await
}

async fn audit(script: &str, fixture: &Fixture) -> Result<String> {
    let schema = json!({ "required": ["verdict"] });
    let episode = Episode::new(fixture.call(Role::Auditor), "Reply like this:", PASS);
    CommandAgent::new(script).run(&episode.with_schema(&schema)).await
}

async fn audited_by(script: &str) -> Result<String> {
    let (fixture, _folder) = workspace(local());
    audit(script, &fixture).await
}

#[tokio::test]
async fn each_role_gets_its_own_variables_and_no_stale_ones() {
    let stale = ["LH_ROLE", "LH_ROUND", "LH_SCOPE", "LH_SCHEMA"].map(|name| (name, "stale"));
    let (fixture, _folder) = workspace(local_with(&stale));
    let script = r#"echo $LH_ROLE $LH_ROUND ${LH_SCOPE-none}; cat "${LH_SCHEMA-/dev/null}""#;
    assert_eq!(execute(&CommandAgent::new(script), &fixture).await.unwrap(), "executor 3 none\n");
    assert_eq!(
        audit(script, &fixture).await.unwrap(),
        "auditor 3 goal\n{\"required\":[\"verdict\"]}"
    );
}

#[tokio::test]
async fn a_schema_keeps_its_file_until_that_is_touched_or_the_agent_is_dropped() {
    let (fixture, _folder) = workspace(local());
    let agent = CommandAgent::new(r#"printf %s "$LH_SCHEMA""#);
    let file_for = async |key: &str| {
        let schema = json!({ "required": [key] });
        let episode = Episode::new(fixture.call(Role::Auditor), "Judge.", "Now.");
        let file = agent.run(&episode.with_schema(&schema)).await.unwrap();
        assert_eq!(std::fs::read_to_string(&file).unwrap(), schema.to_string());
        file
    };
    let (first, other) = (file_for("verdict").await, file_for("action").await);
    assert_eq!(file_for("verdict").await, first);

    std::fs::write(&first, "{}").unwrap();
    std::fs::remove_file(other).unwrap();
    let files = [first, file_for("verdict").await, file_for("action").await];
    for touch in ["rm $0; mkfifo $0", "ln -sf /dev/zero $0", "echo >>$0", "chmod 0 $0"] {
        let touched = file_for("verdict").await;
        let mut shell = std::process::Command::new("sh");
        assert!(shell.args(["-c", touch, &touched]).status().unwrap().success());
        assert_ne!(file_for("verdict").await, touched, "{touch}");
    }
    drop(agent);
    assert!(!files.iter().any(|file| std::fs::exists(file).unwrap()));
}

#[tokio::test]
async fn a_prompt_of_300_kb_arrives_whole_and_is_charged() {
    let (fixture, folder) = workspace(local());
    let prompt = "整理 $(false) `x`\n".repeat(15_000);
    let episode = Episode::new(fixture.call(Role::Executor), "Work.", &prompt);
    let history =
        CommandAgent::new(r#"cat > prompt; printf %s "$LH_HISTORY""#).run(&episode).await.unwrap();

    let received = std::fs::read_to_string(folder.path().join("prompt")).unwrap();
    assert_eq!(
        received.strip_prefix(&episode.whole_prompt()).unwrap(),
        format!("\n\nA reference such as `round-1` is a file of that name in {history}\n")
    );
    assert_eq!(fixture.usage(), Usage::estimate(received.len() + history.len()));
}

#[tokio::test]
async fn copies_of_the_prompt_are_never_taken_for_the_reply() {
    assert_eq!(audited_by("cat").await.unwrap(), "");
    let twice = r#"p=$(cat); printf 'a%sb%s\nc%s' "$p" "$p" "$p""#;
    assert_eq!(audited_by(twice).await.unwrap(), "abc");
    assert_eq!(audited_by("printf 'Reply like'").await.unwrap(), "Reply like");

    let (fixture, _folder) = workspace(local());
    let longer_than_is_kept = PASS.repeat(100_000);
    let episode = Episode::new(fixture.call(Role::Auditor), "Judge.", &longer_than_is_kept);
    assert!(CommandAgent::new("cat; echo end").run(&episode).await.unwrap() == "end\n");
}

#[tokio::test]
async fn a_failing_exit_voids_the_reply_whatever_words_were_printed() {
    let script = format!("echo '{PASS}'; echo '429 rate limit' >&2; exit 1");
    let expected = Error::other("the agent failed (exit code 1). Its stderr: 429 rate limit");
    assert_eq!(audited_by(&script).await, Err(expected));
    let killed = Error::other("the agent failed (ended by signal 9). Its stderr was empty");
    assert_eq!(executed_by("kill -KILL $$").await, Err(killed));

    let long = executed_by("yes 整理 | head -n 50000 >&2; echo why >&2; exit 2")
        .await
        .unwrap_err()
        .to_string();
    assert!(long.len() < 1100 && long.ends_with("整理\nwhy"), "{long}");
}

#[tokio::test]
async fn a_command_that_cannot_run_is_invalid_and_named() {
    for (script, named) in
        [("no-such-agent -x", "`no-such-agent -x`"), ("/dev/null", "`/dev/null`"), (" ", "empty")]
    {
        let error = executed_by(script).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
        assert!(error.to_string().contains(named), "{error}");
    }
    assert_eq!(executed_by("echo began; no-such-tool").await.unwrap_err().kind(), ErrorKind::Other);
}

#[tokio::test]
async fn an_agent_that_never_started_costs_nothing() {
    let fixture = Fixture::new("goal").folder("/no/such/folder").environment(local());
    assert!(execute(&CommandAgent::new("true"), &fixture).await.unwrap_err().had_no_effect());
    assert_eq!(fixture.usage(), Usage::default());
}

#[tokio::test]
async fn whole_lines_are_reported_while_the_agent_works() {
    let (fixture, folder) = workspace(local());
    let agent = CommandAgent::new(
        "printf fir; sleep 1; echo st; until [ -e seen ]; do sleep 1; done; printf last >&2",
    );
    let (reply, live) = tokio::join!(execute(&agent, &fixture), async {
        loop {
            tokio::time::sleep(Duration::from_millis(10)).await;
            if let Some(activity) = fixture.take_activities().pop() {
                std::fs::write(folder.path().join("seen"), "").unwrap();
                break activity;
            }
        }
    });
    assert_eq!((reply.unwrap(), live), ("first\n".to_owned(), Activity::Text("first\n".into())));
    assert_eq!(fixture.take_activities(), [Activity::Text("last\n".into())]);
}

#[tokio::test]
async fn silence_is_a_timeout_that_shows_the_last_output_even_if_the_agent_then_exits_0() {
    let (fixture, _folder) = workspace(local());
    let script = format!("trap 'exit 0' TERM; printf 'rate limit {PASS}'; sleep 600 & wait");
    let agent = CommandAgent::new(script).with_idle_timeout(Duration::from_secs(3));
    let message =
        format!("the agent was silent for 3s, and was ended. Its last output: rate limit {PASS}");
    assert_eq!(execute(&agent, &fixture).await, Err(Error::new(ErrorKind::Timeout, message)));
    assert_eq!(fixture.usage().calls(), 1);
}

#[tokio::test]
async fn the_reply_of_an_agent_that_never_exits_is_kept() {
    let script = format!("trap '' TERM; printf '{PASS}'; sleep 600");
    assert_eq!(audited_by(&script).await.unwrap(), PASS);
}

#[tokio::test]
async fn an_echo_a_log_line_or_half_a_reply_starts_no_grace() {
    let finishes = async |start: &str, printed: &str| {
        let reply = audited_by(&format!("{start}; sleep 7; printf end")).await;
        assert_eq!(reply.unwrap(), format!("{printed}end"));
    };
    tokio::join!(
        finishes("cat", ""),
        finishes(r#"printf '{"log":1}'"#, r#"{"log":1}"#),
        finishes(r#"printf '{"verdict":"pa'"#, r#"{"verdict":"pa"#),
    );
}

#[tokio::test]
async fn the_agent_gets_the_keys_and_they_are_never_shown() {
    let (fixture, _folder) = workspace(local_with(&[("LH_API_KEY", "sk-dummy-0123456789")]));
    let agent = CommandAgent::new(r#"echo "${#LH_API_KEY} $LH_API_KEY" >&2; exit 1"#);
    let expected = Error::other("the agent failed (exit code 1). Its stderr: 19 [redacted]");
    assert_eq!(execute(&agent, &fixture).await, Err(expected));
    assert_eq!(fixture.take_activities(), [Activity::Text("19 [redacted]\n".into())]);
}

#[tokio::test]
async fn a_confined_judge_cannot_write_and_the_user_is_told() {
    let (fixture, folder) = workspace(local());
    audit("touch edited; true", &fixture).await.unwrap();
    let told = fixture.take_activities().iter().any(
        |activity| matches!(activity, Activity::Notice(text) if text.starts_with(DENIED_WRITE_PREFIX)),
    );
    if local().confines(folder.path()) {
        assert_eq!((folder.path().join("edited").exists(), told), (false, true));
    } else {
        assert!(!told);
        skip("this machine cannot confine judges");
    }
}
