//! What every route shares.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use longhorizon::{ContextStore, Home, Result, runs};
use tokio::sync::Mutex;

use super::index::Index;
use crate::launch::Launcher;
use crate::options::store::StoreArgs;

pub(super) struct Bench {
    pub(super) home: Home,
    pub(super) store: Arc<dyn ContextStore>,
    pub(super) launcher: Launcher,
    /// Where a new run works, unless it names another folder.
    pub(super) folder: PathBuf,
    pub(super) index: Index,
    /// Held from the check of an answer until it is stored.
    pub(super) answering: Mutex<()>,
}

pub(super) type Shared = axum::extract::State<Arc<Bench>>;

impl Bench {
    pub(super) async fn open(store_args: &StoreArgs, folder: &Path) -> Result<Self> {
        let home = store_args.home().await?;
        Ok(Self {
            store: home.store().await?,
            home,
            launcher: Launcher { store: store_args.url() },
            folder: runs::resolve_folder(folder)?,
            index: Index::default(),
            answering: Mutex::default(),
        })
    }

    pub(super) fn locate(&self, typed: &str) -> PathBuf {
        locate_from(&self.folder, typed)
    }
}

/// A path as someone typed it. Spaces around it count only if there is such a path.
pub(super) fn locate_from(start: &Path, typed: &str) -> PathBuf {
    let resolve = |path: &str| {
        let in_home = Path::new(path).strip_prefix("~").ok().zip(std::env::home_dir());
        in_home.map_or_else(|| start.join(path), |(rest, home)| home.join(rest))
    };
    let exact = resolve(typed);
    if exact.exists() { exact } else { resolve(typed.trim()) }
}
