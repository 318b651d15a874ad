//! How an episode's output becomes its reply or its error.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use lh_backends::cli::Cli::{self, Claude, Codex, Dsh, OpenCode};
use lh_core::ErrorKind::*;
use lh_core::{Activity, Error, Usage};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use super::{Stage, capture, printing};

const REPLY: &str = "Created hello.txt.";
const HANG: &str = "sleep 600";

#[tokio::test]
async fn a_turn_gives_its_reply_and_reports_its_tool() {
    for &cli in Cli::ALL {
        let stage = Stage::replaying(cli, "shell-turn", "");
        assert_eq!(stage.execute().await.unwrap(), REPLY, "{cli}");
        let activities = stage.fixture.take_activities();
        let [
            Activity::ToolStarted { name, input, .. },
            Activity::ToolFinished { name: finished, ok: true, output, .. },
            Activity::Text(said),
        ] = &activities[..]
        else {
            panic!("{cli}: {activities:?}")
        };
        assert!(input.contains("echo hi > hello.txt"), "{cli}: {input}");
        assert_eq!((name, output.trim(), said.trim()), (finished, "hi", REPLY), "{cli}");
    }
}

#[tokio::test]
async fn a_fault_that_the_program_got_over_is_a_success() {
    for (cli, case, after) in [
        (Claude, "stream-cut-recovered", ""),
        (Codex, "stream-cut-recovered", ""),
        (Codex, "mcp-call", ""),
        (OpenCode, "context-length-recovered", "exit 1"),
    ] {
        assert_eq!(
            Stage::replaying(cli, case, after).execute().await.unwrap(),
            REPLY,
            "{cli} {case}"
        );
    }
}

#[tokio::test]
async fn a_cli_that_stays_after_its_result_is_ended_and_its_result_stands() {
    let replies = Cli::ALL.iter().map(async |&cli| {
        let stage = Stage::replaying(cli, "shell-turn", HANG);
        let ended = tokio::time::timeout(Duration::from_secs(50), stage.execute()).await;
        assert_eq!(ended.ok().map(Result::unwrap).as_deref(), Some(REPLY), "{cli}");
    });
    let failure = async {
        let reason = json!({ "kind": "error", "error": { "code": "AUTH", "message": "Bad key" } });
        let event = json!({ "type": "turn/end", "data": { "reason": reason } });
        let stage = Stage::new(Dsh, &format!("echo '{event}' >&2; echo; {HANG}"));
        let ended = tokio::time::timeout(Duration::from_secs(50), stage.execute()).await;
        assert_eq!(ended.unwrap().unwrap_err().kind(), Auth);
    };
    tokio::join!(futures::future::join_all(replies), failure);
}

#[tokio::test]
async fn a_cli_that_fails_to_shut_down_keeps_its_result_only_if_that_is_whole() {
    for &cli in Cli::ALL {
        let stage = Stage::replaying(cli, "shell-turn", "exit 13");
        assert_eq!(stage.execute().await.unwrap(), REPLY, "{cli}");
    }
    let turn = format!("cat '{}' >&2", capture(Dsh, "shell-turn").display());
    for script in [format!("{turn}; printf Creat"), turn, format!("echo {REPLY}")] {
        let stage = Stage::new(Dsh, &format!("{script}; exit 13"));
        let error = stage.execute().await.unwrap_err().to_string();
        assert!(error.contains("exit code 13"), "{script}: {error}");
    }
}

#[tokio::test]
async fn each_captured_failure_has_its_kind() {
    for (cli, case, after, kind, had_no_effect) in [
        (Claude, "http-401", HANG, Auth, true),
        (Claude, "http-529", HANG, Transient, true),
        // These three are marked both `success` and `is_error`.
        (Claude, "usage-limit", "exit 1", Limit, true),
        (Claude, "quota", "exit 0", Limit, true),
        (Claude, "context-length", "exit 1", ContextOverflow, true),
        (Claude, "max-budget", "exit 1", Exhausted, false),
        (Claude, "sigint", "exit 0", Cancelled, false),
        (Claude, "sandbox-unavailable", "exit 1", Invalid, true),
        (Codex, "http-401", HANG, Auth, true),
        (Codex, "http-429", "exit 1", Transient, true),
        (Codex, "http-500", "exit 1", Transient, true),
        (Codex, "stream-cut", "exit 1", Transient, true),
        (Codex, "usage-limit", "exit 1", Limit, true),
        (Codex, "quota", "exit 1", Limit, true),
        (Codex, "context-length", "exit 1", ContextOverflow, true),
        (Codex, "sigterm", "exit 0", Cancelled, false),
        (Codex, "sigterm", "exit 1", Other, false),
        (OpenCode, "http-401", "exit 1", Auth, true),
        (OpenCode, "http-429", "exit 1", Transient, true),
        (OpenCode, "quota", "exit 1", Limit, true),
        (OpenCode, "connection-refused", "exit 1", Transient, true),
        (OpenCode, "context-length", "exit 1", ContextOverflow, true),
        (
            OpenCode,
            "context-length-loop",
            &format!("cat '{}'; {HANG}", capture(OpenCode, "context-length-loop").display()),
            ContextOverflow,
            true,
        ),
        (OpenCode, "stream-eof-loop", HANG, Transient, true),
        (OpenCode, "permission-auto-rejected", "exit 0", Other, false),
    ] {
        let error = Stage::replaying(cli, case, after).execute().await.unwrap_err();
        assert_eq!((error.kind(), error.had_no_effect()), (kind, had_no_effect), "{case}: {error}");
    }
}

#[tokio::test]
async fn dsh_is_read_by_its_codes_and_its_blank_exit_is_an_interruption() {
    for (line, code, kind) in [
        ("dsh: AUTH: Incorrect API key provided", 1, Auth),
        ("dsh: QUOTA: The usage limit has been reached", 1, Limit),
        ("dsh: RATE_LIMIT: Rate limit reached, try again later", 1, Transient),
        ("dsh: CONTEXT_WINDOW_EXCEEDED: too long", 1, ContextOverflow),
        ("", 0, Cancelled),
    ] {
        let stage = Stage::new(Dsh, &format!("echo; echo '{line}' >&2; exit {code}"));
        assert_eq!(stage.execute().await.unwrap_err().kind(), kind, "{line}");
    }
}

#[tokio::test]
async fn a_refused_key_names_its_variable_and_costs_nothing() {
    for (cli, variable) in [(Claude, "ANTHROPIC_API_KEY"), (Codex, "CODEX_API_KEY")] {
        let stage = Stage::replaying(cli, "http-401", HANG);
        let error = stage.execute().await.unwrap_err();
        assert!(error.to_string().contains(variable), "{error}");
        assert_eq!(stage.fixture.usage(), Usage::default());
    }
}

#[tokio::test]
async fn reconnect_notices_are_borne_for_longer_once_there_is_work_to_lose() {
    let notice = json!({ "type": "error", "message": "Reconnecting... 1/5 (stream disconnected)" });
    let tool = json!({ "type": "item.started", "item": { "type": "command_execution" } });
    let end = format!("cat '{}'", capture(Codex, "shell-turn").display());
    let after = async |first: &[Value], notices| {
        let script = printing(first) + &printing(&vec![notice.clone(); notices]) + &end;
        Stage::new(Codex, &script).execute().await.map_err(|error| error.kind())
    };
    assert_eq!(after(&[], 3).await, Ok(REPLY.into()));
    assert_eq!(after(&[], 4).await, Err(Transient));
    assert_eq!(after(&[tool], 9).await, Ok(REPLY.into()));
}

#[tokio::test]
async fn a_file_that_speaks_of_limits_and_then_a_hang_is_a_timeout() {
    let file = "429 rate limit. You've hit your usage limit, try again at 10:51 AM.";
    let item = json!({ "type": "command_execution", "aggregated_output": file });
    let result = json!({ "type": "tool_result", "content": file });
    for (cli, event) in [
        (Claude, json!({ "type": "user", "message": { "content": [result] } })),
        (Codex, json!({ "type": "item.completed", "item": item })),
        (OpenCode, json!({ "type": "tool_use", "part": { "state": { "output": file } } })),
    ] {
        let stage = Stage::new(cli, &(printing(&[event]) + HANG))
            .with(|agent| agent.with_idle_timeout(Duration::from_secs(2)));
        let error = stage.execute().await.unwrap_err();
        assert_eq!(error.kind(), Timeout, "{error}");
        assert!(error.to_string().contains("usage limit"), "{error}");
    }
}

async fn codex_limit(when: &str) -> Error {
    let message = format!("You’ve hit your usage limit. Upgrade to Pro, or try again {when}.");
    let event = json!({ "type": "turn.failed", "error": { "message": message } });
    Stage::new(Codex, &printing(&[event])).execute().await.unwrap_err()
}

#[track_caller]
fn assert_resets_in(error: &Error, minutes: u64) {
    let waited = error.retry_after().unwrap().as_secs() / 60;
    assert!(error.kind() == Limit && waited.abs_diff(minutes) <= 2, "{waited} minutes: {error}");
}

#[tokio::test]
async fn a_usage_limit_says_when_it_resets() {
    let ahead = |hours| jiff::ZonedDateTime::now() + Duration::from_hours(hours);
    assert_resets_in(&codex_limit("in 2 hours 5 minutes").await, 125);
    assert_resets_in(&codex_limit(&ahead(20).strftime("at %-I:%M %p").to_string()).await, 1200);
    let dated = ahead(72).strftime("at %b %-dth, %Y %-I:%M %p").to_string();
    assert_resets_in(&codex_limit(&dated).await, 4320);
    assert_eq!(codex_limit("later").await.retry_after(), None);

    let claude = async |first: Value, text: &str| {
        let fault = json!({ "type": "assistant", "error": "rate_limit" });
        let result =
            json!({ "type": "result", "subtype": "success", "is_error": true, "result": text });
        Stage::new(Claude, &printing(&[first, fault, result])).execute().await.unwrap_err()
    };
    let at = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() + 7200;
    let info = json!({ "status": "rejected", "resetsAt": at });
    let event = json!({ "type": "rate_limit_event", "rate_limit_info": info });
    assert_resets_in(&claude(event, "API Error").await, 120);
    let notice = ahead(3).in_tz("UTC").unwrap();
    let notice = notice.strftime("You've hit your limit · resets %-I:%M%P (UTC)").to_string();
    assert_resets_in(&claude(json!({}), &notice).await, 180);
}

#[tokio::test]
async fn a_long_wait_of_the_programs_own_is_handed_to_the_engine() {
    let retry = json!({
        "type": "system", "subtype": "api_retry", "error_status": 429, "retry_delay_ms": 900_000,
    });
    let error = Stage::new(Claude, &(printing(&[retry]) + HANG)).execute().await.unwrap_err();
    assert_eq!((error.kind(), error.retry_after()), (Transient, Some(Duration::from_mins(15))));
}

#[tokio::test]
async fn a_line_too_long_to_keep_spoils_nothing_but_may_have_had_effects() {
    let flood = r#"printf '{"a":"'; head -c 9000000 /dev/zero | tr '\0' x; echo '"}'"#;
    let then =
        |case| Stage::new(Codex, &format!("{flood}; cat '{}'", capture(Codex, case).display()));
    assert_eq!(then("shell-turn").execute().await.unwrap(), REPLY);
    assert!(!then("quota").execute().await.unwrap_err().had_no_effect());
}

/// Replaces one of the values inside `value`, at any depth.
fn damage(value: &mut Value, route: &[Index], with: &Value) {
    let mut children: Vec<_> = match value {
        Value::Object(fields) => fields.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    match route.split_first().filter(|_| !children.is_empty()) {
        Some((step, rest)) => damage(children.swap_remove(step.index(children.len())), rest, with),
        None => *value = with.clone(),
    }
}

#[test]
fn damaged_events_never_panic_and_what_is_reported_stays_bounded() {
    let odd =
        vec![json!(null), json!(u64::MAX), json!(-1e300), json!([[]]), json!("é".repeat(20_000))];
    let damages = prop::collection::vec((any::<Index>(), any::<[Index; 4]>(), select(odd)), 40);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let config = Config {
        cases: 32,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&(select(Cli::ALL), damages), |(cli, damages)| {
        let lines = std::fs::read_to_string(capture(cli, "shell-turn")).unwrap();
        let lines: Vec<_> = lines.lines().collect();
        let events = damages.iter().map(|(line, route, with)| {
            let mut event = serde_json::from_str(lines[line.index(lines.len())]).unwrap();
            damage(&mut event, route, with);
            format!("{event}\n")
        });
        let stage = Stage::new(cli, r#"cat "$NOTES/events"; cat "$NOTES/events" >&2"#);
        std::fs::write(stage.root.path().join("notes/events"), events.collect::<String>()).unwrap();
        let error = runtime.block_on(stage.execute()).err();
        prop_assert!(error.is_none_or(|error| error.to_string().len() < 5000));
        for activity in stage.fixture.take_activities() {
            prop_assert!(format!("{activity:?}").len() < 10_000, "an activity is too long");
        }
        Ok(())
    });
    outcome.unwrap();
}
