//! Runs `lh` itself, so that the page can do nothing that the command line cannot.

use std::ffi::OsStr;
use std::os::unix::fs::FileExt;
use std::process::Stdio;
use std::time::Duration;

use longhorizon::{Error, Result};
use serde_json::{Value, json};
use tokio::process::Command;

const POLL: Duration = Duration::from_millis(20);
const MAX_OPENING_BYTES: usize = 64 * 1024;

pub(super) struct Launcher {
    pub(super) store: Option<String>,
}

impl Launcher {
    /// Starts `lh run` or `lh resume`, and returns once it has named its run or refused.
    pub(super) async fn start(&self, args: Vec<String>) -> Result<Value> {
        // A pipe would fill, or break, once the server is gone.
        let log = tempfile::tempfile()?;
        let mut child = self.lh(args)?.stdout(Stdio::null()).stderr(log.try_clone()?).spawn()?;
        let mut opening = vec![0; MAX_OPENING_BYTES];
        loop {
            let has_ended = child.try_wait()?.is_some();
            let length = log.read_at(&mut opening, 0)?;
            let said = String::from_utf8_lossy(&opening[..length]);
            let named =
                said.lines().find_map(|line| line.strip_prefix("Run ")?.split_once(", preset"));
            if let Some((run, _)) = named {
                let warnings: Vec<_> =
                    said.lines().filter_map(|it| it.strip_prefix("warning: ")).collect();
                return Ok(json!({ "run": run, "warnings": warnings }));
            }
            if has_ended {
                return Err(refusal(&said));
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// Runs a command that prints one object.
    pub(super) async fn finish(&self, args: Vec<String>) -> Result<Value> {
        let output = self.lh(args)?.arg("--json").output().await?;
        match output.status.success() {
            true => Ok(serde_json::from_slice(&output.stdout)?),
            false => Err(refusal(&String::from_utf8_lossy(&output.stderr))),
        }
    }

    fn lh(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        // A group of its own keeps the server's Ctrl-C from it.
        command.args(args).stdin(Stdio::null()).process_group(0);
        command.envs(self.store.iter().map(|url| (crate::store::VARIABLE, url)));
        Ok(command)
    }
}

fn refusal(said: &str) -> Error {
    let cause = said.rsplit_once("error: ").map_or(said, |(_, cause)| cause);
    Error::invalid(
        cause.split_once("For more information").map_or(cause, |(cause, _)| cause).trim(),
    )
}
