use std::time::Duration;

use lh_core::Outcome::{Fail, Inconclusive};
use lh_core::{
    Access, Command, Environment, ErrorKind, Exit, Output, Result, Verdict, Verifier, async_trait,
};
use lh_verify::CommandVerifier;

use crate::{assert_says, goal, judge, workspace};

/// Runs real processes, with no confinement.
struct Bare;

#[async_trait]
impl Environment for Bare {
    async fn run(&self, command: Command) -> Result<Output> {
        let mut process = tokio::process::Command::new(command.program());
        process.args(command.args()).current_dir(command.folder().unwrap()).kill_on_drop(true);
        process.env("ACCESS", format!("{:?}", command.access()));
        let Ok(output) = tokio::time::timeout(command.timeout().unwrap(), process.output()).await
        else {
            return Ok(Output::new(Exit::TimedOut, "", ""));
        };
        let (output, text) = (output?, |bytes| String::from_utf8(bytes).unwrap());
        let exit = Exit::Code(output.status.code().unwrap());
        Ok(Output::new(exit, text(output.stdout), text(output.stderr)))
    }
}

#[tokio::test]
async fn the_exit_decides_and_the_output_is_the_evidence() {
    let (_folder, fixture) = workspace(&[("a.txt", "text")]);
    let fixture = fixture.environment(Bare);
    let passed = judge(CommandVerifier::new("cat a.txt"), &fixture).await;
    assert_eq!(passed, Ok(Verdict::pass("$ cat a.txt\ntext\n[exit code 0]")));
    let failed = judge(CommandVerifier::new("echo oops >&2; exit 3"), &fixture).await;
    assert_says(failed, Fail, "oops\n[exit code 3]");
    let slow = CommandVerifier::new("exec sleep 600").with_timeout(Duration::from_millis(20));
    assert_says(judge(slow, &fixture).await, Inconclusive, "timed out");
}

#[tokio::test]
async fn only_a_read_only_command_respects_access() {
    let fixture = goal().folder(".").environment(Bare);
    let default = CommandVerifier::new("echo $ACCESS");
    let read_only = default.clone().with_access(Access::ReadOnly);
    for (verifier, access, respects) in
        [(default, "ReadWrite", false), (read_only, "ReadOnly", true)]
    {
        assert_eq!(verifier.respects_access(), respects);
        assert_says(judge(verifier, &fixture).await, lh_core::Outcome::Pass, access);
    }
}

#[tokio::test]
async fn an_empty_command_or_a_missing_environment_is_refused() {
    for (script, fixture) in [(" ", goal().folder(".").environment(Bare)), ("true", goal())] {
        let error = judge(CommandVerifier::new(script), &fixture).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
    }
}
