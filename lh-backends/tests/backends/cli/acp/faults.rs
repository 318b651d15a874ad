//! The error for each way that an agent fails.

use std::time::Duration;

use lh_backends::cli::AcpAgent;
use lh_core::{ErrorKind, Role, Usage};

use super::{HTTP_401, Stage, assert_says, replay, scripted};

#[tokio::test]
async fn failures_are_typed_from_structure_and_say_whether_a_tool_ran() {
    use ErrorKind::{Auth, Cancelled, ContextOverflow, Invalid, Limit, Other, Transient};
    let login = r#"greet '"authMethods":[{"id":"a","name":"A","description":"Run `a login`"}]'
        request; fail -32000 'Authentication required'"#;
    let overflow = r#"begin; fail -32603 Long '{"errorName":"ContextOverflowError"}'"#;
    for (script, kind, said, had_no_effect) in [
        (login, Auth, "Run `a login`", true),
        ("begin; fail -32603 'API Error: 429 Slow down'", Transient, "Slow down", true),
        ("begin; fail -32603 'Overloaded'", Transient, "Overloaded", true),
        ("begin; fail -32603 'The usage limit has been reached'", Limit, "usage limit", true),
        (overflow, ContextOverflow, "Long", true),
        ("begin; finish cancelled", Cancelled, "cancelled", true),
        ("begin; tool a execute; finish cancelled", Cancelled, "cancelled", false),
        ("begin; say 'I will not.'; finish refusal", Other, "I will not.", true),
        ("begin; say '401: rate limit'; fail -32603 Broken", Other, "Broken", true),
        ("begin; echo boom >&2; exit 3", Other, "boom", true),
        ("begin; say 'All done.'; exit 0", Other, "(exit code 0) before its result", true),
        ("begin; tool make execute; kill -9 $$", Other, "last event: execute: make", false),
        (r#"begin; update new_tool '"toolCallId":"a"'; exit 1"#, Other, "exit code 1", false),
        ("begin; exec >&-; sleep 600", Other, "before its result", true),
        ("begin; answer 7", Other, "cannot read the agent's answer to `session/prompt`", true),
        (r#"request; answer '{"protocolVersion":9}'"#, Invalid, "version 9", true),
        ("echo 'Usage: agent [acp]'; exit 2", Invalid, "Usage: agent [acp]", true),
        ("cat", Invalid, "Check that it speaks the Agent Client Protocol", true),
        ("/no/such/agent", Invalid, "check that it is installed", true),
    ] {
        let stage = Stage::new();
        let error = stage.execute(script).await.unwrap_err();
        assert_eq!(
            (error.kind(), error.had_no_effect()),
            (kind, had_no_effect),
            "{script}: {error}"
        );
        assert_says(error, said);
        assert!(!stage.is_agent_alive(), "{script}");
    }
}

#[tokio::test]
async fn opencodes_recorded_401_costs_nothing_and_points_to_the_key() {
    let stage = Stage::new();
    let error = stage.execute(&replay(HTTP_401)).await.unwrap_err();
    assert_eq!((error.kind(), error.had_no_effect()), (ErrorKind::Auth, true));
    assert_says(&error, "Incorrect API key provided");
    assert_says(&error, "check its key");
    assert_eq!(stage.fixture.usage(), Usage::default());
}

#[tokio::test]
async fn an_empty_command_is_refused() {
    let error = Stage::new().play(Role::Executor, &AcpAgent::new(" ")).await.unwrap_err();
    assert_eq!((error.kind(), error.had_no_effect()), (ErrorKind::Invalid, true));
}

#[tokio::test]
async fn of_a_megabyte_on_stderr_an_error_shows_only_the_ends() {
    let script = "begin; yes chatter | head -c 1000000 >&2; echo the cause >&2; exit 1";
    let error = Stage::new().execute(script).await.unwrap_err().to_string();
    assert!(error.ends_with("the cause") && error.len() < 2000, "{error}");
}

#[tokio::test]
async fn an_endless_line_ends_the_agent() {
    let stage = Stage::new();
    let error = stage.execute("begin; exec cat /dev/zero").await.unwrap_err();
    assert_says(&error, "a line of over 32 MB");
    assert!(!error.had_no_effect() && !stage.is_agent_alive());
}

#[tokio::test]
async fn a_silent_agent_is_cancelled_and_its_last_event_shown() {
    let stage = Stage::new();
    let agent = scripted("begin; say 'Mind the rate limit.'; take; sleep 600");
    let agent = agent.with_idle_timeout(Duration::from_secs(3));
    let error = stage.play(Role::Executor, &agent).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Timeout);
    assert_says(error, "Mind the rate limit.");
    assert_eq!(stage.heard()[3]["method"], "session/cancel");
    assert!(!stage.is_agent_alive());
}

#[tokio::test]
async fn a_usage_limit_carries_the_reset_that_it_names() {
    let script = "begin; fail -32603 'You have hit your usage limit, try again in 2 hours'";
    let error = Stage::new().execute(script).await.unwrap_err();
    assert_eq!(error.retry_after(), Some(Duration::from_mins(121)));
}
