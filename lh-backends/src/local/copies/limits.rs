//! Finds what would not work in a plain copy, which lies at another path than the workspace.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::lending::is_larger_than;
use super::redirect::{is_editable_install, replace_path};
use crate::local::cargo;
use crate::local::repository::shared_build_folders;
use crate::local::variables::VariableMap;

/// The folders that a monorepo's packages share, and the file that marks a package which uses each.
const SHARED: [(&str, &str); 3] =
    [("node_modules", "package.json"), ("target", "Cargo.toml"), (".venv", "pyproject.toml")];

const MAX_COPY_GIB: u64 = 4;

/// Why no command could be trusted in a plain copy of `workspace`, if none could.
pub(super) fn of_workspace(
    workspace: &Path,
    build_caches: &[PathBuf],
    variables: &VariableMap,
) -> Option<String> {
    let is_needed = |folder: &PathBuf| {
        SHARED.iter().any(|(name, mark)| folder.ends_with(name) && workspace.join(mark).exists())
    };
    if let Some(needed) = shared_build_folders(workspace).into_iter().find(is_needed) {
        return Some(format!(
            "it relies on {}, which is above the workspace. Work from the top of the repository",
            needed.display()
        ));
    }
    // Cargo can be given another folder. Nothing is known of other tools.
    let of_cargo = cargo::outside_target(workspace, variables);
    if let Some(cache) = build_caches.iter().find(|cache| Some(*cache) != of_cargo.as_ref()) {
        return Some(format!(
            "what it built in {} could later pass for the workspace's own build",
            cache.display()
        ));
    }
    if is_larger_than(workspace, MAX_COPY_GIB << 30) {
        return Some(format!("with its ignored files, each would take over {MAX_COPY_GIB} GiB"));
    }
    None
}

/// Why `command`, run in a plain copy, would not test that copy, if it would not.
///
/// The user calls the workspace `named`, and `real` is where that leads.
pub(super) fn of_command(
    command: &str,
    named: &Path,
    real: &Path,
    variables: &VariableMap,
) -> Option<String> {
    let mut names = [named, real].into_iter().filter(|name| name.is_absolute());
    if names.any(|name| replace_path(command.as_bytes(), name, name).is_some()) {
        return Some("it names the workspace by its full path. Use a relative one".to_owned());
    }
    let mut words =
        command.split(|letter: char| letter.is_whitespace() || "=:;&|()'\"".contains(letter));
    if let Some(path) = words.find(|word| word.starts_with("../") && real.join(word).exists()) {
        return Some(format!(
            "{path} lies outside the workspace, and so not beside a copy. Use its full path"
        ));
    }
    let drops_path = command.contains("PYTHONPATH=") && !command.contains("$PYTHONPATH");
    let is_isolated = command.contains("python")
        && command.split_whitespace().any(|word| word == "-I" || word == "-E");
    if !drops_path && !is_isolated {
        return None;
    }
    let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].map(|name| variables.get(OsStr::new(name)));
    let mut environments: Vec<PathBuf> = active.into_iter().flatten().map(Into::into).collect();
    let called = command.split_whitespace().filter_map(|word| word.split_once("/bin/"));
    environments.extend(called.map(|(environment, _)| real.join(environment)));
    let environment = environments.iter().find(|environment| {
        let is_outside = environment.canonicalize().is_ok_and(|it| !it.starts_with(real));
        is_outside && has_editable_install(environment, real)
    })?;
    Some(format!(
        "{} has an editable install of the workspace, and the command drops the PYTHONPATH that \
         would redirect it",
        environment.display()
    ))
}

fn has_editable_install(environment: &Path, workspace: &Path) -> bool {
    let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
    let pythons = entries(environment.join("lib"));
    let mut files = pythons.flat_map(|python| entries(python.path().join("site-packages")));
    files.any(|file| {
        is_editable_install(&file.path())
            && fs::read(file.path())
                .is_ok_and(|text| replace_path(&text, workspace, workspace).is_some())
    })
}
