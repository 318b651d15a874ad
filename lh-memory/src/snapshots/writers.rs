//! Asks the system which files some process has open for writing.
//!
//! It tells only of the processes that this user may inspect.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// Those of `paths`, which lie under `root`, that are open for writing.
#[cfg(target_os = "linux")]
pub(super) fn open_for_writing(root: &Path, paths: Vec<&Path>) -> HashSet<PathBuf> {
    use std::fs;
    use std::os::unix::fs::MetadataExt;

    if paths.is_empty() {
        return HashSet::new();
    }
    // By inode, since a process in a container knows the file under another path.
    let mut open = HashSet::new();
    for process in fs::read_dir("/proc").into_iter().flatten().flatten() {
        if !process.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit) {
            continue;
        }
        for descriptor in fs::read_dir(process.path().join("fd")).into_iter().flatten().flatten() {
            // The link's own mode says how the file was opened.
            let is_for_writing = descriptor.metadata().is_ok_and(|link| link.mode() & 0o200 != 0);
            if is_for_writing && let Ok(file) = descriptor.path().metadata() {
                open.insert((file.dev(), file.ino()));
            }
        }
    }
    let is_open = |path: &&Path| {
        let file = root.join(path).symlink_metadata();
        file.is_ok_and(|file| file.is_file() && open.contains(&(file.dev(), file.ino())))
    };
    paths.into_iter().filter(is_open).map(Path::to_owned).collect()
}

/// Those of `paths`, which lie under `root`, that are open for writing.
#[cfg(not(target_os = "linux"))]
pub(super) fn open_for_writing(root: &Path, paths: Vec<&Path>) -> HashSet<PathBuf> {
    use std::process::{Command, Stdio};

    const PATHS_AT_ONCE: usize = 1000;
    let mut open = HashSet::new();
    for some in paths.chunks(PATHS_AT_ONCE) {
        let mut lsof = Command::new("/usr/sbin/lsof");
        lsof.args(["-w", "-Fan", "--"]).args(some.iter().map(|path| root.join(path)));
        let Ok(output) = lsof.stdin(Stdio::null()).output() else { break };
        // Each file has a line for its access, and then one for its name.
        let mut is_for_writing = false;
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            if let Some(access) = line.strip_prefix('a') {
                is_for_writing = matches!(access, "w" | "u");
            } else if is_for_writing && let Some(name) = line.strip_prefix('n') {
                open.extend(Path::new(name).strip_prefix(root).map(Path::to_owned));
            }
        }
    }
    open
}
