//! Flags that are valid, and probably do not do what the user means.

use std::path::{Path, PathBuf};

use longhorizon::{AuditorSpec, PathSet, Role, Settings};

use crate::terminal::note;

pub(crate) fn about_unused_agents(settings: &Settings) {
    let named = [
        (Role::Planner, settings.planner.is_some()),
        (Role::Auditor, matches!(settings.auditor, Some(AuditorSpec::Agent(_)))),
    ];
    for (role, _) in
        named.into_iter().filter(|(role, is_named)| *is_named && !settings.preset.has(*role))
    {
        note(format_args!(
            "warning: the preset {} has no {role}, so its agent is not used",
            settings.preset
        ));
    }
}

/// A misspelt `--protect` protects nothing, and nothing else would ever say so.
pub(crate) fn about_idle_globs(globs: &[String], folder: &Path) {
    let root = folder.canonicalize().unwrap_or_default();
    for glob in
        globs.iter().filter(|glob| !glob.starts_with('!') && !Path::new(glob).starts_with(&root))
    {
        if PathSet::new([glob]).is_ok_and(|paths| !matches_any(&paths, &root)) {
            note(format_args!(
                "warning: --protect {glob} matches nothing in the workspace, so it only forbids creating such a path"
            ));
        }
    }
}

fn matches_any(paths: &PathSet, root: &Path) -> bool {
    let mut folders = std::collections::VecDeque::from([PathBuf::new()]);
    while let Some(folder) = folders.pop_front() {
        for entry in root.join(&folder).read_dir().into_iter().flatten().flatten() {
            let (path, is_folder) =
                (folder.join(entry.file_name()), entry.file_type().is_ok_and(|kind| kind.is_dir()));
            if paths.contains(&path, is_folder) {
                return true;
            }
            if is_folder && entry.file_name() != ".git" {
                folders.push_back(path);
            }
        }
    }
    false
}
