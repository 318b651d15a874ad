//! Recognises a write that the sandbox denied, to say what would allow it.

use lh_core::{Access, Exit, excerpt};

/// Starts the line that is added to a confined command's stderr when it seems to have been denied
/// a write. A host can show that line to its user.
pub const DENIED_WRITE_PREFIX: &str = "[sandbox] ";

const MAX_QUOTED_BYTES: usize = 200;
/// The shell's exit code for a program that it may not run.
const NOT_EXECUTABLE: Exit = Exit::Code(126);
const SIGNS: [&str; 4] =
    ["Permission denied", "permission denied", "EACCES", "AccessDeniedException"];

/// The line to show, if a confined command's output speaks of a denial. It decides nothing.
pub(crate) fn hint(access: Access, exit: Exit, stdout: &str, stderr: &str) -> Option<String> {
    let line = match exit {
        NOT_EXECUTABLE => None,
        // The stdout of a command that succeeded is more likely some file that it showed.
        Exit::Code(0) => denial(stderr),
        _ => denial(stderr).or_else(|| denial(stdout)),
    }?;
    let role = if access == Access::ReadOnly { " This role only reads the workspace." } else { "" };
    Some(format!(
        "{DENIED_WRITE_PREFIX}A write seems to have been denied ({}).{role} \
         If it is needed, `--writable DIR` or `--no-sandbox` allows it.",
        excerpt(line.trim(), MAX_QUOTED_BYTES)
    ))
}

fn denial(text: &str) -> Option<&str> {
    let sign = SIGNS.iter().find(|sign| text.contains(**sign))?;
    text.lines().find(|line| line.contains(sign) && !line.contains("(publickey"))
}
