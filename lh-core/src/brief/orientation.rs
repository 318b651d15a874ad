//! What a role is told of its surroundings, so that it need not spend turns on finding them out.

use std::fmt::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::writing::{fenced, list};
use crate::{Role, untrusted};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Orientation {
    pub(crate) powers: Powers,
    /// The git state, the instruction files and the map. Names are anyone's text, so it is fenced.
    pub(crate) at_start: Arc<str>,
    pub(crate) changes: Changes,
    /// Git's HEAD, if it has moved since the start.
    pub(crate) head: Option<String>,
}

/// The paths that the run has changed, in words.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Changes {
    pub(crate) first_few: Arc<str>,
    /// The rest are not counted, since a count would differ in most rounds.
    pub(crate) has_more: bool,
}

/// What a call may do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Powers {
    /// Whether its commands may write to the workspace.
    pub(crate) may_write: bool,
    /// The folders outside it that they may write to. The first is for scratch files.
    pub(crate) writable: Vec<String>,
    pub(crate) time_limit: Duration,
    pub(crate) is_in_git: bool,
}

impl Orientation {
    /// The part that stays the same from call to call.
    pub(super) fn write_lasting(&self, out: &mut dyn Write, role: Role) -> fmt::Result {
        list(out, "Workspace", self.powers.lines(role))?;
        if !self.at_start.is_empty() {
            writeln!(out, "\nAt the start:\n{}", untrusted(&self.at_start))?;
        }
        Ok(())
    }

    /// A full list of changed paths seldom differs from the last, so it can come before the facts.
    pub(super) fn write_steady_changes(&self, out: &mut dyn Write) -> fmt::Result {
        if !self.changes.has_more {
            return Ok(());
        }
        fenced(out, "Changed since the start", &format!("{} and more", self.changes.first_few))
    }

    /// The part that may differ in every round.
    pub(super) fn write_passing_changes(&self, out: &mut dyn Write) -> fmt::Result {
        if !self.changes.has_more {
            fenced(out, "Changed since the start", &self.changes.first_few)?;
        }
        list(out, "Git", self.head.iter().map(|head| format!("Git's HEAD is now {head}")))
    }
}

impl Powers {
    fn lines(&self, role: Role) -> Vec<String> {
        let limit = humantime::format_duration(self.time_limit);
        let mut lines = vec![match role {
            Role::Executor => format!("You may change the workspace, and have {limit}."),
            Role::Auditor if self.may_write => format!(
                "You have {limit}. Tests and builds may write to the workspace, but altering or deleting one of its files voids your verdict."
            ),
            Role::Auditor => format!("You only read the workspace, and have {limit}."),
            _ => format!("You only read the workspace. You have {limit}, and so has each step."),
        }];
        if let Some((scratch, others)) = self.writable.split_first() {
            let mut line = format!("Scratch files go in `{scratch}`.");
            if !others.is_empty() {
                line += &format!(" Also writable: `{}`.", others.join("`, `"));
            }
            lines.push(line);
        }
        if self.is_in_git {
            let about_commits = match role {
                Role::Executor => {
                    "Do not commit, stash or switch branches unless the goal or your step says to."
                }
                Role::Auditor => "Do not commit, stash or switch branches.",
                _ => "The work stays uncommitted unless the goal says to commit.",
            };
            lines.push(about_commits.to_owned());
        }
        lines
    }
}
