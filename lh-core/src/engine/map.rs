//! Draws a small map of a workspace: its top, and the folders nearest to that.

use std::collections::VecDeque;
use std::path::Path;

use crate::{SnapshotId, ToolFolder, Workspace, excerpt};

const MAX_MAP_BYTES: usize = 900;
const MAX_TOP_BYTES: usize = 400;
const MAX_FOLDER_BYTES: usize = 160;
const MAX_NAME_BYTES: usize = 60;
/// How many folders are read. Those that the map has no room for may still hold instructions.
const MAX_FOLDERS: usize = 30;
const MAX_NAMED: usize = 6;

/// Files that tell an agent how to work in a project, in lower case.
const INSTRUCTION_FILES: [&str; 9] = [
    ".clinerules",
    ".cursorrules",
    ".windsurfrules",
    "agents.md",
    "claude.md",
    "contributing.md",
    "copilot-instructions.md",
    "gemini.md",
    "qwen.md",
];

/// A line for the instruction files, one for ignored dependencies and builds, and one for each folder.
pub(super) async fn draw(workspace: &dyn Workspace, snapshot: &SnapshotId) -> Vec<String> {
    let mut instructions = Vec::new();
    let mut folder_lines = Vec::new();
    let mut room = MAX_MAP_BYTES;
    let mut waiting = VecDeque::from([String::new()]);
    for _ in 0..MAX_FOLDERS {
        let Some(folder) = waiting.pop_front() else { break };
        let names = workspace.names_in(snapshot, Path::new(&folder)).await.unwrap_or_default();
        for name in &names {
            if INSTRUCTION_FILES.iter().any(|known| name.eq_ignore_ascii_case(known)) {
                instructions.push(format!("{folder}{name}"));
            }
            if is_worth_opening(name) && waiting.len() < MAX_FOLDERS {
                waiting.push_back(format!("{folder}{name}"));
            }
        }
        if names.is_empty() || folder.starts_with('.') {
            continue;
        }
        let line = folder_line(&folder, names);
        if line.len() <= room {
            room -= line.len();
            folder_lines.push(line);
        }
    }

    let mut lines = Vec::new();
    lines.extend(named("Instruction files", &instructions));
    lines.extend(named("Ignored, and present", &tool_folders(workspace).await));
    lines.extend(folder_lines);
    lines
}

/// Hidden folders hold tools' settings, but `.github` may hold instructions too.
fn is_worth_opening(name: &str) -> bool {
    let Some(folder) = name.strip_suffix('/') else { return false };
    let is_tools = matches!(
        ToolFolder::named(folder.as_ref()),
        Some(ToolFolder::Cache | ToolFolder::Dependencies)
    );
    folder == ".github" || !(folder.starts_with('.') || is_tools)
}

fn folder_line(folder: &str, mut names: Vec<String>) -> String {
    // Where not all fit, folders tell the most, and hidden names the least.
    names.sort_by_key(|name| (name.starts_with('.'), !name.ends_with('/')));
    let (title, max_bytes) = match folder {
        "" => ("./".to_owned(), MAX_TOP_BYTES),
        _ => (one_line(folder), MAX_FOLDER_BYTES),
    };
    let mut line = format!("{title}:");
    for (shown, name) in names.iter().enumerate() {
        let name = one_line(name);
        if line.len() + name.len() > max_bytes {
            line += &format!(" ({} more)", names.len() - shown);
            break;
        }
        line += &format!(" {name}");
    }
    line
}

/// The installed dependencies and build output, so that nobody installs or builds them afresh.
async fn tool_folders(workspace: &dyn Workspace) -> Vec<String> {
    let mut folders = Vec::new();
    for path in workspace.left_out().await.unwrap_or_default() {
        let kind = path.file_name().and_then(ToolFolder::named);
        if matches!(kind, Some(ToolFolder::Dependencies | ToolFolder::Output)) {
            folders.push(format!("{}/", path.display()));
        }
    }
    folders.sort_by_key(String::len);
    folders
}

fn named(title: &str, paths: &[String]) -> Option<String> {
    let shown: Vec<String> = paths.iter().take(MAX_NAMED).map(|path| one_line(path)).collect();
    match paths.len() - shown.len() {
        _ if shown.is_empty() => None,
        0 => Some(format!("{title}: {}", shown.join(" "))),
        more => Some(format!("{title}: {} ({more} more)", shown.join(" "))),
    }
}

/// Quotes a name that could otherwise pass for two, or for a line of the map.
fn one_line(name: &str) -> String {
    let name = excerpt(name, MAX_NAME_BYTES);
    if name.contains(|letter: char| letter.is_whitespace() || letter.is_control()) {
        return format!("{name:?}");
    }
    name.into_owned()
}
