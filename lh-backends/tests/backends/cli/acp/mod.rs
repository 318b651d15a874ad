//! The `acp:` agent, against scripted programs and recordings of OpenCode.

mod faults;
mod permissions;
mod settings;
mod spending;
mod turns;

use std::fs;

use lh_backends::cli::AcpAgent;
use lh_backends::local::Local;
use lh_core::testing::Fixture;
use lh_core::{Activity, Agent, Episode, Result, Role};
use rustix::process::{Pid, test_kill_process};
use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::local::local_with;
use crate::skip::skip;

const SHELL_TURN: &str = include_str!("captures/shell-turn-with-permission.jsonl");
const HTTP_401: &str = include_str!("captures/http-401.jsonl");
const KEY: &str = "sk-dummy-0123456789";

/// A workspace, with a home and a folder for the agent's notes beside it.
struct Stage {
    fixture: Fixture,
    root: TempDir,
}

impl Stage {
    fn new() -> Self {
        Self::with(|local| local, |fixture| fixture)
    }

    fn with(local: impl Fn(Local) -> Local, fixture: impl Fn(Fixture) -> Fixture) -> Self {
        let root = tempdir().unwrap();
        let [work, notes, home] = ["work", "notes", "home"].map(|name| {
            fs::create_dir(root.path().join(name)).unwrap();
            root.path().join(name).display().to_string()
        });
        let variables =
            [("NOTES", &*notes), ("HOME", &home), ("PWD", "/"), ("OPENAI_API_KEY", KEY)];
        let local = local(local_with(&variables).with_writable(&notes));
        Self { fixture: fixture(Fixture::new("goal").folder(work).environment(local)), root }
    }

    async fn play(&self, role: Role, agent: &AcpAgent) -> Result<String> {
        agent.run(&Episode::new(self.fixture.call(role), "Work.", "Now.")).await
    }

    async fn execute(&self, script: &str) -> Result<String> {
        self.play(Role::Executor, &scripted(script)).await
    }

    fn note(&self, name: &str) -> String {
        fs::read_to_string(self.root.path().join("notes").join(name)).unwrap()
    }

    /// The messages that the agent read.
    fn heard(&self) -> Vec<Value> {
        self.note("heard").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn notices(&self) -> Vec<String> {
        let notice =
            |activity| if let Activity::Notice(text) = activity { Some(text) } else { None };
        self.fixture.take_activities().into_iter().filter_map(notice).collect()
    }

    fn is_agent_alive(&self) -> bool {
        let exists = |id: &str| test_kill_process(Pid::from_raw(id.parse().unwrap()).unwrap());
        self.note("pids").lines().any(|id| exists(id).is_ok())
    }

    fn is_confined(&self) -> bool {
        let call = self.fixture.call(Role::Auditor);
        let confined = call.environment().unwrap().confines(call.folder().unwrap());
        if !confined {
            skip("this machine cannot confine judges");
        }
        confined
    }
}

fn scripted(script: &str) -> AcpAgent {
    AcpAgent::new(format!("{}\n{script}", include_str!("agent.sh")))
}

/// A script that plays the agent's side of a recording.
fn replay(capture: &str) -> String {
    let step = |line| {
        let line: Value = serde_json::from_str(line).unwrap();
        match line["dir"].as_str() {
            Some("client->agent") => "take\n".to_owned(),
            _ => format!("cat <<'END'\n{}\nEND\n", line["msg"]),
        }
    };
    capture.lines().map(step).collect()
}

#[track_caller]
fn assert_says(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
