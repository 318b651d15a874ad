//! Bytes kept under their hash, with the runs that own them.

use lh_core::{BlobId, Error, ErrorKind, Result, RunId};

use super::database::{Database, column};

/// With no owner, or with none before, the blob is left with none.
const PUT: &str = "
    INSERT INTO longhorizon.blobs VALUES ($1, $2, $3)
    ON CONFLICT (id) DO UPDATE
    SET owners = CASE WHEN excluded.owners IS NOT NULL THEN blobs.owners || excluded.owners END
    WHERE blobs.owners IS NOT NULL AND NOT coalesce(blobs.owners @> excluded.owners, false)";
const INHERIT: &str = "
    UPDATE longhorizon.blobs SET owners = array_append(owners, $1::text)
    WHERE owners @> ARRAY[$2::text] AND NOT owners @> ARRAY[$1::text]";

pub(super) async fn put(
    database: &Database,
    owner: Option<&RunId>,
    id: &BlobId,
    bytes: &[u8],
) -> Result<()> {
    if BlobId::of(bytes) != *id {
        return Err(Error::invalid(format!(
            "{id} is not the id of these bytes: make it with `BlobId::of`"
        )));
    }
    let owners = owner.map(|run| vec![run.as_str()]);
    database.query(PUT, &[&id.as_str(), &bytes, &owners]).await.map(drop)
}

pub(super) async fn get(database: &Database, id: &BlobId) -> Result<Vec<u8>> {
    let sql = "SELECT bytes FROM longhorizon.blobs WHERE id = $1";
    let rows = database.query(sql, &[&id.as_str()]).await?;
    match rows.first().map(|row| column::<Vec<u8>>(row, 0)).transpose()? {
        Some(bytes) if BlobId::of(&bytes) == *id => Ok(bytes),
        Some(_) => Err(Error::new(ErrorKind::Corrupt, format!("blob {id} is damaged"))),
        None => Err(Error::new(ErrorKind::NotFound, format!("there is no blob {id}"))),
    }
}

pub(super) async fn inherit(database: &Database, heir: &RunId, run: &RunId) -> Result<()> {
    database.query(INHERIT, &[&heir.as_str(), &run.as_str()]).await.map(drop)
}

/// Removes those whose last owner has been deleted.
pub(super) async fn remove_orphans(database: &Database) -> Result<()> {
    database.query("DELETE FROM longhorizon.blobs WHERE owners = '{}'", &[]).await.map(drop)
}
