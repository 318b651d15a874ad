//! The [`ContextStore`] that many machines share.

mod address;
mod blobs;
mod database;
mod inbox;
mod leases;
mod ledger;
mod migrations;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use lh_core::{BlobId, ContextStore, Error, Lease, Mail, Record, Result, RunEntry, RunId};

use self::address::Address;
use self::database::Database;
use self::leases::Leases;

const DEFAULT_SILENCE: Duration = Duration::from_secs(30);
const SILENCES: std::ops::RangeInclusive<Duration> =
    Duration::from_secs(1)..=Duration::from_hours(24);

/// A [`ContextStore`] in the schema `longhorizon` of a Postgres database, version 14 or later.
///
/// A lease ends when its process dies or falls silent, and its writes are refused once the run has
/// another owner. A call waits two minutes for a server that has gone away. Clones share nine
/// connections, which need sessions of their own: a pooler in transaction mode will not do.
///
/// | In the URL | Means |
/// |---|---|
/// | `sslmode=verify-full` | TLS, with the certificate and host name checked. `require` and `verify-ca` do the same |
/// | `sslmode=disable` | No TLS. It is the default only for loopback and Unix sockets |
/// | `sslrootcert=FILE` | Trust these certificates, and not the system's |
///
/// ```no_run
/// use lh_core::ContextStore;
/// use lh_memory::postgres::PostgresStore;
///
/// # async fn example() -> lh_core::Result<()> {
/// let store = PostgresStore::connect("postgres://lh:secret@db.example.com/runs").await?;
/// println!("{} runs", store.list().await?.len());
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct PostgresStore {
    database: Arc<Database>,
    leases: Leases,
}

impl PostgresStore {
    /// Connects, and creates or migrates the schema. Leases outlast 30 seconds of silence.
    ///
    /// # Errors
    /// If the URL is malformed, the server cannot be reached or refuses, or the schema is in a newer
    /// format. No error shows the password.
    pub async fn connect(url: &str) -> Result<Self> {
        Self::connect_with_silence(url, DEFAULT_SILENCE).await
    }

    /// As [`connect`](Self::connect), with how long this process may be frozen or cut off before
    /// another may take its runs: from a second to a day.
    pub async fn connect_with_silence(url: &str, silence: Duration) -> Result<Self> {
        if !SILENCES.contains(&silence) {
            return Err(Error::invalid("the allowed silence must be from a second to a day"));
        }
        let database = Arc::new(Database::new(Address::parse(url)?)?);
        let start = async {
            let mut client = database.connect().await?;
            migrations::migrate(&mut client).await?;
            Leases::start(database.clone(), client, silence).await
        };
        let leases = start.await.map_err(|failure| database.explain(failure))?;
        Ok(Self { database, leases })
    }
}

#[async_trait]
impl ContextStore for PostgresStore {
    async fn acquire(&self, run: &RunId) -> Result<Lease> {
        self.leases.acquire(run).await
    }

    async fn append(&self, lease: &Lease, records: &[Record]) -> Result<()> {
        ledger::append(&self.database, lease, records).await
    }

    async fn read(&self, run: &RunId, from: u64, limit: usize) -> Result<Vec<Record>> {
        ledger::read(&self.database, run, from, limit).await
    }

    async fn list(&self) -> Result<Vec<RunEntry>> {
        self.leases.release().await?;
        ledger::list(&self.database).await
    }

    async fn entry(&self, run: &RunId) -> Result<RunEntry> {
        self.leases.release().await?;
        ledger::entry(&self.database, run).await
    }

    async fn ids_starting_with(&self, prefix: &str) -> Result<Vec<RunId>> {
        ledger::ids_starting_with(&self.database, prefix).await
    }

    async fn page(&self, before: Option<u64>, limit: usize) -> Result<Vec<(u64, RunEntry)>> {
        self.leases.release().await?;
        ledger::page(&self.database, before, limit).await
    }

    async fn delete(&self, lease: &Lease) -> Result<()> {
        ledger::delete(&self.database, lease).await?;
        blobs::remove_orphans(&self.database).await
    }

    async fn put_blob_of(&self, run: &RunId, id: &BlobId, bytes: &[u8]) -> Result<()> {
        blobs::put(&self.database, Some(run), id, bytes).await
    }

    async fn inherit_blobs(&self, heir: &RunId, run: &RunId) -> Result<()> {
        blobs::inherit(&self.database, heir, run).await
    }

    async fn put_blob(&self, id: &BlobId, bytes: &[u8]) -> Result<()> {
        blobs::put(&self.database, None, id, bytes).await
    }

    async fn blob(&self, id: &BlobId) -> Result<Vec<u8>> {
        blobs::get(&self.database, id).await
    }

    async fn post(&self, run: &RunId, mail: &Mail) -> Result<()> {
        inbox::post(&self.database, run, mail).await
    }

    async fn inbox(&self, run: &RunId, skip: u64) -> Result<Vec<Mail>> {
        inbox::read(&self.database, run, skip).await
    }
}

/// Leaves out the URL, which may hold a password.
impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresStore")
            .field("at", &self.database.address.name)
            .finish_non_exhaustive()
    }
}
