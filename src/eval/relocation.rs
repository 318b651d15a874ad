//! Rewrites the fixed paths of a task that was written for a container.

use std::path::Path;

use crate::{Error, Result};

/// Folders such as `/app`, each with the folder that stands in for it.
#[derive(Clone, Debug, Default)]
pub(super) struct Relocation {
    moves: Vec<Move>,
}

#[derive(Clone, Debug)]
struct Move {
    from: String,
    to: String,
    /// If these are known, a path into the folder must lead to one of them.
    entries: Option<Vec<String>>,
}

impl Move {
    fn is_at_start_of(&self, text: &str) -> bool {
        let Some(rest) = text.strip_prefix(&self.from).filter(|rest| !continues_a_name(rest))
        else {
            return false;
        };
        match (&self.entries, rest.strip_prefix('/')) {
            (Some(entries), Some(inside)) if continues_a_name(inside) => {
                // A glob or a variable may complete the name.
                let start = inside.split(|it: char| !is_in_name(it) && it != '.').next();
                let start = start.unwrap_or_default().trim_end_matches('.');
                entries.iter().any(|entry| entry.starts_with(start))
            }
            _ => true,
        }
    }
}

impl Relocation {
    /// # Errors
    /// If a script would need quotes around `to`, since it has none around `from`.
    pub(super) fn with(mut self, from: &str, to: &Path) -> Result<Self> {
        let is_plain = |letter: char| is_in_name(letter) || "/.+@".contains(letter);
        let Some(to) = to.to_str().filter(|to| to.chars().all(is_plain)) else {
            return Err(Error::invalid(format!(
                "{} cannot stand in for {from} in a script: keep the results in a folder with no spaces or quotes in its path",
                to.display()
            )));
        };
        self.moves.push(Move { from: from.to_owned(), to: to.to_owned(), entries: None });
        Ok(self)
    }

    /// As [`with`](Self::with), for a folder that holds only `entries`.
    pub(super) fn with_only(self, from: &str, to: &Path, entries: Vec<String>) -> Result<Self> {
        let mut paths = self.with(from, to)?;
        if let Some(last) = paths.moves.last_mut() {
            last.entries = Some(entries);
        }
        Ok(paths)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.moves.is_empty()
    }

    /// `/app` and `/app/x` are moved. `/apple`, `./app` and `http://host/app` are not.
    pub(super) fn apply(&self, text: &str) -> String {
        let mut moved = String::with_capacity(text.len());
        let mut copied = 0;
        for (at, _) in text.match_indices('/') {
            if at < copied || continues_a_path(&text[..at]) {
                continue;
            }
            if let Some(Move { from, to, .. }) =
                self.moves.iter().find(|it| it.is_at_start_of(&text[at..]))
            {
                moved += &text[copied..at];
                moved += to;
                copied = at + from.len();
            }
        }
        moved + &text[copied..]
    }
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_' || letter == '-'
}

fn continues_a_path(before: &str) -> bool {
    // As in `${FOLDER:-/app}` and `sqlite:////app/x.db`.
    if before.ends_with(":-") || before.ends_with("//") {
        return false;
    }
    before.ends_with(|letter: char| letter.is_ascii_alphanumeric() || "_-.~})*<".contains(letter))
}

/// A full stop goes on with a name in `/app.js`, and ends a sentence in `Work in /app.`
fn continues_a_name(after: &str) -> bool {
    let after = after.strip_prefix('.').unwrap_or(after);
    after.starts_with(|letter: char| letter.is_ascii() && is_in_name(letter))
}
