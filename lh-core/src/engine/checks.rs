//! Runs check commands, under the executor's sandbox.

use crate::policy::CheckOrder;
use crate::{CallContext, CheckResult, Checks, Outcome, Result};

const MAX_OUTPUT_BYTES: usize = 1500;

/// The user's checks run first, so that nothing a planner wrote can set the scene for them.
pub(super) async fn run_all(cx: &CallContext, order: &CheckOrder) -> Result<Checks> {
    let mut checks = Checks::default();
    for (command, has_passed) in &order.user {
        let mut result = run(cx, command).await?;
        if *has_passed && result.outcome() == Outcome::Fail {
            let again = run(cx, command).await?;
            if again.is_pass() {
                result = CheckResult { outcome: Outcome::Pass, flaky: true, ..result };
            }
        }
        checks.user.push(result);
    }
    if let Some(command) = &order.step {
        checks.step = Some(run_unless_known(cx, command, &checks).await?);
    }
    for command in &order.contract {
        let result = run_unless_known(cx, command, &checks).await?;
        checks.contract.push(result);
    }
    Ok(checks)
}

async fn run_unless_known(cx: &CallContext, command: &str, known: &Checks) -> Result<CheckResult> {
    if let Some(result) = known.all().find(|result| result.command() == command) {
        return Ok(result.clone());
    }
    if cx.environment().is_err() {
        return Ok(CheckResult::new(
            command,
            Outcome::Inconclusive,
            "this harness cannot run commands",
        ));
    }
    run(cx, command).await
}

async fn run(cx: &CallContext, command: &str) -> Result<CheckResult> {
    let shell = cx.shell(command).with_timeout(cx.budget_left().check_timeout());
    let output = cx
        .environment()?
        .run(shell)
        .await
        .map_err(|error| error.context(format!("cannot run `{command}`")))?;
    let mut result = CheckResult::new(command, output.outcome(), output.to_string());
    result.output.fold(MAX_OUTPUT_BYTES, &*cx.shared.store).await?;
    Ok(result)
}
