//! Creating the file, and telling it from files that are not ours.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use lh_core::{ErrorKind, Result};
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use super::failure::{Fallible, SqliteFailure};

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"LHzn");
const FORMAT: i32 = 1;

/// How long to wait for another process that is in the middle of something brief.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);
pub(super) const RETRY_DELAY: Duration = Duration::from_millis(2);

/// Gives the file's real path, and the connection that is to write to it.
pub(super) fn open(path: &Path) -> Result<(PathBuf, Connection)> {
    let open = || -> Fallible<_> {
        let path = create_file(path)?;
        let mut connection = connect(&path)?;
        // Closing must not fold another program's log into its file.
        connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let is_new = is_blank(&*connection.transaction()?, &path)?;
        connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        connection.execute_batch(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON",
        )?;
        use_write_ahead_log(&connection, &path)?;
        if is_new {
            create_tables(&mut connection, &path)?;
        }
        Ok((path, connection))
    };
    open().map_err(|failure| failure.explain(path))
}

pub(super) fn connect(path: &Path) -> Fallible<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(PATIENCE)?;
    Ok(connection)
}

pub(super) fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

fn create_file(path: &Path) -> Fallible<PathBuf> {
    // Closing any descriptor of a file drops all of this process's SQLite locks on it, so no
    // thread may connect until the creator's descriptor is closed.
    static CREATING: Mutex<()> = Mutex::new(());

    path.parent().map_or(Ok(()), create_private_folder)?;
    let creating = CREATING.lock().unwrap_or_else(PoisonError::into_inner);
    match File::options().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
        created => drop(created),
    }
    drop(creating);
    let metadata = fs::metadata(path)?;
    // SQLite takes a file of one byte for an empty one, and would write over it.
    if !metadata.is_file() || metadata.len() == 1 {
        return Err(SqliteFailure::NotADatabase);
    }
    Ok(fs::canonicalize(path)?)
}

/// Whether the database holds nothing yet. Anything but that or our format is refused.
fn is_blank(connection: &Connection, path: &Path) -> Fallible<bool> {
    let number = |sql| connection.query_row(sql, [], |row| row.get::<_, i32>(0));
    let tables = number("SELECT count(*) FROM sqlite_schema")?;
    let path = path.display();
    match (number("PRAGMA application_id")?, number("PRAGMA user_version")?) {
        (0, 0) if tables == 0 => Ok(true),
        (APPLICATION_ID, FORMAT) => Ok(false),
        (APPLICATION_ID, format) => Err(SqliteFailure::new(
            ErrorKind::Corrupt,
            format!(
                "the store {path} has format {format}, and this version reads format {FORMAT}: upgrade to open it"
            ),
        )),
        _ => Err(SqliteFailure::new(
            ErrorKind::Invalid,
            format!("{path} is another program's database: choose another path for the store"),
        )),
    }
}

fn use_write_ahead_log(connection: &Connection, path: &Path) -> Fallible<()> {
    let start = Instant::now();
    loop {
        let mode = connection.query_row("PRAGMA journal_mode = WAL", [], |row| row.get(0));
        match mode.map(|mode: String| mode == "wal").map_err(SqliteFailure::from) {
            Ok(true) => return Ok(()),
            Ok(false) => {
                let advice = "cannot have a write-ahead log: put it on a local disk";
                let message = format!("the store {} {advice}", path.display());
                return Err(SqliteFailure::new(ErrorKind::Invalid, message));
            }
            // SQLite does not wait by itself when two connections make this switch at once.
            Err(failure)
                if failure.code() == Some(ErrorCode::DatabaseBusy)
                    && start.elapsed() < PATIENCE =>
            {
                std::thread::sleep(RETRY_DELAY);
            }
            Err(failure) => return Err(failure),
        }
    }
}

fn create_tables(connection: &mut Connection, path: &Path) -> Fallible<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have got there first.
    if is_blank(&transaction, path)? {
        transaction.execute_batch(include_str!("schema.sql"))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", FORMAT)?;
    }
    Ok(transaction.commit()?)
}
