//! Recognises a write that the sandbox denied, to say what would allow it.

use std::sync::atomic::Ordering;

use lh_core::{Access, Activity, CallContext, Command, Exit, excerpt};

use super::group::Shared;

/// Starts the line that is added to a confined command's stderr when it seems to have been denied
/// a write. A host can show that line to its user.
pub const DENIED_WRITE_PREFIX: &str = "[sandbox] ";

const MAX_QUOTED_BYTES: usize = 200;
/// The shell's exit code for a program that it may not run.
pub(crate) const NOT_EXECUTABLE: Exit = Exit::Code(126);
const DENIALS: [&str; 7] = [
    "Permission denied",
    "permission denied",
    "EACCES",
    "AccessDeniedException",
    "Read-only file system",
    "read-only file system",
    "EROFS",
];
/// An overlay cannot rename a folder that the real workspace has, nor write to another group's file.
const OVERLAY_LIMITS: [&str; 4] =
    ["cross-device link", "EXDEV", "too large for defined data type", "EOVERFLOW"];
const REMEDY: &str = "`--writable DIR` or `--no-sandbox` allows it";

/// The line to show, if a confined command's output speaks of a denial. It decides nothing.
pub(crate) fn hint(access: Access, exit: Exit, stdout: &str, stderr: &str) -> Option<String> {
    let line = match exit {
        NOT_EXECUTABLE => None,
        // The stdout of a command that succeeded is more likely some file that it showed.
        Exit::Code(0) => line_with(&DENIALS, stderr),
        _ => line_with(&DENIALS, stderr).or_else(|| line_with(&DENIALS, stdout)),
    }?;
    Some(hint_about(line, access))
}

fn hint_about(line: &str, access: Access) -> String {
    let role = if access == Access::ReadOnly { " This role only reads the workspace." } else { "" };
    format!(
        "{DENIED_WRITE_PREFIX}A write seems to have been denied ({}).{role} If it is needed, {REMEDY}.",
        excerpt(line.trim(), MAX_QUOTED_BYTES)
    )
}

/// What an executor is told beforehand. Nothing can be added to the output of an outside agent's tools.
pub(crate) fn forewarning(cx: &CallContext) -> &'static str {
    if !is_confined(cx) {
        return "";
    }
    "\nA sandbox denies most writes outside the workspace and $TMPDIR. If you need one, say so: the \
     user can allow it with `--writable DIR`.\n"
}

/// Reads what an outside agent or one of its tools printed. If that speaks of a denial, the user
/// is told, and so are the roles that come next.
pub(crate) fn explain(cx: &CallContext, printed: &str) {
    let shared = cx.commands().kept::<Shared>();
    note_obstacle(&shared, printed);
    let Some(line) = line_with(&DENIALS, printed) else { return };
    if !is_confined(cx) {
        return;
    }
    cx.report(Activity::Notice(hint_about(line, cx.command_access())));
    let is_first = !shared.has_told_of_denial.swap(true, Ordering::Relaxed);
    if is_first && cx.command_access() == Access::ReadWrite {
        // The agent's own words stay out of this, because roles trust what the engine tells them.
        cx.note_for_roles(&format!(
            "The sandbox seems to have denied the {} a write. Only the user can change that: {REMEDY}.",
            cx.role()
        ));
    }
}

/// Remembers a sign that a command failed because it ran in an overlay.
pub(super) fn look_for_obstacle(command: &Command, stdout: &str, stderr: &str) {
    if command.is_throwaway() {
        let shared = Shared::of(command);
        note_obstacle(&shared, stderr);
        note_obstacle(&shared, stdout);
    }
}

fn note_obstacle(shared: &Shared, printed: &str) {
    if shared.mounted_overlay().is_some()
        && let Some(line) = line_with(&OVERLAY_LIMITS, printed)
    {
        let _ = shared.obstacle.set(excerpt(line.trim(), MAX_QUOTED_BYTES).into_owned());
    }
}

pub(crate) fn is_confined(cx: &CallContext) -> bool {
    matches!((cx.environment(), cx.folder()), (Ok(it), Ok(folder)) if it.confines(folder))
}

fn line_with<'a>(signs: &[&str], text: &'a str) -> Option<&'a str> {
    let sign = signs.iter().find(|sign| text.contains(**sign))?;
    // The one is ssh's refusal, and the other is Node's word for a program that is not executable.
    let is_of_write = |line: &str| !line.contains("(publickey") && !line.contains("spawn ");
    text.lines().find(|line| line.contains(sign) && is_of_write(line))
}
