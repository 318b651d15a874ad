//! Whether commands may write to `/tmp` itself, which Java and many scripts do whatever `TMPDIR` says.
//!
//! Landlock cannot open a folder and keep a part of it closed. So when the run's state lies in
//! `/tmp`, either a read-only mount guards it or `/tmp` stays closed.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::Local;
use super::namespace::{Mount, Namespace};
use super::route::resolve;

pub(super) fn folder() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| resolve(Path::new("/tmp")));
    &FOLDER
}

impl Local {
    pub(super) fn opens_shared_temp(&self, workspace: &Path) -> bool {
        // Landlock would not let a command read back what it makes beside a hidden path.
        if self.paths.hidden.iter().any(|hidden| hidden.starts_with(folder())) {
            return false;
        }
        match &self.paths.state {
            // The host has not said where its state is, and it may well lie beside the workspace.
            None => !workspace.starts_with(folder()),
            Some(state) if !state.starts_with(folder()) => true,
            Some(_) => self.guarded_in_temp().is_some() && self.can_guard(),
        }
    }

    /// The entry of `/tmp` that holds the state, and that commands get to see read-only.
    pub(super) fn guarded_in_temp(&self) -> Option<PathBuf> {
        let inside = self.paths.state.as_ref()?.strip_prefix(folder()).ok()?;
        Some(folder().join(inside.iter().next()?))
    }

    fn can_guard(&self) -> bool {
        *self.probes.can_guard.get_or_init(|| {
            let source = folder().to_owned();
            let mount = Mount::Bind { target: source.clone(), source, is_read_only: true };
            Namespace::create(None, &[mount]).is_ok()
        })
    }
}
