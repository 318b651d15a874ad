//! Records, and the listing of runs.

use lh_core::{Error, ErrorKind, Lease, Record, Result, RunEntry, RunId};
use tokio_postgres::Row;

use super::database::{Database, column};

const APPEND: &str = "
    WITH granted AS (
        UPDATE longhorizon.runs
        SET length = length + cardinality($4::text[]),
            number = coalesce(number, nextval('longhorizon.run_numbers'))
        WHERE run = $1 AND token = $2 AND length = $3 RETURNING run),
    added AS (
        INSERT INTO longhorizon.records
        SELECT run, $3 + place - 1, json FROM granted, unnest($4) WITH ORDINALITY AS new (json, place))
    SELECT run FROM granted";
const STANDING: &str = "
    SELECT token, length, ARRAY(
        SELECT json FROM longhorizon.records WHERE run = $1 AND position >= $2 ORDER BY position LIMIT $3)
    FROM longhorizon.runs WHERE run = $1";
const READ: &str = "
    SELECT length, ARRAY(
        SELECT json FROM longhorizon.records WHERE run = $1 AND position >= $2 ORDER BY position LIMIT $3)
    FROM longhorizon.runs WHERE run = $1 AND length > 0";
const DELETE: &str = "
    WITH granted AS (
        UPDATE longhorizon.runs SET length = 0, mail = 0, number = NULL
        WHERE run = $1 AND token = $2 RETURNING run),
    records AS (DELETE FROM longhorizon.records WHERE run IN (SELECT run FROM granted)),
    mail AS (DELETE FROM longhorizon.mail WHERE run IN (SELECT run FROM granted)),
    blobs AS (
        UPDATE longhorizon.blobs SET owners = array_remove(owners, $1)
        WHERE owners @> ARRAY[$1] AND EXISTS (SELECT FROM granted))
    SELECT run FROM granted";

macro_rules! entries {
    ($condition:literal) => {
        concat!(
            "SELECT run, length,
                (SELECT json FROM longhorizon.records WHERE run = runs.run AND position = 0),
                (SELECT json FROM longhorizon.records WHERE run = runs.run AND position = length - 1),
                coalesce(NOT pg_try_advisory_xact_lock_shared(owner), false), number
             FROM longhorizon.runs WHERE length > 0 ",
            $condition
        )
    };
}

pub(super) async fn append(database: &Database, lease: &Lease, records: &[Record]) -> Result<()> {
    let (run, token) = (lease.run(), lease.token().cast_signed());
    let start = records.first().map_or(0, Record::position);
    let is_in_order = records.iter().zip(start..).all(|(record, next)| record.position() == next);
    let texts = records.iter().map(Record::to_json).collect::<Result<Vec<_>>>()?;
    let (name, start) = (run.as_str(), signed(start));
    if is_in_order
        && !texts.is_empty()
        && !database.query(APPEND, &[&name, &token, &start, &texts]).await?.is_empty()
    {
        return Ok(());
    }
    let count = signed(texts.len() as u64);
    let rows = database.query(STANDING, &[&name, &start, &count]).await?;
    let Some(row) = rows.first().filter(|row| column(row, 0) == Ok(token)) else {
        return Err(Error::new(ErrorKind::Busy, format!("run {run} has another owner")));
    };
    let length: i64 = column(row, 1)?;
    // The first try may have been committed, and only its answer lost.
    if texts.is_empty() || (length == start + count && column::<Vec<String>>(row, 2)? == texts) {
        return Ok(());
    }
    Err(Error::invalid(format!("the ledger of run {run} continues at position {length}")))
}

pub(super) async fn read(
    database: &Database,
    run: &RunId,
    from: u64,
    limit: usize,
) -> Result<Vec<Record>> {
    let rows = database.query(READ, &[&run.as_str(), &signed(from), &signed(limit as u64)]).await?;
    let row = rows.first().ok_or_else(|| no_run(run))?;
    let end = column::<i64>(row, 0)?.cast_unsigned().min(from.saturating_add(limit as u64));
    let mut texts = column::<Vec<&str>>(row, 1)?.into_iter();
    (from..end).map(|position| decode(run, position, texts.next())).collect()
}

pub(super) async fn list(database: &Database) -> Result<Vec<RunEntry>> {
    database.query(entries!("ORDER BY number"), &[]).await?.iter().map(entry_of).collect()
}

pub(super) async fn ids_starting_with(database: &Database, prefix: &str) -> Result<Vec<RunId>> {
    let sql = "SELECT run FROM longhorizon.runs WHERE length > 0 AND starts_with(run, $1)";
    let rows = database.query(sql, &[&prefix]).await?;
    rows.iter().map(|row| column::<String>(row, 0)?.parse()).collect()
}

pub(super) async fn page(
    database: &Database,
    before: Option<u64>,
    limit: usize,
) -> Result<Vec<(u64, RunEntry)>> {
    let sql = entries!("AND number < $1 ORDER BY number DESC LIMIT $2");
    let rows =
        database.query(sql, &[&signed(before.unwrap_or(u64::MAX)), &signed(limit as u64)]).await?;
    rows.iter().map(|row| Ok((column::<i64>(row, 5)?.cast_unsigned(), entry_of(row)?))).collect()
}

pub(super) async fn delete(database: &Database, lease: &Lease) -> Result<()> {
    let run = lease.run();
    if database.query(DELETE, &[&run.as_str(), &lease.token().cast_signed()]).await?.is_empty() {
        return Err(Error::new(ErrorKind::Busy, format!("run {run} has another owner")));
    }
    Ok(())
}

pub(super) async fn entry(database: &Database, run: &RunId) -> Result<RunEntry> {
    let rows = database.query(entries!("AND run = $1"), &[&run.as_str()]).await?;
    entry_of(rows.first().ok_or_else(|| no_run(run))?)
}

fn entry_of(row: &Row) -> Result<RunEntry> {
    let run: RunId = column::<&str>(row, 0)?.parse()?;
    let last = column::<i64>(row, 1)?.cast_unsigned() - 1;
    let ends = || Ok((decode(&run, 0, column(row, 2)?)?, decode(&run, last, column(row, 3)?)?));
    Ok(RunEntry::new(run.clone(), ends(), column(row, 4)?))
}

fn decode(run: &RunId, position: u64, json: Option<&str>) -> Result<Record> {
    let json = json.ok_or_else(|| Record::damaged(run, position, "the record is missing"))?;
    Record::from_json(run, position, json.as_bytes())
}

pub(super) fn no_run(run: &RunId) -> Error {
    Error::new(ErrorKind::NotFound, format!("there is no run {run}"))
}

pub(super) fn signed(number: u64) -> i64 {
    i64::try_from(number).unwrap_or(i64::MAX)
}
