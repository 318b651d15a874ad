//! The scripts of a task: its own, and ours for the layouts of public suites.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use crate::{Command, Error, Result, read_text};

pub(super) const MAX_SCRIPT_BYTES: usize = 4 << 20;

/// A file that is run by its `#!` line, or else by `sh`.
#[derive(Clone, Debug)]
pub(super) struct Script {
    pub(super) path: PathBuf,
    pub(super) interpreter: String,
}

/// One of our own bash scripts, with the variables that tell it about a task.
#[derive(Clone, Debug)]
pub(super) struct Recipe {
    pub(super) text: &'static str,
    pub(super) variables: Vec<(&'static str, OsString)>,
}

impl Recipe {
    /// The command that calls one of the script's functions.
    pub(super) fn command(&self, function: &str) -> Command {
        let mut command = Command::new("bash").with_args(["-c", self.text, "lh-eval", function]);
        for (name, value) in &self.variables {
            command = command.with_env(name, value);
        }
        command
    }
}

impl Script {
    pub(super) fn command(&self) -> Command {
        Command::new("/bin/sh")
            .with_args(["-c", &format!("{} \"$0\"", self.interpreter)])
            .with_args([&self.path])
    }

    pub(super) fn read(path: PathBuf) -> Result<Self> {
        let (text, name) = (read_text(&path, MAX_SCRIPT_BYTES)?, path.display());
        let shebang = text.lines().next().and_then(|line| line.strip_prefix("#!"));
        let interpreter = shebang.map_or("sh", str::trim).to_owned();
        if text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#')) {
            return Err(Error::invalid(format!("{name} is empty, so it could never fail")));
        }
        let program =
            interpreter.split_whitespace().find(|it| !it.ends_with("/env") && !it.starts_with('-'));
        let program = program.unwrap_or_default();
        // A syntax error or a missing interpreter would pass for a failed task.
        let parse = match program.rsplit('/').next().unwrap_or_default() {
            "sh" | "bash" | "dash"
                if text.contains("\r\n") || !fs::read(&path)?.starts_with(text.as_bytes()) =>
            {
                return Err(Error::invalid(format!(
                    "{name} must be UTF-8 with Unix line endings and no byte order mark"
                )));
            }
            "sh" | "bash" | "dash" => format!("{interpreter} -n \"$0\""),
            python if python.starts_with("python") => format!("{interpreter} -I -m ast \"$0\""),
            _ => format!("command -v {program} || ! echo 'there is no {program}' >&2"),
        };
        let mut shell = std::process::Command::new("/bin/sh");
        let parsed = shell.args(["-c", &parse]).arg(&path).stdin(Stdio::null()).output()?;
        if !parsed.status.success() {
            let said = String::from_utf8_lossy(&parsed.stderr);
            return Err(Error::invalid(format!(
                "{name}: {}",
                said.lines().last().unwrap_or_default()
            )));
        }
        Ok(Self { path, interpreter })
    }
}
