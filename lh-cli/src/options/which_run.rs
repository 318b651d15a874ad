//! The run that a command is about.

use std::path::PathBuf;

use clap::Args;
use longhorizon::{ContextStore, Home, Result, RunId, Timeline, runs};

#[derive(Args)]
pub(crate) struct WhichRun {
    /// The run's id, or the start of it [default: the folder's latest run]
    pub(crate) run: Option<String>,
    /// The folder whose latest run is meant
    #[arg(short = 'C', value_name = "DIR", default_value = ".")]
    pub(crate) folder: PathBuf,
}

impl WhichRun {
    pub(crate) async fn find(&self, store: &dyn ContextStore) -> Result<RunId> {
        match &self.run {
            Some(prefix) => runs::find(store, prefix).await,
            None => runs::latest_in(store, &self.folder).await,
        }
    }

    pub(crate) async fn timeline(&self, home: &Home) -> Result<Timeline> {
        let store = home.store().await?;
        Timeline::load(&store, &self.find(&store).await?).await
    }
}
