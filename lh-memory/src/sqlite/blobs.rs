//! Bytes kept under their hash, which serves as their checksum.

use lh_core::{BlobId, ErrorKind, RunId};
use rusqlite::{Connection, OptionalExtension};

use super::failure::{Fallible, SqliteFailure};

/// A blob with owners goes with the last of them. One with none stays, as all of release 0.1's do.
/// That release ignores the table, so it is made when first needed and the format is the same.
const OWNERS: &str = "
    CREATE TABLE IF NOT EXISTS blob_owners (
        blob TEXT NOT NULL, run TEXT NOT NULL, PRIMARY KEY (blob, run)) STRICT, WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS blobs_of_run ON blob_owners (run)";

/// Storing a blob again mends a damaged copy.
pub(super) fn put(
    connection: &Connection,
    owner: Option<&RunId>,
    id: &BlobId,
    bytes: &[u8],
) -> Fallible<()> {
    if BlobId::of(bytes) != *id {
        let message = format!("{id} is not the id of these bytes: make it with `BlobId::of`");
        return Err(SqliteFailure::new(ErrorKind::Invalid, message));
    }
    connection.execute_batch(OWNERS)?;
    if let Some(owner) = owner {
        let sql = "INSERT OR IGNORE INTO blob_owners SELECT ?1, ?2
                   WHERE NOT EXISTS (SELECT 1 FROM blobs WHERE id = ?1)
                      OR EXISTS (SELECT 1 FROM blob_owners WHERE blob = ?1)";
        connection.prepare_cached(sql)?.execute((id.as_str(), owner.as_str()))?;
    } else {
        connection
            .prepare_cached("DELETE FROM blob_owners WHERE blob = ?1")?
            .execute([id.as_str()])?;
    }
    let sql = "INSERT INTO blobs VALUES (?1, ?2)
               ON CONFLICT DO UPDATE SET bytes = ?2 WHERE bytes != ?2";
    connection.prepare_cached(sql)?.execute((id.as_str(), bytes))?;
    Ok(())
}

pub(super) fn inherit(connection: &Connection, heir: &RunId, run: &RunId) -> Fallible<()> {
    connection.execute_batch(OWNERS)?;
    let sql = "INSERT OR IGNORE INTO blob_owners SELECT blob, ?1 FROM blob_owners WHERE run = ?2";
    connection.execute(sql, (heir.as_str(), run.as_str()))?;
    Ok(())
}

/// Removes those that only `run` owns.
pub(super) fn disown(connection: &Connection, run: &RunId) -> Fallible<()> {
    connection.execute_batch(OWNERS)?;
    let sql = "DELETE FROM blobs WHERE id IN (SELECT blob FROM blob_owners WHERE run = ?1)
               AND NOT EXISTS (SELECT 1 FROM blob_owners WHERE blob = id AND run != ?1)";
    connection.execute(sql, [run.as_str()])?;
    connection.execute("DELETE FROM blob_owners WHERE run = ?1", [run.as_str()])?;
    Ok(())
}

pub(super) fn get(connection: &Connection, id: &BlobId) -> Fallible<Vec<u8>> {
    let mut statement = connection.prepare_cached("SELECT bytes FROM blobs WHERE id = ?1")?;
    match statement.query_row([id.as_str()], |row| row.get::<_, Vec<u8>>(0)).optional()? {
        Some(bytes) if BlobId::of(&bytes) == *id => Ok(bytes),
        Some(_) => Err(SqliteFailure::new(ErrorKind::Corrupt, format!("blob {id} is damaged"))),
        None => Err(SqliteFailure::new(ErrorKind::NotFound, format!("there is no blob {id}"))),
    }
}
