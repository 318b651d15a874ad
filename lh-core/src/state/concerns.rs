//! What a run's owner should look at before they rely on its verdicts.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::State;
use crate::{Basis, Source, name_requirements};

/// Something about a run's result that no verdict failed, and that its owner should look at.
///
/// What happened to the workspace is in the [caveats](State::caveats).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Concern {
    kind: ConcernKind,
    text: String,
}

/// What a [`Concern`] is about. They are listed in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ConcernKind {
    /// A requirement is the planner's guess.
    Assumption,
    /// A verifier found a fault that failed nothing, and none has called it mended.
    MinorDefect,
    /// A check failed and then passed, on the same files.
    FlakyCheck,
    /// Requirements are covered only by the verdict on the whole goal.
    NoOwnEvidence,
}

impl Concern {
    /// What it is about.
    pub fn kind(&self) -> ConcernKind {
        self.kind
    }

    /// The particulars, in words.
    pub fn text(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for Concern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = match self.kind {
            ConcernKind::Assumption => "Assumption",
            ConcernKind::MinorDefect => "Minor defect",
            ConcernKind::FlakyCheck => "Flaky check",
            ConcernKind::NoOwnEvidence => "No evidence of its own",
        };
        write!(f, "{title}: {}", self.text)
    }
}

impl State {
    /// The assumptions, open minor defects, flaky checks, and requirements with no evidence of their own.
    pub fn concerns(&self) -> Vec<Concern> {
        let mut all = Vec::new();
        let mut add = |kind, text| all.push(Concern { kind, text });
        for it in self.contract().requirements() {
            if it.source() == Source::Assumption {
                add(ConcernKind::Assumption, format!("R{}: {}", it.number(), it.text()));
            }
        }
        for defect in self.audits.minor_defects() {
            add(ConcernKind::MinorDefect, format!("{} (round {})", defect.text(), defect.round()));
        }
        let dropped = self.audits.dropped_defects();
        if dropped > 0 {
            add(ConcernKind::MinorDefect, format!("{dropped} earlier ones are in the run's log"));
        }
        for (command, round) in self.caveats.flaky_checks() {
            let when = if *round == 0 { "the start".to_owned() } else { format!("round {round}") };
            add(ConcernKind::FlakyCheck, format!("`{command}` failed and then passed ({when})"));
        }
        let standings = self.standings();
        let uncovered = standings.iter().filter(|it| it.basis() == Some(Basis::Goal));
        let uncovered = name_requirements(uncovered.filter_map(|it| it.number()));
        if !uncovered.is_empty() {
            let text = format!("only the verdict on the whole goal covers {uncovered}");
            add(ConcernKind::NoOwnEvidence, text);
        }
        all
    }
}
