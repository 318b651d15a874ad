//! Statements that outlast a restart of the server.

use std::error::Error as _;
use std::time::Duration;

use deadpool_postgres::{Manager, Pool, PoolError};
use lh_core::{Error, ErrorKind, Result};
use tokio::time::{Instant, sleep, timeout};
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Row};

use super::address::{Address, NETWORK_TIMEOUT};

const CONNECTIONS: usize = 8;
/// How long a call waits for a server that has gone away.
const PATIENCE: Duration = Duration::from_mins(2);
pub(super) const RETRY_DELAY: Duration = Duration::from_millis(200);

pub(super) type Fallible<T> = Result<T, PostgresFailure>;

pub(super) enum PostgresFailure {
    Postgres(tokio_postgres::Error),
    Explained(Error),
}

impl From<tokio_postgres::Error> for PostgresFailure {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Postgres(error)
    }
}

impl From<Error> for PostgresFailure {
    fn from(error: Error) -> Self {
        Self::Explained(error)
    }
}

pub(super) struct Database {
    pub(super) address: Address,
    pool: Pool,
}

impl Database {
    pub(super) fn new(address: Address) -> Result<Self> {
        let manager = Manager::new(address.config.clone(), address.tls.clone());
        let pool = Pool::builder(manager).max_size(CONNECTIONS).build();
        Ok(Self { pool: pool.map_err(|error| Error::other(error.to_string()))?, address })
    }

    /// A connection outside the pool. It closes when the client is dropped.
    pub(super) async fn connect(&self) -> Fallible<Client> {
        let Address { config, tls, .. } = &self.address;
        let limit = *config.get_connect_timeout().unwrap_or(&NETWORK_TIMEOUT);
        let silent = |_| Error::new(ErrorKind::Unreachable, "it did not answer in time");
        let (client, connection) =
            timeout(limit, config.connect(tls.clone())).await.map_err(silent)??;
        tokio::spawn(connection);
        Ok(client)
    }

    /// Runs one statement, again and again while the server is away. So it must bear repeating.
    ///
    /// There are no longer transactions, since a frozen process would keep their locks.
    pub(super) async fn query(
        &self,
        sql: &str,
        values: &[&(dyn ToSql + Sync)],
    ) -> Result<Vec<Row>> {
        let start = Instant::now();
        loop {
            match self.attempt(sql, values).await.map_err(|failure| self.explain(failure)) {
                Err(error)
                    if error.kind() == ErrorKind::Unreachable && start.elapsed() < PATIENCE =>
                {
                    sleep(RETRY_DELAY).await;
                }
                outcome => return outcome,
            }
        }
    }

    async fn attempt(&self, sql: &str, values: &[&(dyn ToSql + Sync)]) -> Fallible<Vec<Row>> {
        let client = self.pool.get().await.map_err(|error| match error {
            PoolError::Backend(error) => PostgresFailure::Postgres(error),
            other => Error::other(other.to_string()).into(),
        })?;
        Ok(client.query(&client.prepare_cached(sql).await?, values).await?)
    }

    pub(super) fn explain(&self, failure: PostgresFailure) -> Error {
        let error = match failure {
            PostgresFailure::Explained(error) => error,
            PostgresFailure::Postgres(error) => Error::new(kind_of(&error), describe(&error)),
        };
        error.context(format_args!("Postgres at {}", self.address.name))
    }
}

fn kind_of(error: &tokio_postgres::Error) -> ErrorKind {
    let is_lost = error.is_closed() || error.source().is_some_and(|it| it.is::<std::io::Error>());
    // The first two characters of an SQLSTATE are its class.
    match error.code().map(|code| code.code().as_bytes()) {
        Some([b'0', b'8', ..] | [b'5', b'7', b'P', ..] | b"53300") => ErrorKind::Unreachable,
        Some([b'2', b'8', ..] | b"42501") => ErrorKind::Auth,
        Some([b'3', b'D', ..]) => ErrorKind::Invalid,
        None if is_lost => ErrorKind::Unreachable,
        _ => ErrorKind::Other,
    }
}

fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

/// Reads a column, whose type only a changed schema could make wrong.
pub(super) fn column<'a, T: tokio_postgres::types::FromSql<'a>>(
    row: &'a Row,
    index: usize,
) -> Result<T> {
    row.try_get(index).map_err(|error| Error::new(ErrorKind::Corrupt, describe(&error)))
}
