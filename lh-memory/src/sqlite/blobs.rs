//! Bytes kept under their hash, which serves as their checksum.

use lh_core::{BlobId, ErrorKind};
use rusqlite::{Connection, OptionalExtension};

use super::failure::{Fallible, SqliteFailure};

/// Storing a blob again mends a damaged copy, and otherwise writes nothing.
pub(super) fn put(connection: &Connection, id: &BlobId, bytes: &[u8]) -> Fallible<()> {
    if BlobId::of(bytes) != *id {
        let message = format!("{id} is not the id of these bytes: make it with `BlobId::of`");
        return Err(SqliteFailure::new(ErrorKind::Invalid, message));
    }
    let sql = "INSERT INTO blobs VALUES (?1, ?2)
               ON CONFLICT DO UPDATE SET bytes = ?2 WHERE bytes != ?2";
    connection.prepare_cached(sql)?.execute((id.as_str(), bytes))?;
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
