//! What git says about a repository, remembered until the index or the config changes.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;
use std::{env, io};

use lh_core::GitRepository;

use super::program::Program;
use super::tracked::Tracked;
use crate::snapshots::disk::lock;
use crate::snapshots::session::Release;
use crate::snapshots::stamps::{self, Stamp};
use crate::snapshots::tree::Kind;

/// Empty if git is missing or fails.
#[derive(Default, PartialEq, Eq)]
pub(super) struct Answers {
    pub(super) tracked: Tracked,
    pub(super) ignores_case: bool,
    /// The file of the user's own ignore rules.
    pub(super) excludes_file: Option<PathBuf>,
}

/// Stands for one state of a repository's index and config.
type Version = Vec<Option<Stamp>>;

/// Asks git about the repositories in and around one workspace.
pub(in crate::snapshots) struct Git {
    workspace: Arc<Path>,
    program: OnceLock<Option<Program>>,
    /// By each repository's top.
    known: Mutex<HashMap<PathBuf, (Version, Arc<Answers>)>>,
}

impl Git {
    pub(in crate::snapshots) fn new(workspace: Arc<Path>) -> Self {
        Self { workspace, program: OnceLock::new(), known: Mutex::default() }
    }

    /// Forgets each repository whose top is no longer wanted.
    pub(in crate::snapshots) fn retain(&self, is_wanted: impl Fn(&Path) -> bool) {
        lock(&self.known).retain(|top, _| is_wanted(top));
    }

    pub(super) fn answers(&self, repository: &GitRepository, release: &Release) -> Arc<Answers> {
        let Some(program) = self.program.get_or_init(|| Program::find(&self.workspace)) else {
            return Arc::default();
        };
        let version = version(repository);
        if let Some((known, answers)) = lock(&self.known).get(repository.top())
            && version.as_ref() == Some(known)
        {
            return answers.clone();
        }
        let mut answers = Answers::default();
        if let Err(error) = ask(program, repository, release, &mut answers) {
            let top = repository.top().display();
            tracing::warn!(%error, %top, "git did not say what it tracks, so ignore rules decide");
        }
        let answers = Arc::new(answers);
        // A failure is remembered too, or a git that hangs would hold up every scan.
        if let Some(version) = version {
            lock(&self.known).insert(repository.top().to_owned(), (version, answers.clone()));
        }
        answers
    }
}

/// `None` while a file is so new that another write might not show in its status.
fn version(repository: &GitRepository) -> Option<Version> {
    let now = SystemTime::now();
    let files = [
        repository.own_folder().join("index"),
        repository.own_folder().join("config.worktree"),
        repository.common_folder().join("config"),
    ];
    let mut version = Version::new();
    for file in files {
        let stat = rustix::fs::stat(&file).ok();
        if stat.is_some_and(|stat| !stamps::is_settled(&stat, now)) {
            return None;
        }
        version.push(stat.map(|stat| Stamp::of(&file, &stat, Kind::File)));
    }
    Some(version)
}

/// Fills in `answers` as far as git gives them.
fn ask(
    program: &Program,
    repository: &GitRepository,
    release: &Release,
    answers: &mut Answers,
) -> io::Result<()> {
    let git = |args: &[&str]| program.ask(repository, args, release);

    let named = git(&["config", "-z", "--path", "--get", "core.excludesFile"])?;
    answers.excludes_file = match named.strip_suffix(b"\0") {
        Some(path) => Some(repository.top().join(OsStr::from_bytes(path))),
        None => default_excludes_file(),
    };
    answers.ignores_case = git(&["config", "--bool", "--get", "core.ignoreCase"])? == b"true\n";

    // A new repository has no index, and git would wait on a named pipe in its place.
    if repository.own_folder().join("index").is_file() {
        let listed = git(&["ls-files", "-z", "--cached"])?;
        answers.tracked = Tracked::new(listed, answers.ignores_case);
    }
    Ok(())
}

fn default_excludes_file() -> Option<PathBuf> {
    let folder = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let config = folder("XDG_CONFIG_HOME").or_else(|| Some(folder("HOME")?.join(".config")))?;
    Some(config.join("git/ignore"))
}
