//! What the commands of one group share: a temporary folder, and an overlay or a copy's fittings.

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use lh_core::{Command, Error, Result, RunId};

use super::Local;
use super::copies::Fittings;
use super::launch::cannot_write;
use super::marker::Marker;
use super::notes::{Entry, Note};
use super::overlay::Overlay;
use super::scratch::Scratch;

/// Kept in a [`CommandGroup`](lh_core::CommandGroup).
#[derive(Default)]
pub(super) struct Shared {
    temp: Mutex<Option<Arc<NotedFolder>>>,
    overlay: Mutex<Option<Arc<Overlay>>>,
    pub(super) fittings: OnceLock<Fittings>,
    /// The first sign that the overlay was in a command's way.
    pub(super) obstacle: OnceLock<String>,
    pub(super) has_told_of_denial: AtomicBool,
}

/// A private folder. Dropping it removes it, and so does the sweep after a crash.
pub(crate) struct NotedFolder {
    /// Dropped before the note that would lead a sweep to it.
    scratch: Scratch,
    _note: Option<Note>,
}

impl NotedFolder {
    /// The folder of a single command, which that command's own note leads a sweep to.
    pub(super) fn of_command(marker: &Marker, parent: &Path) -> Result<Self> {
        match Scratch::create(marker, parent) {
            Ok(scratch) => Ok(Self { scratch, _note: None }),
            Err(error) => Err(cannot_write("temporary", parent, &error)),
        }
    }

    pub(super) fn path(&self) -> &Path {
        self.scratch.path()
    }
}

impl Shared {
    /// What `command` shares with its group. One with no group has it all to itself.
    pub(super) fn of(command: &Command) -> Arc<Self> {
        command.group().map(|group| group.kept()).unwrap_or_default()
    }

    pub(super) fn temp(
        &self,
        local: &Local,
        parent: &Path,
        workspace: Option<&Path>,
        run: Option<&RunId>,
    ) -> Result<Arc<NotedFolder>> {
        let mut temp = lock(&self.temp);
        if let Some(folder) = &*temp {
            // An earlier command may have removed it.
            if folder.path().is_dir() {
                return Ok(folder.clone());
            }
        }
        let folder = local.noted_folder(parent, workspace, run)?;
        Ok(temp.insert(Arc::new(folder)).clone())
    }

    /// The group's overlay, which its first throwaway command mounts.
    pub(super) fn overlay(
        &self,
        local: &Local,
        workspace: &Path,
        run: Option<&RunId>,
    ) -> Result<Arc<Overlay>> {
        let mut overlay = lock(&self.overlay);
        if let Some(overlay) = &*overlay {
            return Ok(overlay.clone());
        }
        match local.mount_overlay(workspace, run) {
            Ok(mounted) => Ok(overlay.insert(Arc::new(mounted)).clone()),
            Err(why) => Err(self.cannot_mount(&why)),
        }
    }

    pub(super) fn cannot_mount(&self, why: &str) -> Error {
        let _ = self.obstacle.set(why.to_owned());
        Error::other(format!("cannot mount the command's view of the workspace: {why}"))
    }

    pub(super) fn mounted_overlay(&self) -> Option<Arc<Overlay>> {
        lock(&self.overlay).clone()
    }

    pub(super) fn take_overlay(&self) -> Option<Arc<Overlay>> {
        lock(&self.overlay).take()
    }
}

impl Local {
    /// Makes a private folder in `parent`, for commands that work in `workspace`.
    pub(super) fn noted_folder(
        &self,
        parent: &Path,
        workspace: Option<&Path>,
        run: Option<&RunId>,
    ) -> Result<NotedFolder> {
        let entry = Entry {
            marker: Marker::random(),
            run: run.cloned(),
            workspace: workspace.map(Into::into),
            scratch_parent: parent.into(),
        };
        let mut note = None;
        if let Some(state) = &self.paths.state {
            let written = Note::of_folder(state, &entry);
            note = Some(written.map_err(|error| cannot_write("state", state, &error))?);
        }
        Ok(NotedFolder { _note: note, ..NotedFolder::of_command(&entry.marker, parent)? })
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
