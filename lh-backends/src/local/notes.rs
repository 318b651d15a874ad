//! Notes of live commands, by which the next start finds what a dead owner left.
//!
//! A command has two locked files: its note, held by its owner, and one lent to its supervisor.
//! A lock ends with its holder, so no pid is stored and none can be mistaken for another. A
//! supervisor's next command writes over the same note, since a new file costs far more.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use lh_core::{Error, Result, RunId};
use serde::{Deserialize, Serialize};

use super::marker::Marker;
use super::scratch::Scratch;
use super::supervisor::{GRACE, PATIENCE, Tracking};

const NOTE: &str = "command";
const SUPERVISOR_LOCK: &str = "supervisor";
const POLL: Duration = Duration::from_millis(10);

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) marker: Marker,
    pub(super) run: Option<RunId>,
    pub(super) workspace: Option<OsString>,
    pub(super) scratch_parent: OsString,
}

/// A note that this process holds. Dropping it removes it.
pub(crate) struct Note {
    path: PathBuf,
    file: File,
    /// Locked, and lent with each command. An inherited note has none.
    for_supervisor: Option<File>,
}

impl Note {
    /// Writes the note, over `used` if that is still in place.
    pub(super) fn write(state: &Path, entry: &Entry, used: Option<Self>) -> io::Result<Self> {
        let used = used.filter(|note| note.path.parent() == Some(state) && note.path.exists());
        let note = used.map_or_else(|| Self::create(state, &entry.marker), Ok)?;
        // Padded, so that one write leaves nothing of a longer entry.
        let mut text = serde_json::to_vec(entry)?;
        text.resize(text.len().max(note.file.metadata()?.len() as usize), b' ');
        // Written last, so that a sweep never reads a note that is yet to be locked.
        note.file.write_all_at(&text, 0)?;
        Ok(note)
    }

    /// Notes a folder that several commands share. It has no process, and so no supervisor.
    pub(super) fn of_folder(state: &Path, entry: &Entry) -> io::Result<Self> {
        Self::write(state, entry, Some(Self::create_locked(state, &entry.marker)?))
    }

    fn create_locked(state: &Path, marker: &Marker) -> io::Result<Self> {
        fs::create_dir_all(state)?;
        let path = state.join(format!("{marker}.{NOTE}"));
        let note = Self { file: File::create_new(&path)?, path, for_supervisor: None };
        note.file.lock()?;
        Ok(note)
    }

    fn create(state: &Path, marker: &Marker) -> io::Result<Self> {
        let mut note = Self::create_locked(state, marker)?;
        let for_supervisor = File::create_new(note.path.with_extension(SUPERVISOR_LOCK))?;
        note.for_supervisor.insert(for_supervisor).lock()?;
        Ok(note)
    }

    /// The locked file that the supervisor is to keep open while the command has a process.
    pub(super) fn supervisor_lock(&self) -> Option<&File> {
        self.for_supervisor.as_ref()
    }

    /// Takes over the note at `path`, unless its owner is alive.
    fn inherit(path: PathBuf) -> Option<Self> {
        let file = File::open(&path).ok()?;
        // Shared, so that two sweeps do not take each other for the owner.
        file.try_lock_shared().ok()?;
        Some(Self { path, file, for_supervisor: None })
    }

    fn wait_for_supervisor(&self) {
        let Ok(lock) = File::open(self.path.with_extension(SUPERVISOR_LOCK)) else { return };
        let began = Instant::now();
        while lock.try_lock_shared().is_err() && began.elapsed() < GRACE + 2 * PATIENCE {
            std::thread::sleep(POLL);
        }
    }
}

impl Drop for Note {
    fn drop(&mut self) {
        // A note that stays costs the next sweep a look, and no more.
        let _ = fs::remove_file(self.path.with_extension(SUPERVISOR_LOCK));
        let _ = fs::remove_file(&self.path);
    }
}

/// Blocks until nothing is left of the commands that dead owners ran for `run` or in `workspace`.
pub(super) fn sweep(
    state: &Path,
    run: &RunId,
    workspace: Option<&Path>,
    tracking: Tracking,
) -> Result<()> {
    let files = match fs::read_dir(state) {
        Ok(files) => files,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Err(error) => {
            let state = state.display();
            return Err(Error::other(format!("cannot read the state folder {state}: {error}")));
        }
    };
    let mut left = Vec::new();
    let paths = files.flatten().map(|file| file.path());
    for path in paths.filter(|path| path.extension().is_some_and(|it| it == NOTE)) {
        // A command starts only once its note is whole.
        let Some(entry) = read(&path) else { continue };
        let is_here = workspace.is_some() && entry.workspace.as_deref().map(Path::new) == workspace;
        if (is_here || entry.run.as_ref() == Some(run))
            && let Some(note) = Note::inherit(path)
        {
            // Its owner may have started one more command before it died.
            let entry = read(&note.path).unwrap_or(entry);
            note.wait_for_supervisor();
            entry.marker.end_carriers(tracking);
            left.push((Scratch::of(&entry.marker, Path::new(&entry.scratch_parent)), note));
        }
    }
    // Commands share folders, so none is removed until every process has gone.
    drop(left);
    Ok(())
}

fn read(path: &Path) -> Option<Entry> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}
