//! Brings the schema up to this version's format.

use lh_core::{Error, ErrorKind};
use tokio_postgres::{Client, GenericClient};

use super::database::Fallible;

/// Each takes the schema from the format before it. A released one never changes.
const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql"), include_str!("migrations/2.sql")];

const PREPARE: &str = "
    SELECT pg_advisory_xact_lock(hashtext('longhorizon'), 0);
    CREATE SCHEMA IF NOT EXISTS longhorizon;
    CREATE TABLE IF NOT EXISTS longhorizon.migrations (format integer PRIMARY KEY)";

/// Does all of the missing migrations or none. With none missing, it needs no right to create.
pub(super) async fn migrate(client: &mut Client) -> Fallible<()> {
    if missing(client).await?.is_empty() {
        return Ok(());
    }
    let transaction = client.transaction().await?;
    transaction.batch_execute(PREPARE).await?;
    // Another process may have got there first.
    for migration in missing(&transaction).await? {
        transaction.batch_execute(migration).await?;
        let note =
            "INSERT INTO longhorizon.migrations SELECT count(*) + 1 FROM longhorizon.migrations";
        transaction.batch_execute(note).await?;
    }
    Ok(transaction.commit().await?)
}

async fn missing(client: &impl GenericClient) -> Fallible<&'static [&'static str]> {
    let exists = "SELECT to_regclass('longhorizon.migrations') IS NOT NULL";
    if !client.query_one(exists, &[]).await?.try_get::<_, bool>(0)? {
        return Ok(MIGRATIONS);
    }
    let latest = "SELECT coalesce(max(format), 0) FROM longhorizon.migrations";
    let format: i32 = client.query_one(latest, &[]).await?.try_get(0)?;
    usize::try_from(format).ok().and_then(|done| MIGRATIONS.get(done..)).ok_or_else(|| {
        let known = MIGRATIONS.len();
        let message = format!(
            "the store has format {format}, and this version reads format {known}: upgrade to open it"
        );
        Error::new(ErrorKind::Corrupt, message).into()
    })
}
