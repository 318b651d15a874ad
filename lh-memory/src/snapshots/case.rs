//! File systems that do not tell `a` from `A`, as on most Macs. They are found without a write.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use lh_core::{Error, Result, RunId};

/// Whether the names in `folder` ignore case. An empty one goes by the folder above.
pub(super) fn is_ignored_in(folder: &Path) -> bool {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    match names.find(|name| other_case(name) != *name) {
        Some(name) => is_only_an_alias(folder, &other_case(&name)),
        None => folder.parent().is_some_and(is_ignored_in),
    }
}

/// Each run has folders that are named by its id, and two runs must not share them.
pub(super) fn check_own_folder(runs: &Path, run: &RunId) -> Result<()> {
    let is_case_ignored = runs.join(other_case(run.as_str())).exists();
    if is_case_ignored && is_only_an_alias(runs, run.as_str()) {
        return Err(Error::invalid(format!(
            "another run's id differs from {run} only in case, which this disk ignores: choose another"
        )));
    }
    Ok(())
}

/// Whether `name` leads to something in `folder` that is listed under another name.
fn is_only_an_alias(folder: &Path, name: &str) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    folder.join(name).symlink_metadata().is_ok()
        && !entries.any(|it| it.file_name() == OsStr::new(name))
}

fn other_case(name: &str) -> String {
    let upper = name.to_ascii_uppercase();
    if upper == name { name.to_ascii_lowercase() } else { upper }
}
