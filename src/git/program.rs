//! Runs the `git` program.
//!
//! An executor can write to a repository's config, which names filters that git runs. So git gets
//! the executor's sandbox.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use crate::local::Local;
use crate::{Access, Command, Environment, Error, ErrorKind, Exit, Result, RunId, excerpt};

const PATIENCE: Duration = Duration::from_hours(1);
const MAX_COMPLAINT_BYTES: usize = 1000;
/// A hook or an alias that starts the host has these set, for another working tree.
const REDIRECTIONS: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];
/// A hook could change what was verified, and a monitor would outlive the command.
const SETTINGS: [&str; 2] = ["core.hooksPath=/dev/null", "core.fsmonitor=false"];

/// Git, as it is to be run on one working tree.
#[derive(Clone)]
pub(super) struct Git {
    local: Local,
    folder: PathBuf,
    writable: Vec<PathBuf>,
    variables: Vec<(&'static str, OsString)>,
    options: Vec<OsString>,
    run: Option<RunId>,
}

/// How a command ended.
pub(super) struct Answer {
    pub(super) code: Option<i32>,
    pub(super) stdout: Vec<u8>,
    pub(super) complaint: String,
}

/// The words of a command, from strings and paths alike.
macro_rules! words {
    ($($word:expr),* $(,)?) => { &[$(::std::ffi::OsStr::new(&$word)),*] };
}
pub(super) use words;

impl Git {
    pub(super) fn new(local: &Local, folder: &Path) -> Self {
        Self {
            local: local.clone(),
            folder: folder.to_owned(),
            writable: Vec::new(),
            variables: Vec::new(),
            options: Vec::new(),
            run: None,
        }
    }

    /// The same, for the repository around another folder.
    pub(super) fn at(&self, folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            variables: Vec::new(),
            options: Vec::new(),
            ..self.clone()
        }
    }

    pub(super) fn writing_to(mut self, folder: &Path) -> Self {
        self.writable.push(folder.to_owned());
        self
    }

    /// A resume waits for the commands that a crash of this run has left.
    pub(super) fn for_run(self, run: &RunId) -> Self {
        Self { run: Some(run.clone()), ..self }
    }

    pub(super) fn with_variable(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    pub(super) fn with_setting(mut self, setting: impl Into<OsString>) -> Self {
        self.options.extend(["-c".into(), setting.into()]);
        self
    }

    /// Has it see `tree` as the working tree of `git_folder`, with `index` in place of that one's own.
    pub(super) fn staging(&self, git_folder: &Path, tree: &Path, index: &Path) -> Self {
        let mut git = self.clone();
        git.variables.retain(|(name, _)| !REDIRECTIONS.contains(name));
        git.options.extend(["-C".into(), tree.into()]);
        git.with_variable("GIT_DIR", git_folder)
            .with_variable("GIT_WORK_TREE", tree)
            .with_variable("GIT_INDEX_FILE", index)
            .with_setting("core.sparseCheckout=false")
            .with_setting("core.splitIndex=false")
    }

    /// What a command that must succeed prints, without its last newline.
    pub(super) async fn text(&self, words: &[&OsStr]) -> Result<String> {
        let printed = self.bytes(words, &[]).await?;
        Ok(String::from_utf8_lossy(&printed).trim_end_matches('\n').to_owned())
    }

    /// What a command that must succeed prints, given `input`.
    pub(super) async fn bytes(&self, words: &[&OsStr], input: &[u8]) -> Result<Vec<u8>> {
        let answer = self.ask(words, input).await?;
        if answer.code == Some(0) {
            return Ok(answer.stdout);
        }
        let command = words.first().map(|word| word.to_string_lossy()).unwrap_or_default();
        Err(Error::other(format!("`git {command}` failed: {}", answer.complaint)))
    }

    /// The commit that `name` stands for, if there is one.
    pub(super) async fn commit_of(&self, name: &str) -> Result<Option<String>> {
        let answer = self
            .ask(words!["rev-parse", "--quiet", "--verify", format!("{name}^{{commit}}")], &[])
            .await?;
        Ok((answer.code == Some(0))
            .then(|| String::from_utf8_lossy(&answer.stdout).trim().to_owned()))
    }

    /// Runs a command that may fail.
    pub(super) async fn ask(&self, words: &[&OsStr], input: &[u8]) -> Result<Answer> {
        let mut process = self.local.spawn(self.command(words)).await?;
        let stdin = process.take_stdin();
        let writing = async {
            // Git says why, if it stops reading.
            if let Some(mut stdin) = stdin {
                let _ = stdin.write_all(input).await;
            }
        };
        let stdout = read_all(process.take_stdout());
        let stderr = read_all(process.take_stderr());
        let finishing = futures::future::join4(writing, stdout, stderr, process.wait());
        let Ok(((), stdout, stderr, exit)) = tokio::time::timeout(PATIENCE, finishing).await else {
            return Err(Error::new(ErrorKind::Timeout, "git did not end in an hour"));
        };
        let code = match exit? {
            Exit::Code(127) => {
                return Err(Error::invalid("this needs git: install it, or put it on the PATH"));
            }
            Exit::Code(code) => Some(code),
            _ => None,
        };
        let stderr = stderr?;
        let complaint =
            excerpt(String::from_utf8_lossy(&stderr).trim(), MAX_COMPLAINT_BYTES).into_owned();
        Ok(Answer { code, stdout: stdout?, complaint })
    }

    fn command(&self, words: &[&OsStr]) -> Command {
        let mut command =
            Command::new("env").with_folder(&self.folder).with_access(Access::ReadWrite);
        for name in REDIRECTIONS {
            if !self.variables.iter().any(|(own, _)| *own == name) {
                command = command.with_args(["-u", name]);
            }
        }
        for (name, value) in &self.variables {
            command = command.with_env(name, value);
        }
        // Otherwise even `git status` writes to the user's index.
        command = command.with_env("GIT_OPTIONAL_LOCKS", "0").with_env("GIT_TERMINAL_PROMPT", "0");
        command = command.with_args(["git"]);
        for setting in SETTINGS {
            command = command.with_args(["-c", setting]);
        }
        for folder in &self.writable {
            command = command.with_writable(folder);
        }
        if let Some(run) = &self.run {
            command = command.with_run(run.clone());
        }
        command.with_args(&self.options).with_args(words)
    }
}

async fn read_all(pipe: Option<impl AsyncRead + Unpin>) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        pipe.read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}

/// The entries of a command's output under `-z`.
pub(super) fn entries(printed: &[u8]) -> impl Iterator<Item = &[u8]> {
    printed.split(|byte| *byte == 0).filter(|entry| !entry.is_empty())
}

pub(super) fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// Paths as input under `-z`.
pub(super) fn listed(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<u8> {
    let mut input = Vec::new();
    for path in paths {
        input.extend(path.as_ref().as_os_str().as_bytes());
        input.push(0);
    }
    input
}
