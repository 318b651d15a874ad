//! Asks the `git` program about a repository that agents can write to.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, thread};

use lh_core::GitRepository;
use rustix::fs::{Access, access};

use crate::snapshots::session::Release;

/// Git waits for ever on a named pipe, which a repository's config can make it open.
const PATIENCE: Duration = Duration::from_secs(10);
const RELEASE_CHECK_INTERVAL: Duration = Duration::from_millis(50);
const MAX_OUTPUT_BYTES: u64 = 1 << 30;
/// What git needs to start and to find the user's config. Others, such as `GIT_INDEX_FILE` in a
/// hook, would point it away from the repository.
const INHERITED: [&str; 7] = [
    "DEVELOPER_DIR",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_CONFIG_SYSTEM",
    "HOME",
    "PATH",
    "XDG_CONFIG_HOME",
];

/// An installed git.
pub(super) struct Program(PathBuf);

impl Program {
    /// The first on `PATH` outside the workspace. One inside, as in `.venv/bin`, may be an agent's.
    pub(super) fn find(workspace: &Path) -> Option<Self> {
        for folder in env::split_paths(&env::var_os("PATH")?) {
            let is_outside =
                |path: &Path| path.canonicalize().is_ok_and(|real| !real.starts_with(workspace));
            let git = folder.join("git");
            if folder.is_absolute()
                && is_outside(&folder)
                && is_outside(&git)
                && git.is_file()
                && access(&git, Access::EXEC_OK).is_ok()
            {
                return Some(Self(git));
            }
        }
        None
    }

    /// What git prints. The command must be one that reads no file of the working tree, since
    /// that would run the repository's filters.
    pub(super) fn ask(
        &self,
        repository: &GitRepository,
        args: &[&str],
        release: &Release,
    ) -> io::Result<Vec<u8>> {
        let mut child = self.command(repository).args(args).spawn()?;
        let output = read_output(&mut child, release);
        if output.is_err() {
            let _ = child.kill();
        }
        let status = child.wait()?;
        let output = output?;
        // `git config` ends with 1 for a setting that is not there.
        match status.code() {
            Some(0 | 1) => Ok(output),
            _ => Err(io::Error::other(format!("git ended with {status}"))),
        }
    }

    fn command(&self, repository: &GitRepository) -> Command {
        let mut git = Command::new(&self.0);
        git.env_clear().current_dir("/");
        for name in INHERITED {
            if let Some(value) = env::var_os(name) {
                git.env(name, value);
            }
        }
        git.env("GIT_OPTIONAL_LOCKS", "0");
        // A fetch would run the programs that the config names. Older gits know only the second.
        git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
        git.args(["--no-pager", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"]);
        git.arg("--git-dir").arg(repository.own_folder());
        git.arg("--work-tree").arg(repository.top());
        // From any other folder, `ls-files` could list only a part.
        git.arg("-C").arg(repository.top());
        git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        git
    }
}

/// Reads to the end, unless that takes too long or the run lets go.
fn read_output(child: &mut Child, release: &Release) -> io::Result<Vec<u8>> {
    let stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        let read = stdout.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes);
        let _ = sender.send(read.map(|_| bytes));
    })?;
    let began = Instant::now();
    while began.elapsed() < PATIENCE && release.check().is_ok() {
        match receiver.recv_timeout(RELEASE_CHECK_INTERVAL) {
            Ok(output) => return output,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    Err(io::ErrorKind::TimedOut.into())
}
