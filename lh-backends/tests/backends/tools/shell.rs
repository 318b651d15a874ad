use lh_backends::local::Local;
use lh_backends::tools::Shell;
use lh_core::ToolError;
use lh_core::ToolErrorKind::{Failed, InvalidArguments, Timeout};
use serde_json::json;

use super::{Site, kind, message};

fn site() -> Site {
    let Site { top, fixture } = Site::new();
    Site { top, fixture: fixture.environment(Local::new()) }
}

#[tokio::test]
async fn a_command_runs_in_the_workspace_whatever_time_it_asks_for() {
    let site = site();
    let args = json!({ "command": "echo hello | tee file", "timeout_seconds": u64::MAX });
    assert_eq!(site.call(Shell::new(), args).await.unwrap(), "hello\n[exit code 0]");
    assert_eq!(site.read("file"), "hello\n");
}

#[tokio::test]
async fn a_failing_command_is_an_error_that_carries_its_output() {
    let args = json!({ "command": "echo out; echo err >&2; exit 3" });
    let error = ToolError::new(Failed, "out\nerr\n[exit code 3]");
    assert_eq!(site().call(Shell::new(), args).await, Err(error));
}

#[tokio::test]
async fn a_command_past_its_limit_is_a_timeout() {
    let args = json!({ "command": "sleep 600", "timeout_seconds": 1 });
    assert_eq!(kind(site().call(Shell::new(), args).await), Timeout);
}

#[tokio::test]
async fn an_empty_command_or_a_missing_environment_is_named() {
    assert_eq!(kind(site().call(Shell::new(), json!({ "command": " " })).await), InvalidArguments);
    let answer = Site::new().call(Shell::new(), json!({ "command": "true" })).await;
    assert_eq!(
        message(answer),
        "this harness cannot run commands: give its builder an environment"
    );
}
