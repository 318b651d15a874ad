//! Keeps what was said as a run began, for whoever looks at it in the morning.

use std::fs::{self, DirBuilder};
use std::io::ErrorKind::NotFound;
use std::os::unix::fs::DirBuilderExt;

use crate::{Home, Result, RunId};

const FILE: &str = "warnings";
/// Between warnings, each of which may have several lines.
const SEPARATOR: &str = "\0";

impl Home {
    /// Adds to a run's [warnings](Self::warnings). [`gc`](Self::gc) frees them with the run.
    pub fn keep_warnings(&self, run: &RunId, more: &[String]) -> Result<()> {
        if more.is_empty() {
            return Ok(());
        }
        let mut all = self.warnings(run)?;
        for warning in more {
            if !all.contains(warning) {
                all.push(warning.clone());
            }
        }
        let folder = self.log_folder(run);
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        Ok(fs::write(folder.join(FILE), all.join(SEPARATOR))?)
    }

    /// The warnings that were kept as a run began or was resumed on this machine.
    pub fn warnings(&self, run: &RunId) -> Result<Vec<String>> {
        match fs::read_to_string(self.log_folder(run).join(FILE)) {
            Err(error) if error.kind() == NotFound => Ok(Vec::new()),
            kept => Ok(kept?.split_terminator(SEPARATOR).map(str::to_owned).collect()),
        }
    }
}
