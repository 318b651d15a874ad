use std::path::Path;

use async_trait::async_trait;

use crate::Result;

/// Marks the verified tasks of a [`Backlog`](crate::Backlog) in the plan's own file.
///
/// If that is in the workspace, the change joins the work that passed, and the checks run on it
/// before the run is complete. A failure is put on record, and the run goes on.
#[async_trait]
pub trait Ticker: Send + Sync {
    /// The file, as an absolute path without links.
    fn file(&self) -> &Path;

    /// Marks the tasks of the steps that are named in `done`, and takes the mark from those in
    /// `undone`, as after a restore. After a crash it may be asked for the same again.
    async fn tick(&self, done: &[String], undone: &[String]) -> Result<()>;
}

for_box_and_arc!(impl Ticker {
    fn file(&self) -> &Path {
        (**self).file()
    }
    async fn tick(&self, done: &[String], undone: &[String]) -> Result<()> {
        (**self).tick(done, undone).await
    }
});
