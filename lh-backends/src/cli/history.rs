//! Keeps a run's folded history as read-only files, for agents that cannot call a tool of ours.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use lh_core::{CallContext, Error, HistoryPage, Result, RunId};
use tempfile::TempDir;

use crate::local::route::resolve;

/// By the run's folder, so that the agents of its roles copy each record once between them.
static COPIES: Mutex<BTreeMap<PathBuf, Weak<SharedProgress>>> = Mutex::new(BTreeMap::new());

#[derive(Debug)]
struct SharedProgress {
    folder: PathBuf,
    progress: tokio::sync::Mutex<Progress>,
}

/// One folder for each run, with one file for each reference.
#[derive(Clone, Debug, Default)]
pub(super) struct HistoryFiles {
    parent: Option<PathBuf>,
    held: Arc<Mutex<Held>>,
}

/// What lasts as long as the agent does.
#[derive(Debug, Default)]
struct Held {
    temporary: Option<TempDir>,
    copies: HashMap<RunId, Arc<SharedProgress>>,
}

/// How far one run has been copied.
#[derive(Debug, Default)]
struct Progress {
    cursor: u64,
    lengths: HashMap<String, u64>,
}

impl HistoryFiles {
    pub(super) fn under(parent: PathBuf) -> Self {
        Self { parent: Some(parent), held: Arc::default() }
    }

    /// Brings the run's folder up to this call, and gives its absolute path.
    pub(super) async fn update(&self, cx: &CallContext) -> Result<PathBuf> {
        let (folder, copy) = self.copy_of(cx.run())?;
        let mut copy = copy.progress.lock().await;
        // It is put back only after a whole update, so one that fails starts again from nothing.
        let mut progress = std::mem::take(&mut *copy);
        if !folder.is_dir() {
            progress = Progress::default();
            fs::create_dir_all(&folder).map_err(|error| failed(&folder, &error))?;
        }
        let folder = resolve(&folder);
        while let Some(pages) = cx.history().pages_after(&mut progress.cursor).await? {
            for pages in pages.chunk_by(|one, next| one.reference() == next.reference()) {
                progress.write(&folder, pages).map_err(|error| failed(&folder, &error))?;
            }
        }
        *copy = progress;
        Ok(folder)
    }

    fn copy_of(&self, run: &RunId) -> Result<(PathBuf, Arc<SharedProgress>)> {
        let mut held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        let parent = match (&self.parent, &mut held.temporary) {
            (Some(parent), _) => parent.as_path(),
            (None, Some(temporary)) => temporary.path(),
            (None, unmade) => {
                let made = private_folder("lh-history-");
                unmade.insert(made.map_err(|error| failed(&std::env::temp_dir(), &error))?).path()
            }
        };
        let folder = parent.join(run.as_str());
        let copy =
            held.copies.entry(run.clone()).or_insert_with(|| SharedProgress::of(&folder)).clone();
        Ok((folder, copy))
    }
}

impl SharedProgress {
    fn of(folder: &Path) -> Arc<Self> {
        let mut copies = COPIES.lock().unwrap_or_else(PoisonError::into_inner);
        copies.get(folder).and_then(Weak::upgrade).unwrap_or_else(|| {
            let copy =
                Arc::new(Self { folder: folder.to_owned(), progress: Progress::default().into() });
            copies.insert(folder.to_owned(), Arc::downgrade(&copy));
            copy
        })
    }
}

impl Drop for SharedProgress {
    fn drop(&mut self) {
        let mut copies = COPIES.lock().unwrap_or_else(PoisonError::into_inner);
        // Another agent may have begun a new copy already.
        if copies.get(&self.folder).is_some_and(|copy| copy.strong_count() == 0) {
            copies.remove(&self.folder);
        }
    }
}

impl Progress {
    /// Writes each page at its own offset, so that processes that share a folder never double its text.
    fn write(&mut self, folder: &Path, pages: &[HistoryPage]) -> io::Result<()> {
        let Some(reference) = pages.first().map(HistoryPage::reference) else { return Ok(()) };
        let path = folder.join(reference);
        // An unconfined agent could have left a pipe or a link here.
        match fs::symlink_metadata(&path) {
            Ok(it) if it.is_file() => fs::set_permissions(&path, Permissions::from_mode(0o600))?,
            Ok(_) => fs::remove_file(&path)?,
            Err(_) => {}
        }
        let file = File::options().write(true).create(true).truncate(false).open(path)?;
        for page in pages {
            let offset = self.lengths.get(reference).copied().unwrap_or(0);
            file.write_all_at(page.text().as_bytes(), offset)?;
            if !page.is_whole() {
                self.lengths.insert(reference.to_owned(), offset + page.text().len() as u64);
            }
        }
        file.set_permissions(Permissions::from_mode(0o400))
    }
}

/// The line that ends a prompt, to say where its references are.
pub(super) fn closing_line(folder: &Path) -> String {
    format!("A reference such as `round-1` is a file of that name in {}", folder.display())
}

fn private_folder(prefix: &str) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix(prefix).permissions(Permissions::from_mode(0o700)).tempdir()
}

fn failed(folder: &Path, error: &io::Error) -> Error {
    Error::other(format!("cannot write the run's history to {}: {error}", folder.display()))
}
