use std::fmt;

use serde::{Deserialize, Serialize};

use crate::SnapshotId;

/// Something about a run that its status does not say, and that its owner should look at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caveat {
    pub(crate) kind: CaveatKind,
    pub(crate) round: u32,
    pub(crate) text: String,
    pub(crate) snapshot: Option<SnapshotId>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_copy: bool,
}

/// What a [`Caveat`] is about. A report lists them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CaveatKind {
    /// Something is gone from the workspace, and the run has no copy of it.
    Lost,
    /// The run verifies less than its user may think.
    WeakProof,
    /// The run's git branch lacks some of its work.
    NotOnBranch,
    /// A restore had to leave a path as it was.
    NotRestored,
    /// A restore took something out of the workspace, and saved it.
    SetAside,
    /// Someone else's changes joined the work.
    Adopted,
    /// A path that snapshots do not hold has changed, so no diff shows how.
    Unheld,
}

impl Caveat {
    /// What it is about.
    pub fn kind(&self) -> CaveatKind {
        self.kind
    }

    /// The round in which it last happened. 0 is the start.
    pub fn round(&self) -> u32 {
        self.round
    }

    /// What happened, in words.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether it is about an [unheld](CaveatKind::Unheld) path of which an earlier copy is kept.
    pub fn has_copy(&self) -> bool {
        self.has_copy
    }

    /// The snapshot that holds what was taken out of the workspace.
    pub fn snapshot(&self) -> Option<&SnapshotId> {
        self.snapshot.as_ref()
    }
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = match self.kind {
            CaveatKind::Lost => "Lost",
            CaveatKind::WeakProof => "Weak proof",
            CaveatKind::NotOnBranch => "Not on the branch",
            CaveatKind::NotRestored => "Not restored",
            CaveatKind::SetAside => "Set aside",
            CaveatKind::Adopted => "Adopted",
            CaveatKind::Unheld => "Changed outside the snapshots",
        };
        match self.round {
            0 => write!(f, "{title}: {}", self.text),
            round => write!(f, "{title}, in round {round}: {}", self.text),
        }
    }
}
