//! Counts what each preset asks of a model, with a scripted agent on a job of a fixed length.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use longhorizon::local::Local;
use longhorizon::snapshots::Directory;
use longhorizon::{Agent, Budget, Episode, Error, Goal, Preset, Result, Role, Status, async_trait};
use serde_json::json;

const GOAL: &str = "Give each route of the service a handler that answers with status 200 and the \
    expected document. Keep the names in routes.toml, and add no dependency.";

/// A preset's prompts over one run.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub(crate) rounds: usize,
    pub(crate) calls: usize,
    pub(crate) bytes: usize,
    /// The bytes with which prompts began as their role's previous one did.
    pub(crate) repeated_bytes: usize,
}

struct Script {
    steps: u32,
    seen: Mutex<(Tally, HashMap<Role, String>)>,
    steps_per_plan: u32,
}

impl Script {
    fn count(&self, role: Role, prompt: String) -> Result<()> {
        let (tally, latest) =
            &mut *self.seen.lock().map_err(|_| Error::other("a call panicked"))?;
        let previous = latest.get(&role).map_or("", String::as_str).bytes();
        tally.repeated_bytes += prompt.bytes().zip(previous).take_while(|(a, b)| a == b).count();
        (tally.calls, tally.bytes) = (tally.calls + 1, tally.bytes + prompt.len());
        latest.insert(role, prompt);
        Ok(())
    }

    fn plan(&self, round: u32) -> String {
        let routes = round..=self.steps.min(round + self.steps_per_plan - 1);
        let step =
            |route| json!({ "instruction": format!("Write the handler of route {route:04}.") });
        let steps: Vec<_> = routes.map(step).collect();
        let action = if steps.is_empty() { "done" } else { "work" };
        // A planner sees the end of a goal that takes one step.
        json!({ "action": action, "steps": steps, "last": self.steps == 1 }).to_string()
    }
}

#[async_trait]
impl Agent for Script {
    async fn run(&self, episode: &Episode<'_>) -> Result<String> {
        self.count(episode.role(), episode.whole_prompt())?;
        let round = episode.round();
        let result = format!("Route {round:04} answers with status 200 and the expected document.");
        Ok(match episode.role() {
            Role::Contract => json!({ "requirements": [{ "text": GOAL }] }).to_string(),
            Role::Planner => self.plan(round),
            Role::Executor => {
                std::fs::write(episode.folder()?.join(format!("route-{round:04}")), &result)?;
                result
            }
            Role::Auditor => json!({ "verdict": "pass", "evidence": result }).to_string(),
            _ => result,
        })
    }
}

/// Runs a job of `steps` steps, of which the planner gives `steps_per_plan` at a time.
pub(crate) async fn tally(preset: Preset, steps: u32, steps_per_plan: u32) -> Result<Tally> {
    let (folder, snapshots) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let script = Arc::new(Script { steps, steps_per_plan, seen: Mutex::default() });
    let harness = (preset.builder(script.clone()))
        .workspace(Directory::open(&folder, &snapshots)?)
        .environment(Local::new())
        .budget(Budget::default().with_rounds(steps + 1))
        .build();
    let check = (preset != Preset::Direct).then(|| format!("test -e route-{steps:04}"));
    let report = harness.run(check.iter().fold(Goal::new(GOAL), Goal::check)).await?;
    assert!(matches!(report.status(), Status::Complete | Status::Unverified), "{report:?}");
    let (tally, _) = *script.seen.lock().map_err(|_| Error::other("a call panicked"))?;
    Ok(Tally { rounds: report.rounds() as usize, ..tally })
}
