//! What the sandbox will mean for a run on this machine, worked out before anything is spent.

use std::path::{Path, PathBuf};

use crate::{Home, IntegrityMode, Result, Settings};

impl Settings {
    /// Says in a sentence how an auditor's commands are kept from changing `folder`.
    pub fn auditor_confinement(&self, folder: impl AsRef<Path>, home: &Home) -> String {
        if self.read_only_auditor {
            return "The auditor's commands only read the workspace, so most test tools will fail"
                .to_owned();
        }
        let folder = folder.as_ref();
        match home.environment(self.environment(folder)).why_no_overlay(folder) {
            None => "The auditor's commands run in a throwaway overlay of the workspace".to_owned(),
            Some(why) => format!(
                "The auditor's commands write to the workspace, and but for ignored files that is \
                 undone afterwards (no overlay: {why})"
            ),
        }
    }

    /// What the work in `folder` is likely to need and will not get, such as a write that will be
    /// denied, each with its reason or cure.
    pub fn sandbox_warnings(&self, folder: impl AsRef<Path>, home: &Home) -> Vec<String> {
        let folder = folder.as_ref();
        let local = home.environment(self.environment(folder));
        let mut warnings = Vec::new();
        for variable in ["VIRTUAL_ENV", "CONDA_PREFIX"] {
            let Some(active) = std::env::var_os(variable).map(PathBuf::from) else { continue };
            if active.is_dir() && !local.opens(&active, folder) {
                warnings.push(format!(
                    "the active Python environment is outside the workspace, so installing into it \
                     will be denied: adding {} to `writable` allows it",
                    active.display()
                ));
            }
        }
        if !local.opens_tmp(folder) {
            warnings.push(
                "commands may write to $TMPDIR but not to /tmp itself, which holds the run's state \
                 or a hidden path: set LH_HOME to a folder elsewhere, or move that path"
                    .to_owned(),
            );
        }
        if (self.works_in_branches() || self.remedies.integrity != IntegrityMode::Off)
            && let Some(why) = local.why_plain_copies(folder)
        {
            warnings.push(format!(
                "copies of the workspace have no .git and none of the folders above it, so a check \
                 that needs those will fail in them (no overlay: {why})"
            ));
        }
        warnings
    }

    fn works_in_branches(&self) -> bool {
        [self.remedies.best_of, self.remedies.parallel].into_iter().flatten().any(|count| count > 1)
    }

    /// Checks that the remedies which work in copies of `folder` would test those copies.
    ///
    /// # Errors
    /// With [`Invalid`](crate::ErrorKind::Invalid), if a check would test the workspace itself.
    pub fn check_copies(&self, folder: impl AsRef<Path>, home: &Home) -> Result<()> {
        let folder = folder.as_ref();
        let local = home.environment(self.environment(folder));
        let remedies = &self.remedies;
        if self.works_in_branches() {
            let checked = local.check_copies(folder, &self.check);
            checked.map_err(|error| error.context("`best_of` and `parallel` cannot work here"))?;
        }
        if remedies.integrity != IntegrityMode::Off {
            let own = remedies.test_command.as_slice();
            let checked =
                local.check_copies(folder, if own.is_empty() { &self.check } else { own });
            checked.map_err(|error| error.context("the integrity check cannot work here"))?;
        }
        Ok(())
    }
}
