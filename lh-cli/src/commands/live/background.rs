//! `--detach` on one machine.
//!
//! `lh` starts itself again with the same arguments. That process has the terminal until its run
//! has begun, so a question of trust, a refusal and Ctrl-C all work as usual. Then it lets go.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::process::Stdio;

use longhorizon::{Error, Home, Result, RunId};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use crate::output::terminal::{self, note};
use crate::output::{ending, exit};

/// The second process has this for its name. A variable would reach the agents, and any `lh` of theirs.
const NAME: &str = "lh-detached";

/// Whether this is the process that is to do a detached run.
pub(crate) fn is_detached_process() -> bool {
    std::env::args_os().next().is_some_and(|name| name == NAME)
}

/// Starts that process, and gives the exit code once its run has begun or been refused.
pub(crate) async fn start(json: bool) -> Result<u8> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg0(NAME).args(std::env::args_os().skip(1)).stdout(Stdio::piped());
    let mut child = command.spawn()?;
    let stdout = child.stdout.take().ok_or_else(|| Error::other("the run cannot be heard"))?;
    let Some(line) = BufReader::new(stdout).lines().next_line().await? else {
        // It has said why.
        let code = child.wait().await?.code().and_then(|code| u8::try_from(code).ok());
        return Ok(code.unwrap_or(exit::INTERRUPTED));
    };
    let run: RunId = line.parse()?;
    note(format_args!("It goes on in the background. Watch it with: lh log {run} --follow"));
    ending::show_id(&run, json).map(|()| 0)
}

/// Leaves the terminal and its session, and names the run to the process that waits.
pub(crate) fn let_go(run: &RunId, home: &Home) -> Result<()> {
    let path = home.log_file(run);
    fs::create_dir_all(path.parent().unwrap_or(home.root()))?;
    let log = File::options().create(true).append(true).mode(0o600).open(path)?;
    let failed = |error| Error::other(format!("cannot leave the terminal: {error}"));
    rustix::process::setsid().map_err(failed)?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?).map_err(failed)?;
    rustix::stdio::dup2_stderr(&log).map_err(failed)?;
    terminal::result(run.as_str())?;
    rustix::stdio::dup2_stdout(&log).map_err(failed)
}
