//! A journal on disk: one line of JSON per change.

use std::fs;
use std::path::Path;

use lh_core::{Error, ErrorKind, Result, RunId, SnapshotId};
use serde::{Deserialize, Serialize};

use super::disk::Doing;
use super::held::StoredSets;
use super::marks::Keep;
use super::omission::{AnyPath, Omission};
use super::rules::RuleFile;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Line {
    /// The lines above are a copy of this parent's.
    Fork(RunId),
    Scan(Scanned),
    /// A restore replaced what this snapshot holds.
    Saved(SnapshotId),
    /// Less is kept of these snapshots, after which the run's later ones add `bytes` to its first.
    Expired {
        snapshots: Vec<(SnapshotId, Keep)>,
        bytes: u64,
    },
    /// The only line of a collected run: the snapshots that it had.
    Collected(Vec<SnapshotId>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Scanned {
    pub(super) snapshot: SnapshotId,
    /// Present for a run's first scan.
    pub(super) start: Option<Start>,
    /// The size of the objects that differ from the previous snapshot's.
    #[serde(default)]
    pub(super) bytes: u64,
    /// Paths that the previous snapshot held. With the latest snapshot, these lists give every
    /// path once held, so no earlier snapshot has to be kept.
    pub(super) gone: Vec<AnyPath>,
    pub(super) left_out: Vec<(AnyPath, Omission)>,
    pub(super) no_longer_left_out: Vec<AnyPath>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Start {
    pub(super) rules: Vec<RuleFile>,
    #[serde(flatten)]
    pub(super) held: StoredSets,
    /// The folders in which less than the whole of the held sets applied.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) narrowed: Vec<AnyPath>,
}

impl Line {
    pub(super) fn encode(&self) -> Result<Vec<u8>> {
        let mut bytes = serde_json::to_vec(self)?;
        bytes.push(b'\n');
        Ok(bytes)
    }
}

/// Applies each whole line and returns them all. A crash may leave part of another after them.
pub(super) fn replay(path: &Path, mut apply: impl FnMut(Line) -> Result<()>) -> Result<Vec<u8>> {
    let mut bytes = fs::read(path).doing("read", path)?;
    bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
    for (index, line) in bytes.split_inclusive(|byte| *byte == b'\n').enumerate() {
        if let Err(error) = serde_json::from_slice(line).map_err(Error::from).and_then(&mut apply) {
            let (file, number) = (path.display(), index + 1);
            let message = format!("line {number} of {file} is damaged: {error}; start a new run");
            return Err(Error::new(ErrorKind::Corrupt, message));
        }
    }
    Ok(bytes)
}
