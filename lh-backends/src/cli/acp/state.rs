//! The folders in which known programs keep their own state, and without which they do not start.

use std::fs;
use std::path::PathBuf;

use lh_core::{CallContext, Error, Result};

/// The environment is asked, since its variables need not be this process's.
const PRINT_OPENCODE_FOLDERS: &str = r#"[ -z "$HOME" ] || printf '%s/opencode\n' \
    "${XDG_DATA_HOME:-$HOME/.local/share}" "${XDG_STATE_HOME:-$HOME/.local/state}" \
    "${XDG_CACHE_HOME:-$HOME/.cache}" "${XDG_CONFIG_HOME:-$HOME/.config}""#;

/// Creates the folders of the program that `script` runs, if it is a known one.
pub(super) async fn folders(cx: &CallContext, script: &str) -> Result<Vec<PathBuf>> {
    if !script.split_whitespace().any(is_opencode) {
        return Ok(Vec::new());
    }
    let printed = cx.environment()?.run(cx.shell(PRINT_OPENCODE_FOLDERS)).await?;
    let folders = printed.stdout().lines().map(PathBuf::from).filter(|it| it.is_absolute());
    folders
        .map(|folder| match fs::create_dir_all(&folder) {
            Ok(()) => Ok(folder),
            Err(error) => Err(Error::invalid(format!(
                "cannot create the agent's state folder {}: {error}. Check that path",
                folder.display()
            ))),
        })
        .collect()
}

/// Its program by any path, or its npm package at any version.
fn is_opencode(word: &str) -> bool {
    let name = word.trim_matches(['"', '\'']).rsplit('/').next().unwrap_or_default();
    matches!(name.split('@').next(), Some("opencode" | "opencode-ai"))
}
