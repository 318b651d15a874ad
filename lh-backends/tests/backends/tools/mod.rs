//! The standard tools, on real files and processes.

mod confinement;
mod documents;
mod files;
mod recall;
mod search;
mod shell;
mod web;

use std::fs;
use std::path::PathBuf;

use lh_core::testing::Fixture;
use lh_core::{Role, Tool, ToolContext, ToolError, ToolErrorKind};
use serde_json::Value;
use tempfile::TempDir;

type Answer = Result<String, ToolError>;

/// A workspace, `work`, beside a folder that is not part of it, `outside`.
struct Site {
    top: TempDir,
    fixture: Fixture,
}

impl Site {
    fn new() -> Self {
        let top = tempfile::tempdir().unwrap();
        fs::create_dir(top.path().join("work")).unwrap();
        fs::create_dir(top.path().join("outside")).unwrap();
        Self { fixture: Fixture::new("goal").folder(top.path().join("work")), top }
    }

    fn path(&self, path: &str) -> PathBuf {
        self.top.path().join("work").join(path)
    }

    fn put(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    fn link(&self, path: &str, target: impl AsRef<std::path::Path>) {
        std::os::unix::fs::symlink(target, self.path(path)).unwrap();
    }

    fn pipe(&self, path: &str) {
        let made = std::process::Command::new("mkfifo").arg(self.path(path)).status();
        assert!(made.unwrap().success());
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    async fn call(&self, tool: impl Tool, args: Value) -> Answer {
        call(&self.fixture, Role::Executor, tool, args).await
    }
}

async fn call(fixture: &Fixture, role: Role, tool: impl Tool, args: Value) -> Answer {
    let output = tool.call(args, &ToolContext::new(fixture.call(role))).await;
    output.map(|output| output.text())
}

fn kind(answer: Answer) -> ToolErrorKind {
    answer.unwrap_err().kind()
}

fn message(answer: Answer) -> String {
    answer.unwrap_err().to_string()
}
