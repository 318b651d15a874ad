//! Everything that `lh` prints goes through here.

use std::fmt::Display;
use std::io::{IsTerminal, Write};

use std::time::Duration;

use longhorizon::{Notice, Outcome, Result, Status};
use rustix::fs::FileType;
use rustix::io::Errno;
use rustix::process::getpgrp;
use rustix::termios::tcgetpgrp;

use super::advice::with_flags;

/// Prints progress. A closed stderr must not end a run, so a failure is ignored.
pub(crate) fn note(text: impl Display) {
    write_note(harmless(&text.to_string()));
}

/// Prints what the library says is wrong, with `lh`'s flags in its advice.
pub(crate) fn advise(text: impl Display) {
    note(with_flags(&text.to_string()));
}

pub(crate) fn warn(text: impl Display) {
    advise(format_args!("warning: {text}"));
}

pub(crate) fn notify(notice: &Notice) {
    if notice.is_warning() { warn(notice) } else { advise(notice) }
}

/// In one write, since stderr has no buffer.
fn write_note(line: String) {
    status("");
    let _ = std::io::stderr().write_all((line + "\n").as_bytes());
}

/// A colour for a line of ours.
#[derive(Clone, Copy)]
pub(crate) enum Tone {
    Heading = 1,
    Bad = 31,
    Good = 32,
    Open = 33,
}

impl Tone {
    pub(crate) fn of_status(status: Status) -> Self {
        match status {
            Status::Complete => Self::Good,
            Status::Unverified | Status::Waiting | Status::Paused => Self::Open,
            _ => Self::Bad,
        }
    }

    pub(crate) fn of_outcome(outcome: Outcome) -> Self {
        if outcome == Outcome::Pass { Self::Good } else { Self::Bad }
    }

    fn paint(self, text: &str, is_terminal: bool) -> String {
        let is_wanted = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        if is_terminal && is_wanted && !is_dumb() {
            format!("\x1b[{}m{}\x1b[0m", self as u8, harmless(text))
        } else {
            harmless(text)
        }
    }
}

/// As [`note`], in colour on a terminal.
pub(crate) fn note_in(tone: Tone, text: impl Display) {
    write_note(tone.paint(&text.to_string(), is_live()));
}

fn is_dumb() -> bool {
    std::env::var_os("TERM").is_some_and(|term| term == "dumb")
}

/// Whether a person can be asked.
pub(crate) fn is_attended() -> bool {
    let is_in_front = || tcgetpgrp(std::io::stdin()).map_or(true, |group| group == getpgrp());
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal() && is_in_front()
}

/// Whether stderr is a terminal on which a line can be rewritten.
pub(crate) fn is_live() -> bool {
    std::io::stderr().is_terminal() && !is_dumb()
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
    is_attended()
        && write!(std::io::stderr(), "{} [y/N] ", harmless(question)).is_ok()
        && std::io::stdin().read_line(&mut answer).is_ok()
        && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

/// A detail, set in under the line that it belongs to.
pub(crate) fn indented(text: impl Display) -> String {
    format!("    {}", text.to_string().replace('\n', "\n      "))
}

/// A time as `H:MM:SS`.
pub(crate) fn clock(time: Duration) -> String {
    let seconds = time.as_secs();
    format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

/// Prints a command's result.
pub(crate) fn result(text: &str) -> Result<()> {
    print(&harmless(text)).map(drop)
}

/// Prints a line of a result, and tells whether anyone still reads.
pub(crate) fn line(tone: Option<Tone>, text: &str) -> Result<bool> {
    let is_terminal = std::io::stdout().is_terminal();
    print(&tone.map_or_else(|| harmless(text), |tone| tone.paint(text, is_terminal)))
}

/// Prints a result that a program may need byte for byte, such as a patch.
pub(crate) fn exact_result(text: &str) -> Result<()> {
    if std::io::stdout().is_terminal() { result(text) } else { print(text).map(drop) }
}

/// A reader that has left, as `head` does, is no error. Nor is a terminal that has been closed.
fn print(text: &str) -> Result<bool> {
    match writeln!(std::io::stdout(), "{}", text.strip_suffix('\n').unwrap_or(text)) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) if Errno::from_io_error(&error) == Some(Errno::IO) && is_device() => Ok(false),
        written => Ok(written.map(|()| true)?),
    }
}

fn is_device() -> bool {
    let mode = rustix::fs::fstat(std::io::stdout()).map(|status| status.st_mode);
    mode.is_ok_and(|mode| FileType::from_raw_mode(mode).is_char_device())
}

/// Drops control characters, so that an agent's text cannot steer the terminal.
fn harmless(text: &str) -> String {
    text.chars().filter(|letter| !letter.is_control() || matches!(letter, '\n' | '\t')).collect()
}
