//! Where Cargo builds. It tells a fresh build by files' times alone, so a folder that it shares
//! between a workspace and a copy ends up passing one's build off as the other's.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::route::resolve;
use super::variables::VariableMap;

/// The folder that Cargo is set to build `workspace` in, if that lies outside it.
pub(super) fn outside_target(workspace: &Path, variables: &VariableMap) -> Option<PathBuf> {
    let variable = |name: &str| variables.get(OsStr::new(name)).map(PathBuf::from);
    let named = variable("CARGO_TARGET_DIR").or_else(|| variable("CARGO_BUILD_TARGET_DIR"));
    let target = named.or_else(|| {
        let home = variable("CARGO_HOME").or_else(|| Some(variable("HOME")?.join(".cargo")));
        let mut folders = workspace.ancestors().map(|it| it.join(".cargo")).chain(home);
        folders.find_map(|folder| configured_target(&folder))
    })?;
    let target = resolve(&workspace.join(target));
    (!target.starts_with(workspace) && !workspace.starts_with(&target)).then_some(target)
}

fn configured_target(folder: &Path) -> Option<PathBuf> {
    let file = ["config.toml", "config"].map(|name| folder.join(name));
    let text = fs::read_to_string(file.iter().find(|file| file.is_file())?).ok()?;
    let value = text.lines().find_map(|line| {
        let (key, value) = line.split_once('=')?;
        matches!(key.trim(), "target-dir" | "build.target-dir").then_some(value)
    })?;
    Some(folder.parent()?.join(value.split(['"', '\'']).nth(1)?))
}
