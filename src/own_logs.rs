//! Finds this process's own output inside a workspace, as `nohup`, `> run.log` or `| tee run.log`
//! puts it there.
//!
//! Such a file changes with every line of progress, so no verdict could hold if snapshots held it.

use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::{PathSet, Result};

pub(crate) fn own_logs(root: &Path) -> Result<PathSet> {
    let mut logs = Vec::new();
    for output in [std::io::stdout().as_fd(), std::io::stderr().as_fd()] {
        logs.extend(locate(output, root));
    }
    logs.extend(recently_written_down_the_pipeline());
    PathSet::new(logs.iter().filter_map(|path| exact_glob(path.strip_prefix(root).ok()?)))
}

/// Finding them reads the state of every process, which a host must not do for each of many starts.
fn recently_written_down_the_pipeline() -> Vec<PathBuf> {
    static LATEST: Mutex<Option<(Instant, Vec<PathBuf>)>> = Mutex::new(None);

    let mut latest = LATEST.lock().unwrap_or_else(PoisonError::into_inner);
    latest.take_if(|(at, _)| at.elapsed() > Duration::from_secs(1));
    latest.get_or_insert_with(|| (Instant::now(), written_down_the_pipeline())).1.clone()
}

/// The files that the later commands of this process's pipeline write to. Only Linux tells.
fn written_down_the_pipeline() -> Vec<PathBuf> {
    let is_pipe = |target: &PathBuf| target.to_string_lossy().starts_with("pipe:");
    let pipes_of = |process: &Path| {
        let outputs = ["fd/1", "fd/2"].map(|output| process.join(output).read_link());
        outputs.into_iter().flatten().filter(is_pipe)
    };
    let mut pipes: Vec<PathBuf> = pipes_of(Path::new("/proc/self")).collect();
    if pipes.is_empty() {
        return Vec::new();
    }
    let mut readers = Vec::new();
    for process in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
        let input = process.path().join("fd/0").read_link();
        readers.extend(input.ok().filter(is_pipe).map(|pipe| (process.path(), pipe)));
    }

    let mut files = Vec::new();
    while let Some(pipe) = pipes.pop() {
        for (process, _) in readers.extract_if(.., |(_, input)| *input == pipe) {
            pipes.extend(pipes_of(&process));
            for open in process.join("fd").read_dir().into_iter().flatten().flatten() {
                // The link's own mode says how the file was opened.
                if open.metadata().is_ok_and(|link| link.mode() & 0o200 != 0) {
                    files.extend(open.path().read_link());
                }
            }
        }
    }
    files
}

fn locate(output: BorrowedFd<'_>, root: &Path) -> Option<PathBuf> {
    let log = File::from(output.try_clone_to_owned().ok()?)
        .metadata()
        .ok()
        .filter(|log| log.is_file())?;
    // Linux names the file outright. Elsewhere it is found if it lies at the top of the workspace.
    let named = std::fs::read_link(format!("/proc/self/fd/{}", output.as_raw_fd()));
    let at_top = root.read_dir().ok()?.flatten().map(|entry| entry.path());
    let is_log = |path: &PathBuf| {
        path.symlink_metadata().is_ok_and(|file| (file.dev(), file.ino()) == (log.dev(), log.ino()))
    };
    named.into_iter().chain(at_top).find(is_log)
}

pub(crate) fn exact_glob(path: &Path) -> Option<String> {
    let mut glob = String::from("/");
    for letter in path.to_str().filter(|_| !path.iter().any(|part| part == ".git"))?.chars() {
        if matches!(letter, '*' | '?' | '[' | ']' | '{' | '}' | '\\' | ' ') {
            glob.push('\\');
        }
        glob.push(letter);
    }
    Some(glob)
}
