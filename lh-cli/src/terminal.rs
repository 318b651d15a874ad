//! Everything that `lh` prints goes through here.

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::time::Duration;

use longhorizon::Result;

/// Prints progress. A closed stderr must not end a run, so a failure is ignored.
pub(crate) fn note(text: impl Display) {
    status("");
    let _ = writeln!(std::io::stderr(), "{}", harmless(&text.to_string()));
}

/// Whether stderr is a terminal on which a line can be rewritten.
pub(crate) fn is_live() -> bool {
    std::io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// Shows a line that the next one replaces, if stderr is a terminal.
pub(crate) fn status(text: &str) {
    if is_live() {
        let _ = write!(std::io::stderr(), "\r\x1b[K{}\r", harmless(text));
    }
}

/// Asks for a yes. With nobody at a terminal, the answer is no.
pub(crate) fn confirm(question: &str) -> bool {
    let mut answer = String::new();
    std::io::stdin().is_terminal()
        && std::io::stderr().is_terminal()
        && write!(std::io::stderr(), "{} [y/N] ", harmless(question)).is_ok()
        && std::io::stdin().read_line(&mut answer).is_ok()
        && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

/// A time as `H:MM:SS`.
pub(crate) fn clock(time: Duration) -> String {
    let seconds = time.as_secs();
    format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

/// Prints a command's result. A reader that has left, as `head` does, is no error.
pub(crate) fn result(text: &str) -> Result<()> {
    let mut stdout = std::io::stdout();
    let text = text.strip_suffix('\n').unwrap_or(text);
    let written = if stdout.is_terminal() {
        writeln!(stdout, "{}", harmless(text))
    } else {
        writeln!(stdout, "{text}")
    };
    match written {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Drops control characters, so that an agent's text cannot steer the terminal.
fn harmless(text: &str) -> String {
    text.chars().filter(|letter| !letter.is_control() || matches!(letter, '\n' | '\t')).collect()
}
