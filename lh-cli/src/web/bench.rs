//! What every route shares.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use longhorizon::{ContextStore, Home, Result, runs};

use super::index::Index;
use super::launch::Launcher;
use crate::options::store::StoreArgs;

pub(super) struct Bench {
    pub(super) home: Home,
    pub(super) store: Arc<dyn ContextStore>,
    pub(super) launcher: Launcher,
    /// Where a new run works, unless it names another folder.
    pub(super) folder: PathBuf,
    pub(super) index: Index,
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
        })
    }
}
