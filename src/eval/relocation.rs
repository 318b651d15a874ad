//! Rewrites the fixed paths of a task that was written for a container.

use std::path::Path;

use crate::{Error, Result};

/// Folders such as `/app`, each with the folder that stands in for it.
#[derive(Clone, Debug, Default)]
pub(super) struct Relocation {
    moves: Vec<(String, String)>,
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
        self.moves.push((from.to_owned(), to.to_owned()));
        Ok(self)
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
            let is_here = |(from, _): &&(String, String)| {
                let rest = text[at..].strip_prefix(from.as_str());
                rest.is_some_and(|rest| !continues_a_name(rest))
            };
            if let Some((from, to)) = self.moves.iter().find(is_here) {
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
