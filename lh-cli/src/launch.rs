//! Runs `lh` itself, so that a page or a calling agent can do nothing that the command line cannot.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::process::Stdio;
use std::time::Duration;

use longhorizon::{Error, Result};
use serde_json::Value;
use tokio::process::Command;

use crate::options::store;
use crate::output::opening::Announcement;

pub(crate) const A2A_TOKEN: &str = "LH_A2A_TOKEN";
const POLL: Duration = Duration::from_millis(20);
/// Room for an announcement with thousands of warnings.
const MAX_OPENING_BYTES: u64 = 16 << 20;

pub(crate) struct Launcher {
    pub(crate) store: Option<String>,
}

impl Launcher {
    /// Starts `lh run` or `lh resume`, and returns once it has named its run or refused.
    pub(crate) async fn start(&self, args: Vec<String>) -> Result<Value> {
        // Files, since a pipe would fill, or break, once the server is gone. They have no names.
        let stdout = tempfile::tempfile()?;
        let stderr = tempfile::tempfile()?;
        let mut command = self.lh(args)?;
        command.arg("--announce").stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let mut child = command.spawn()?;
        loop {
            // Asked before reading, so that the announcement of a very short run is not missed.
            let has_ended = child.try_wait()?.is_some();
            if let Some((line, _)) = opening_of(&stdout)?.split_once('\n') {
                let announcement: Announcement = serde_json::from_str(line)?;
                return Ok(serde_json::to_value(announcement)?);
            }
            if has_ended {
                return Err(refusal(&opening_of(&stderr)?));
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// Runs a command that prints one object.
    pub(crate) async fn finish(&self, args: Vec<String>) -> Result<Value> {
        let output = self.lh(args)?.arg("--json").output().await?;
        if !output.status.success() {
            return Err(refusal(&String::from_utf8_lossy(&output.stderr)));
        }
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    fn lh(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        // A group of its own keeps the server's Ctrl-C from it.
        command.args(args).stdin(Stdio::null()).process_group(0);
        // An agent that knew it could give itself goals.
        command.env_remove(A2A_TOKEN);
        command.envs(self.store.iter().map(|url| (store::VARIABLE, url)));
        Ok(command)
    }
}

/// What has been written so far. It leaves the file's position alone, which the child shares.
fn opening_of(file: &File) -> Result<String> {
    let mut bytes = vec![0; file.metadata()?.len().min(MAX_OPENING_BYTES) as usize];
    file.read_exact_at(&mut bytes, 0)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn refusal(said: &str) -> Error {
    // At the start of a line, since a cause may have that word too.
    let said = format!("\n{said}");
    let cause = said.rsplit_once("\nerror: ").map_or(&*said, |(_, cause)| cause);
    Error::invalid(
        cause.split_once("For more information").map_or(cause, |(cause, _)| cause).trim(),
    )
}
