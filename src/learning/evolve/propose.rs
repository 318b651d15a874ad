//! Asks an agent for changes, given the runs that failed.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::Adjustment;
use crate::eval::{Suite, Trial};
use crate::files::{read_json, write_json};
use crate::one_call::OneCall;
use crate::{Home, Result, Settings, excerpt, read_json_reply, untrusted};

const MAX_FAILURES: usize = 12;
const MAX_GOAL_BYTES: usize = 1500;

#[derive(Deserialize)]
struct Reply {
    proposals: Vec<Proposal>,
}

/// Its change is read later, so that one forbidden key does not lose the other proposals.
#[derive(Deserialize)]
pub(super) struct Proposal {
    #[serde(default)]
    pub(super) reason: String,
    pub(super) change: Value,
}

/// It has the goals and the harness's own evidence, and nothing that a grader printed.
pub(super) fn prompt(
    suite: &Suite,
    failures: &[&Trial],
    current: &Adjustment,
    count: usize,
) -> Result<String> {
    let cases = suite.tasks().iter().filter_map(|task| {
        let trial = failures.iter().find(|it| it.task == task.name())?;
        let goal = excerpt(task.goal(), MAX_GOAL_BYTES);
        let failure = trial.last_failure.as_deref();
        let case = format!(
            "Goal: {goal}\nThe run ended {}: {}\nIts last failed verdict: {}",
            trial.status,
            trial.reason,
            failure.unwrap_or("none")
        );
        Some(format!("# A task that was not solved\n\n{}\n\n", untrusted(&case)))
    });
    let cases: String = cases.take(MAX_FAILURES).collect();
    let current = serde_json::to_string(current)?;
    Ok(format!("{cases}# The current change\n\n{current}\n\nGive at most {count} proposals.\n"))
}

/// The reply is kept, so that a resume asks for no other.
pub(super) async fn propose(
    settings: &Settings,
    prompt: String,
    results: &Path,
) -> Result<Vec<Proposal>> {
    let folder = results.join(format!("proposal-{:.12}", blake3::hash(prompt.as_bytes()).to_hex()));
    let file = folder.with_extension("json");
    if read_json::<String>(&file)?.is_none() {
        std::fs::create_dir_all(&folder)?;
        let home = Home::at(results.join("state"))?;
        let call = OneCall {
            role: "evolver",
            purpose: "Propose changes",
            instructions: include_str!("propose.md"),
            prompt,
        };
        let reply = call.ask(settings, &home, &folder, read_json_reply::<Reply>).await;
        write_json(&file, &reply.map_err(|error| error.context("no change was proposed"))?)?;
    }
    Ok(read_json_reply::<Reply>(&read_json::<String>(&file)?.unwrap_or_default())?.proposals)
}
