//! Failures inside the store, and their wording.

use std::io;
use std::path::Path;

use lh_core::{Error, ErrorKind, RunId, descriptors};
use rusqlite::ErrorCode;

pub(super) type Fallible<T> = Result<T, SqliteFailure>;

/// A failure that does not yet name the store's file.
pub(super) enum SqliteFailure {
    Sqlite(rusqlite::Error),
    Io(io::Error),
    NotADatabase,
    /// SQLite gave up a whole transaction, as it does when the disk refuses a write.
    RolledBack,
    Worded(Error),
}

const FREE_SPACE: &str = "Nothing recorded is lost: free some space, then resume";

impl SqliteFailure {
    pub(super) fn new(kind: ErrorKind, message: String) -> Self {
        Self::Worded(Error::new(kind, message))
    }

    pub(super) fn no_run(run: &RunId) -> Self {
        Self::new(ErrorKind::NotFound, format!("there is no run {run}"))
    }

    pub(super) fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Sqlite(error) => error.sqlite_error_code(),
            Self::Io(error) if error.kind() == io::ErrorKind::StorageFull => {
                Some(ErrorCode::DiskFull)
            }
            _ => None,
        }
    }

    pub(super) fn explain(self, path: &Path) -> Error {
        let code = self.code();
        let (kind, what) = match (self, code) {
            (Self::Worded(error), _) => return error,
            (Self::NotADatabase, _) | (_, Some(ErrorCode::NotADatabase)) => (
                ErrorKind::Invalid,
                "is not a SQLite database: choose another path, or move it away".to_owned(),
            ),
            (_, Some(ErrorCode::DiskFull)) => {
                (ErrorKind::Other, format!("cannot grow, because the disk is full. {FREE_SPACE}"))
            }
            (Self::RolledBack, _) | (_, Some(ErrorCode::SystemIoFailure)) => (
                ErrorKind::Other,
                format!("met an I/O error: the disk may be full, or failing. {FREE_SPACE}"),
            ),
            (_, Some(ErrorCode::DatabaseCorrupt)) => (
                ErrorKind::Corrupt,
                "is damaged: restore a backup, or move it away to start afresh".to_owned(),
            ),
            (_, Some(ErrorCode::DatabaseBusy)) => (
                ErrorKind::Other,
                "stays locked by another program: close that program, then resume".to_owned(),
            ),
            (Self::Io(error), _) if descriptors::ran_out(&error) => {
                (ErrorKind::Transient, format!("cannot be opened: {error}"))
            }
            (_, Some(ErrorCode::CannotOpen)) if descriptors::free() < 4 => {
                (ErrorKind::Transient, "cannot be opened: too many files are open".to_owned())
            }
            (Self::Sqlite(error), _) => (ErrorKind::Other, format!("cannot be used: {error}")),
            (Self::Io(error), _) => (
                ErrorKind::Invalid,
                format!("cannot be opened: {error}. Choose a path that you may write to"),
            ),
        };
        Error::new(kind, format!("the store {} {what}", path.display()))
    }
}

impl From<rusqlite::Error> for SqliteFailure {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl From<io::Error> for SqliteFailure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<Error> for SqliteFailure {
    fn from(error: Error) -> Self {
        Self::Worded(error)
    }
}
