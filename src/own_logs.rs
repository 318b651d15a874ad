//! Finds this process's own output inside a workspace, as `nohup` or `> run.log` puts it there.
//!
//! Such a file changes with every line of progress, so no verdict could hold if snapshots held it.

use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::{PathSet, Result};

pub(crate) fn own_logs(root: &Path) -> Result<PathSet> {
    let (stdout, stderr) = (std::io::stdout(), std::io::stderr());
    let logs =
        [stdout.as_fd(), stderr.as_fd()].into_iter().filter_map(|output| locate(output, root));
    PathSet::new(logs.filter_map(|path| exact_glob(path.strip_prefix(root).ok()?)))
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
