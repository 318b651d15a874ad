//! Where results go when no folder is named for them.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::Suite;
use crate::{Error, Home, Result};

/// The folders in a [`Home`] that hold one suite's results, each named by when it began.
///
/// ```no_run
/// use longhorizon::Home;
/// use longhorizon::eval::{Eval, ResultFolders, Suite};
///
/// let suite = Suite::read("suites/starter")?;
/// let unfinished = ResultFolders::of_evals(&Home::locate()?, &suite).latest()?;
/// let eval = Eval::new(suite, unfinished);
/// # Ok::<(), longhorizon::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ResultFolders {
    parent: PathBuf,
}

impl ResultFolders {
    /// Those of the suite's evaluations.
    pub fn of_evals(home: &Home, suite: &Suite) -> Self {
        Self::under(&home.root().join("evals"), suite)
    }

    /// Those of the [evolutions](crate::evolve::Evolution) that used the suite.
    pub fn of_evolutions(home: &Home, suite: &Suite) -> Self {
        Self::under(&home.root().join("evolutions"), suite)
    }

    fn under(folder: &Path, suite: &Suite) -> Self {
        let key = blake3::hash(suite.folder().as_os_str().as_encoded_bytes()).to_hex();
        Self { parent: folder.join(&key[..12]) }
    }

    /// The path for results that begin now. The folder is not made.
    pub fn fresh(&self) -> PathBuf {
        let now = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        self.parent.join(now.replace(':', ""))
    }

    /// The latest folder in which a run began.
    ///
    /// # Errors
    /// If there is none.
    pub fn latest(&self) -> Result<PathBuf> {
        // A call that was refused leaves a folder in which nothing began.
        let has_begun =
            |it: &PathBuf| inside(&it.join("trials")).any(|it| it.join("run.json").exists());
        let latest = inside(&self.parent).filter(has_begun).max();
        latest.ok_or_else(|| Error::invalid("this suite has no results to resume"))
    }
}

fn inside(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}
