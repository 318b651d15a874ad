//! The agent CLIs, played by scripts. `captures/` holds what the real programs printed against a
//! scripted model, less their ids, times and start-up listings.

mod commands;
mod endings;
mod spending;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use lh_backends::cli::{Cli, CliAgent};
use lh_backends::local::Local;
use lh_core::testing::Fixture;
use lh_core::{Agent, Budget, Episode, Result, Role};
use tempfile::{TempDir, tempdir};

use crate::local::local_with;

/// A workspace, a home, and a script that stands in for a CLI.
struct Stage {
    root: TempDir,
    fixture: Fixture,
    agent: CliAgent,
}

impl Stage {
    fn new(cli: Cli, script: &str) -> Self {
        Self::in_environment(cli, script, |local| local)
    }

    fn in_environment(cli: Cli, script: &str, adjust: impl FnOnce(Local) -> Local) -> Self {
        let root = tempdir().unwrap();
        let [work, home, notes] = ["work", "home", "notes"].map(|name| root.path().join(name));
        [&work, &home, &notes].into_iter().for_each(|folder| fs::create_dir(folder).unwrap());
        // Written by another process: one that we forked meanwhile would keep the file busy.
        let program = root.path().join("program");
        let write =
            ["-c", r#"printf '#!/bin/sh\n%s\n' "$1" > "$0""#, program.to_str().unwrap(), script];
        assert!(std::process::Command::new("sh").args(write).status().unwrap().success());
        fs::set_permissions(&program, Permissions::from_mode(0o755)).unwrap();
        let variables = [
            ("HOME", home.to_str().unwrap()),
            ("NOTES", notes.to_str().unwrap()),
            ("OPENAI_API_KEY", KEY),
        ];
        let local = adjust(local_with(&variables).with_writable(&notes));
        let fixture = Fixture::new("goal").folder(work).environment(local);
        Self { root, fixture, agent: CliAgent::new(cli).with_program(program) }
    }

    /// Prints a capture, and then runs `after`.
    fn replaying(cli: Cli, case: &str, after: &str) -> Self {
        let pipe = if cli == Cli::Dsh { ">&2; echo Created hello.txt." } else { "" };
        Self::new(cli, &format!("cat '{}' {pipe}; {after}", capture(cli, case).display()))
    }

    fn with(mut self, adjust: impl FnOnce(CliAgent) -> CliAgent) -> Self {
        self.agent = adjust(self.agent);
        self
    }

    fn budget(mut self, budget: Budget) -> Self {
        self.fixture = self.fixture.budget(budget);
        self
    }

    async fn play(&self, role: Role) -> Result<String> {
        self.agent.run(&Episode::new(self.fixture.call(role), "/work", "Now.")).await
    }

    async fn execute(&self) -> Result<String> {
        self.play(Role::Executor).await
    }

    fn note(&self, name: &str) -> String {
        fs::read_to_string(self.root.path().join("notes").join(name)).unwrap()
    }
}

const KEY: &str = "sk-dummy-0123456789";

fn capture(cli: Cli, case: &str) -> PathBuf {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/backends/cli/known/captures");
    format!("{folder}/{cli}-{case}.jsonl").into()
}

/// A script that prints each of `events` on a line.
fn printing(events: &[serde_json::Value]) -> String {
    let lines: String = events.iter().map(|event| format!("{event}\n")).collect();
    format!("cat <<'END'\n{lines}END\n")
}
