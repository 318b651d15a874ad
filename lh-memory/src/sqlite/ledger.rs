//! Fencing tokens and records.

use std::ops::Range;

use lh_core::{Error, ErrorKind, Lease, Record, Result, RunId};
use rusqlite::{Connection, ErrorCode, OptionalExtension, Row};

use super::failure::{Fallible, SqliteFailure};

const CHECKSUM_BYTES: usize = 16;
const SMALL_BATCH_BYTES: usize = 64 << 10;

pub(super) fn next_token(connection: &Connection, run: &RunId) -> Fallible<u64> {
    let sql = "INSERT INTO leases VALUES (?1, 1) ON CONFLICT DO UPDATE SET token = token + 1";
    connection.prepare_cached(sql)?.execute([run.as_str()])?;
    Ok(token(connection, run)?.unwrap_or_default())
}

fn token(connection: &Connection, run: &RunId) -> Fallible<Option<u64>> {
    let mut statement = connection.prepare_cached("SELECT token FROM leases WHERE run = ?1")?;
    Ok(statement.query_row([run.as_str()], |row| row.get(0)).optional()?.map(i64::cast_unsigned))
}

fn check_token(connection: &Connection, run: &RunId, held: u64) -> Fallible<()> {
    if token(connection, run)? == Some(held) {
        return Ok(());
    }
    Err(SqliteFailure::new(ErrorKind::Busy, format!("run {run} has another owner")))
}

/// Removes a run's records and mail. Its token stays, to fence any earlier owner.
pub(super) fn delete(connection: &Connection, run: &RunId, token: u64) -> Fallible<()> {
    check_token(connection, run, token)?;
    let records = "DELETE FROM records
                   WHERE id >= (SELECT number << 36 FROM runs WHERE run = ?1)
                     AND id < (SELECT (number + 1) << 36 FROM runs WHERE run = ?1)";
    for sql in [records, "DELETE FROM runs WHERE run = ?1", "DELETE FROM mail WHERE run = ?1"] {
        connection.execute(sql, [run.as_str()])?;
    }
    Ok(())
}

/// Records on their way to the writer.
pub(super) struct Batch {
    run: RunId,
    token: u64,
    records: Vec<(u64, String)>,
}

impl Batch {
    pub(super) fn new(lease: &Lease, records: &[Record]) -> Result<Self> {
        let records = records.iter().map(|record| Ok((record.position(), record.to_json()?)));
        let records = records.collect::<Result<_>>()?;
        Ok(Self { run: lease.run().clone(), token: lease.token(), records })
    }

    /// Whether writing it is too brief to hold up a runtime.
    pub(super) fn is_small(&self) -> bool {
        self.records.iter().map(|(_, json)| json.len()).sum::<usize>() <= SMALL_BATCH_BYTES
    }

    pub(super) fn append(&self, connection: &Connection) -> Fallible<()> {
        self.insert(connection)?;
        let Some((last, _)) = self.records.last() else { return Ok(()) };
        let sql = "UPDATE runs SET length = ?2 + 1 WHERE run = ?1";
        connection.prepare_cached(sql)?.execute((self.run.as_str(), last.cast_signed()))?;
        Ok(())
    }

    /// Leaves the run's count as it is, which saves writing a page. The count is there to reveal
    /// lost records, so it needs to cover only those that were synced.
    pub(super) fn insert(&self, connection: &Connection) -> Fallible<()> {
        let run = &self.run;
        check_token(connection, run, self.token)?;
        let known = number_and_length(connection, run)?;
        let start = known.map_or(0, |(_, length)| length);
        if !self.records.iter().zip(start..).all(|((position, _), next)| *position == next) {
            let message = format!("the ledger of run {run} continues at position {start}");
            return Err(Error::invalid(message).into());
        }
        if self.records.is_empty() {
            return Ok(());
        }
        let number = match known {
            Some((number, _)) => number,
            None => {
                connection
                    .execute("INSERT INTO runs (run, length) VALUES (?1, 0)", [run.as_str()])?;
                connection.last_insert_rowid()
            }
        };
        let sql = "INSERT INTO records VALUES ((?1 << 36) + ?3, ?2, ?3, ?4, ?5)";
        let mut insert = connection.prepare_cached(sql)?;
        for (position, json) in &self.records {
            let checksum = checksum(run, json.as_bytes());
            insert.execute((number, run.as_str(), position.cast_signed(), json, checksum))?;
        }
        Ok(())
    }
}

pub(super) fn read(
    connection: &Connection,
    run: &RunId,
    from: u64,
    limit: usize,
) -> Fallible<Vec<Record>> {
    let end = known_length(connection, run)?.min(from.saturating_add(limit as u64));
    records(connection, run, from..end)
}

pub(super) fn ends(connection: &Connection, run: &RunId) -> Fallible<(Record, Record)> {
    let last = known_length(connection, run)? - 1;
    Ok((record(connection, run, 0)?, record(connection, run, last)?))
}

/// Oldest first.
pub(super) fn runs(connection: &Connection) -> Fallible<Vec<RunId>> {
    let mut statement = connection.prepare_cached("SELECT run FROM runs ORDER BY number")?;
    let names = statement.query_and_then([], |row| Ok(row.get::<_, String>(0)?.parse()?))?;
    names.collect()
}

pub(super) fn runs_starting_with(connection: &Connection, prefix: &str) -> Fallible<Vec<RunId>> {
    // A range can use the index. No id holds the last character that there is.
    let sql = "SELECT run FROM runs WHERE run >= ?1 AND run < ?1 || char(0x10FFFF)";
    let mut statement = connection.prepare_cached(sql)?;
    let names =
        statement.query_and_then([prefix], |row| Ok(row.get::<_, String>(0)?.parse()?))?;
    names.collect()
}

/// Newest first, with their numbers.
pub(super) fn page(
    connection: &Connection,
    before: Option<u64>,
    limit: usize,
) -> Fallible<Vec<(u64, RunId)>> {
    let signed = |number: u64| i64::try_from(number).unwrap_or(i64::MAX);
    let sql = "SELECT number, run FROM runs WHERE number < ?1 ORDER BY number DESC LIMIT ?2";
    let mut statement = connection.prepare_cached(sql)?;
    let bounds = (signed(before.unwrap_or(u64::MAX)), signed(limit as u64));
    let rows = statement.query_and_then(bounds, |row| {
        Ok((row.get::<_, i64>(0)?.cast_unsigned(), row.get::<_, String>(1)?.parse()?))
    })?;
    rows.collect()
}

pub(super) fn known_length(connection: &Connection, run: &RunId) -> Fallible<u64> {
    match number_and_length(connection, run)? {
        Some((_, length)) if length > 0 => Ok(length),
        _ => Err(SqliteFailure::no_run(run)),
    }
}

/// The length is the greater of the count and the records' own extent, so that damage to one hides
/// nothing.
fn number_and_length(connection: &Connection, run: &RunId) -> Fallible<Option<(i64, u64)>> {
    let sql = "SELECT number, max(0, length, ifnull(
                   (SELECT max(id) FROM records WHERE id < (number + 1) << 36) - (number << 36) + 1, 0))
               FROM runs WHERE run = ?1";
    let read = |row: &Row<'_>| Ok((row.get(0)?, row.get::<_, i64>(1)?.cast_unsigned()));
    Ok(connection.prepare_cached(sql)?.query_row([run.as_str()], read).optional()?)
}

fn record(connection: &Connection, run: &RunId, position: u64) -> Fallible<Record> {
    let found = records(connection, run, position..position + 1)?.pop();
    found.ok_or_else(|| missing(run, position))
}

/// Records never change, so those below a length that was read earlier need no transaction.
fn records(connection: &Connection, run: &RunId, range: Range<u64>) -> Fallible<Vec<Record>> {
    let sql = "SELECT position, json, checksum FROM records
               WHERE id >= (SELECT number << 36 FROM runs WHERE run = ?1) + ?2 ORDER BY id";
    let mut statement = connection.prepare_cached(sql)?;
    let mut rows = statement.query((run.as_str(), range.start.cast_signed()))?;
    let next = |position: u64| match rows.next() {
        Ok(Some(row)) if row.get(0) == Ok(position.cast_signed()) => {
            decode(connection, run, position, row)
        }
        Ok(_) => Err(missing(run, position)),
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseCorrupt) => {
            Err(Record::damaged(run, position, error).into())
        }
        Err(error) => Err(error.into()),
    };
    range.map(next).collect()
}

fn decode(connection: &Connection, run: &RunId, position: u64, row: &Row<'_>) -> Fallible<Record> {
    let bytes = |column| row.get_ref(column).map(|value| value.as_bytes().unwrap_or_default());
    let json = bytes(1)?;
    let is_intact = bytes(2)? == checksum(run, json);
    match Record::from_json(run, position, json) {
        Ok(record) if is_intact => Ok(record),
        Ok(_) => Err(Record::damaged(run, position, "it does not match its checksum").into()),
        Err(error) => {
            if is_intact && position > 0 {
                // Intact yet unreadable: the first record says whether a newer version wrote it.
                record(connection, run, 0)?;
            }
            Err(error.into())
        }
    }
}

fn missing(run: &RunId, position: u64) -> SqliteFailure {
    Record::damaged(run, position, "the record is missing").into()
}

/// Covers the run as well, so that one ledger's record does not pass in another.
fn checksum(run: &RunId, json: &[u8]) -> [u8; CHECKSUM_BYTES] {
    let mut checksum = [0; CHECKSUM_BYTES];
    let hash = blake3::hash(&[run.as_str().as_bytes(), b"\n", json].concat());
    checksum.copy_from_slice(&hash.as_bytes()[..CHECKSUM_BYTES]);
    checksum
}
