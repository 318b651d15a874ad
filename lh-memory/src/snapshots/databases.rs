//! Knows a database's journals by their names, as SQLite and DuckDB give them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const ENDINGS: [&str; 4] = ["-wal", "-shm", "-journal", ".wal"];

/// The paths that the journals of `database` would have.
pub(super) fn journals_of(database: &Path) -> impl Iterator<Item = PathBuf> {
    ENDINGS.into_iter().map(move |ending| {
        let mut path = database.as_os_str().to_owned();
        path.push(ending);
        path.into()
    })
}

/// The database that `journal` would belong to, if it has the name of one.
pub(super) fn database_of(journal: &Path) -> Option<PathBuf> {
    let path = journal.as_os_str().as_bytes();
    let database = ENDINGS.iter().find_map(|ending| path.strip_suffix(ending.as_bytes()))?;
    Some(OsStr::from_bytes(database).into())
}
