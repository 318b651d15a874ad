//! Everything that `lh` prints goes through here.

use std::fmt::Display;
use std::io::{IsTerminal, Write};

use longhorizon::Result;

/// Prints progress. A closed stderr must not end a run, so a failure is ignored.
pub(crate) fn note(text: impl Display) {
    let _ = writeln!(std::io::stderr(), "{}", harmless(&text.to_string()));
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
